package campaign

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/finding"
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
)

const (
	// explainOvertime is how long after the end of -time an explanation may go on.
	explainOvertime = overtime + 200*time.Millisecond
	// maxShrunk is how many rows of a table that fail in one way are shrunk. The rest get only their replays.
	maxShrunk = 8
	// plainFile holds go test's own output, beside the files of a finding that the plain run had too.
	plainFile = "go-test.txt"
)

// explain explains a search's new findings, even if the run has been interrupted.
func (r *run) explain(ctx context.Context, g *group, search string) (trouble error) {
	for {
		e := r.nextToExplain(g, search, true)
		if e == nil {
			return trouble
		}
		survived, err := r.explainOne(ctx, g, e)
		if err != nil {
			return err
		}
		trouble = cmp.Or(trouble, survived)
	}
}

// nextToExplain returns a finding of a search that no other has told as well, or nil.
// With take, no other search will then explain the same.
func (r *run) nextToExplain(g *group, search string, take bool) *judge.Entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	entries := slices.DeleteFunc(g.ledger.Entries(), func(e judge.Entry) bool { return e.Status != judge.Found && !e.IsAdvice() })
	for i := range entries {
		e := &entries[i]
		if e.Search != search {
			continue
		}
		a := r.stateOf(g, e)
		if a.Accepted != "" || a.isExplained() || r.reported(g, e, a).breaksNoPromise() {
			continue
		}
		told := slices.ContainsFunc(entries, func(other judge.Entry) bool {
			known := r.stateOf(g, &other)
			return known.Twin == e.ID || known.isExplained() && g.keyOf(&other) == g.keyOf(e) && better(&other, e) <= 0
		})
		if !told {
			a.explaining = take
			return e
		}
	}
	return nil
}

func (a *entryState) isExplained() bool { return a.explaining || a.Explained != nil }

// explainOne returns as trouble an error that it got past.
func (r *run) explainOne(ctx context.Context, g *group, e *judge.Entry) (trouble, err error) {
	r.mu.Lock()
	t, a, oneOfMany := g.targetOf(e), r.stateOf(g, e), g.rowsExplained(e) >= maxShrunk
	fails, mayBeExcused := r.reported(g, e, a).Fails(), r.mayExcuse(g, e, a)
	r.mu.Unlock()
	var (
		study  *finding.Study
		why    excuse
		folder *runfolder.Folder
	)
	if mayBeExcused {
		study, why = r.seekExcuse(ctx, g, e, oneOfMany)
	}
	if why.Accepted == "" { // else the run may yet be clean, and need none
		folder, trouble = r.ensureFolder()
	}
	if !mayBeExcused {
		r.checkpointSoon()
		r.failFast(fails)
		limited, cancel := r.until(ctx, explainOvertime)
		defer cancel()
		study = finding.NewStudy(unlessOneOfMany(limited, oneOfMany), t, &e.Finding, folder)
	}
	explained, unwritten, err := writeFinding(study, folder, r.Save && fails && !why.holds())
	if err != nil {
		return nil, err
	}
	explained.Summary.RepoFile = RepoFile(t, explained.Summary.File)
	trouble = cmp.Or(trouble, unwritten, g.addPlainOutput(e, a, explained, folder))

	r.mu.Lock()
	a.Explained, a.excuse, a.cutShort = explained, why, ctx.Err() != nil
	s := r.reported(g, e, a)
	r.mu.Unlock()
	if ctx.Err() == nil { // else -resume explains it again
		g.ledger.DropRun(e.ID)
	}
	r.checkpointSoon()
	if !why.holds() {
		r.rememberFinding(g, e, study.Replay())
		r.actOn(g, s)
	}
	return trouble, nil
}

// needless returns a context that has ended, in which a finding gets only its replay.
func needless(ctx context.Context, why finding.Needless) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	cancel(why)
	return ctx
}

func unlessOneOfMany(ctx context.Context, oneOfMany bool) context.Context {
	if oneOfMany {
		return needless(ctx, "several other subtests fail in the same way")
	}
	return ctx
}

// writeFinding writes into the folder if it can, and else only for the terminal.
func writeFinding(study *finding.Study, folder *runfolder.Folder, save bool) (explained *finding.Explained, trouble, err error) {
	explained, trouble = study.Write(folder, save)
	if trouble != nil { // the run ends here, but a full disk may yet have room for this finding
		folder.Spend()
		explained, err = study.Write(folder, save)
	}
	if err != nil {
		explained, err = study.Write(nil, false)
	}
	return explained, trouble, err
}

// failFast stops other searches from beginning, if that was asked for and a finding fails the run.
func (r *run) failFast(fails bool) {
	if r.FailFast && fails {
		r.failedFast.Store(true)
	}
}

// actOn does what follows from a finding that has been explained, and is neither accepted nor old.
func (r *run) actOn(g *group, s reportedEntry) {
	if r.wantsProof(s) {
		r.owesProofs.Store(true)
	}
	r.failFast(s.Fails())
	if j := g.byName[s.entry.Search]; j != nil && s.Fails() && r.mayExcuse(g, &s.entry, s.entryState) && !g.failedPlainly(j.search.Root) {
		j.search.Unexcuse(s.entry)
	}
	r.printEarly(g, s)
}

// rowsExplained counts the other subtests whose finding has e's place. The caller holds the lock.
func (g *group) rowsExplained(e *judge.Entry) (rows int) {
	for _, other := range g.ledger.Entries() {
		a := g.states[other.ID]
		if a != nil && a.Explained != nil && other.Search == e.Search && other.Fault.Signature() == e.Fault.Signature() {
			rows++
		}
	}
	return rows
}

// addPlainOutput gives a finding that the plain run had what go test printed for it.
func (g *group) addPlainOutput(e *judge.Entry, a *entryState, explained *finding.Explained, folder *runfolder.Folder) error {
	if e.Search == plainSearch && e.Fault.Kind != sched.Assert && len(e.Fault.Where) > 0 { // it fails every test that is running
		explained.Summary.CauseID = cmp.Or(explained.Summary.CauseID, e.Fault.Signature())
	}
	twin := g.plainEntry(a.Twin)
	if twin == nil || explained.Summary.Trace == "" {
		return nil
	}
	name := path.Join(path.Dir(explained.Summary.Trace), plainFile)
	explained.Summary.Files = append(explained.Summary.Files, name)
	return folder.Write(name, []byte(twin.Output))
}

// plainEntry returns the plain run's entry with that ID, or nil.
func (g *group) plainEntry(id int) *judge.Entry {
	for _, e := range g.ledger.Of(plainSearch, judge.Found) {
		if e.ID == id {
			return e
		}
	}
	return nil
}

// keepOpen saves the replay of each failure that is still to be judged. One that
// the merge base has too needs no judge. No search may be running.
func (r *run) keepOpen(ctx context.Context, g *group) error {
	r.mu.Lock()
	open := r.read(g).open
	r.mu.Unlock()
	for _, s := range open {
		if s.Kept != nil {
			continue
		}
		folder, err := r.ensureFolder()
		if err != nil {
			return err
		}
		kept, file, err := finding.Keep(g.targetOf(&s.entry), &s.entry.Finding, folder)
		if err != nil {
			return err
		}
		old := r.isOld(ctx, g, &s.entry, file, true)
		if !old { // so that the next run judges it
			r.rememberFinding(g, &s.entry, file)
		}
		r.mu.Lock()
		g.states[s.entry.ID] = &entryState{Kept: &kept, excuse: excuse{AtBase: old}}
		r.mu.Unlock()
	}
	return nil
}

// RepoFile returns the path by which a code host knows a file of t's module.
func RepoFile(t *runner.Target, file string) string {
	module := t.Package.Module.Dir
	if t.Scenario != "" || module == "" || !filepath.IsLocal(file) {
		return ""
	}
	for dir, below := module, file; ; dir, below = filepath.Dir(dir), path.Join(filepath.Base(dir), below) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return below
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}
