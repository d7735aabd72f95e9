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
	// One that -since or a baseline may excuse gets longer, or the end of the time would turn unchanged code red.
	excuseOvertime = time.Minute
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
		passed, err := r.explainOne(ctx, g, e)
		if err != nil {
			return err
		}
		trouble = cmp.Or(trouble, passed)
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
		a := r.accountOf(g, e)
		if a.Accepted != "" || a.isExplained() || r.sightingOf(g, e, a).breaksNoPromise() {
			continue
		}
		told := slices.ContainsFunc(entries, func(other judge.Entry) bool {
			known := r.accountOf(g, &other)
			return known.Twin == e.ID || known.isExplained() && g.keyOf(&other) == g.keyOf(e) && better(&other, e) <= 0
		})
		if !told {
			a.explaining = take
			return e
		}
	}
	return nil
}

func (a *account) isExplained() bool { return a.explaining || a.Explained != nil }

// explainOne returns as trouble an error that it got past.
func (r *run) explainOne(ctx context.Context, g *group, e *judge.Entry) (trouble, err error) {
	r.mu.Lock()
	t, a, rows := g.targetOf(e), r.accountOf(g, e), g.rowsExplained(e)
	fails, undecided := r.sightingOf(g, e, a).Fails(), r.mayExcuse(g, e, a)
	r.mu.Unlock()
	if r.FailFast && fails && !undecided {
		r.failedFast.Store(true)
	}
	old := undecided && r.base != nil && r.isOld(ctx, g, finding.ReplayOf(t, &e.Finding), e.Stall, false)

	overtime := explainOvertime
	if undecided {
		overtime = excuseOvertime
	}
	limited, cancel := r.until(ctx, overtime)
	defer cancel()
	limited, spare := context.WithCancelCause(limited)
	defer spare(nil)
	if old {
		spare(finding.Needless("the merge base has it too"))
	} else if len(rows) >= maxShrunk {
		spare(finding.Needless("several other subtests fail in the same way"))
	}
	explained, trouble, err := r.writeFinding(limited, g, e, a, r.Save && fails && !old)
	if err != nil {
		return nil, err
	}
	if len(rows) >= maxShrunk {
		explained.Conflict = rows[0].Conflict
	}
	old = old || undecided && r.isOld(ctx, g, explained.Replay, e.Stall, true)

	r.mu.Lock()
	a.Explained, a.AtBase, a.cutShort = explained, old, ctx.Err() != nil
	if undecided {
		a.Accepted = r.accepting(g, e, true, explained.Conflict)
	}
	s := r.sightingOf(g, e, a)
	r.mu.Unlock()
	if ctx.Err() == nil { // else -resume explains it again
		g.ledger.DropRun(e.ID)
	}
	r.checkpointSoon()
	if s.Accepted == "" && !s.Old {
		r.actOn(g, s)
	}
	explained.Replay = nil // it is large
	return trouble, nil
}

// writeFinding explains an entry, into the run's folder if it can.
func (r *run) writeFinding(ctx context.Context, g *group, e *judge.Entry, a *account, save bool) (explained *finding.Explained, trouble, err error) {
	r.mu.Lock()
	t := g.targetOf(e)
	r.mu.Unlock()
	folder, unwritable := r.ensureFolder()
	r.checkpointSoon()
	explained, trouble = finding.Explain(ctx, t, &e.Finding, folder, save)
	if trouble != nil { // the run ends here, but a full disk may yet have room for this finding
		folder.Spend()
		explained, err = finding.Explain(ctx, t, &e.Finding, folder, save)
	}
	if err != nil { // the terminal needs no folder
		folder = nil
		if explained, err = finding.Explain(ctx, t, &e.Finding, nil, false); err != nil {
			return nil, nil, err
		}
	}
	explained.Summary.RepoFile = RepoFile(t, explained.Summary.File)
	return explained, cmp.Or(unwritable, trouble, g.addPlainOutput(e, a, explained, folder)), nil
}

// actOn does what follows from a finding that has been explained, and is neither accepted nor old.
func (r *run) actOn(g *group, s sighting) {
	r.rememberFinding(g, &s.entry, s.Explained.Replay)
	if r.wantsProof(s) {
		r.owesProofs.Store(true)
	}
	if r.FailFast && s.Fails() {
		r.failedFast.Store(true)
	}
	if j := g.byName[s.entry.Search]; j != nil && s.Fails() && r.mayExcuse(g, &s.entry, s.account) && !g.failedPlainly(j.search.Root) {
		j.search.Unexcuse(s.entry)
	}
	r.printEarly(g, s)
}

// rowsExplained returns the findings of the other subtests that have e's place. The caller holds the lock.
func (g *group) rowsExplained(e *judge.Entry) (rows []*finding.Explained) {
	for _, other := range g.ledger.Entries() {
		a := g.accounts[other.ID]
		if a != nil && a.Explained != nil && other.Search == e.Search && other.Fault.Signature() == e.Fault.Signature() {
			rows = append(rows, a.Explained)
		}
	}
	return rows
}

// addPlainOutput gives a finding that the plain run had what go test printed for it.
func (g *group) addPlainOutput(e *judge.Entry, a *account, explained *finding.Explained, folder *runfolder.Folder) error {
	if e.Search == plainSearch && e.Fault.Kind != sched.Assert && len(e.Fault.Where) > 0 { // it fails every test that is running
		explained.Summary.CauseID = cmp.Or(explained.Summary.CauseID, e.Fault.Signature())
	}
	twin := g.plainEntry(a.Twin)
	if twin == nil || folder == nil {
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
		folder, err := r.ensureFolder()
		if err != nil {
			return err
		}
		kept, err := finding.Keep(g.targetOf(&s.entry), &s.entry.Finding, folder)
		if err != nil {
			return err
		}
		old := r.base != nil && r.isOld(ctx, g, finding.ReplayOf(g.targetOf(&s.entry), &s.entry.Finding), s.entry.Stall, true)
		r.mu.Lock()
		g.accounts[s.entry.ID] = &account{Kept: &kept, AtBase: old}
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
