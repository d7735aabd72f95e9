package campaign

import (
	"cmp"
	"context"
	"path"
	"time"

	"github.com/racehunt/racehunt/internal/finding"
	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/verdict"
)

const (
	// explainOvertime is how long after the end of -time an explanation may go on.
	explainOvertime = overtime + 200*time.Millisecond
	// maxShrunk is how many rows of a table that fail in one way are shrunk. The rest get only their replays.
	maxShrunk = 8
	// plainFile holds go test's own output, beside the files of a finding that the plain run had too.
	plainFile = "go-test.txt"
)

// explain explains the new findings of a search, or for "" of all, even if the run has been interrupted.
// It goes on past trouble in writing their files.
func (r *run) explain(ctx context.Context, g *group, search string) (trouble error) {
	for {
		f, ok := g.failures.TakeUnexplained(search)
		if !ok {
			return trouble
		}
		trouble = cmp.Or(trouble, r.explainOne(ctx, g, f))
	}
}

func (r *run) explainOne(ctx context.Context, g *group, f verdict.Failure) (trouble error) {
	var study *finding.Study
	var folder *runfolder.Folder
	mayBeExcused := g.failures.Rules.MayExcuse(f)
	if mayBeExcused {
		study, f.Excuse = r.seekExcuse(ctx, g, f)
	}
	if f.Accepted == "" { // else the run may yet be clean, and need none
		folder, trouble = r.ensureFolder()
	}
	if !mayBeExcused {
		r.checkpointSoon()
		r.failFast(f.Fails())
		limited, cancel := r.until(ctx, explainOvertime)
		defer cancel()
		study = finding.NewStudy(g.unlessOneOfMany(limited, f), f.Target, &f.Entry.Finding, folder)
	}
	explained, unwritten := writeFinding(study, folder, r.Save && f.Fails() && !f.Holds())
	if explained == nil {
		return unwritten
	}
	f.Explained, f.Unfinished = explained, ctx.Err() != nil // -resume then explains it again
	trouble = cmp.Or(trouble, unwritten, g.addPlainOutput(f, folder))
	f = g.failures.Set(f)
	if !f.Unfinished {
		g.failures.Ledger.DropRun(f.Entry.ID)
	}
	r.checkpointSoon()
	if !f.Holds() {
		r.rememberFinding(g, f, study.Replay())
		r.actOn(g, f)
	}
	return trouble
}

// needless returns a context that has ended, in which a finding gets only its replay.
func needless(ctx context.Context, why finding.Needless) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	cancel(why)
	return ctx
}

func (g *group) unlessOneOfMany(ctx context.Context, f verdict.Failure) context.Context {
	if g.failures.RowsExplained(f) >= maxShrunk {
		return needless(ctx, "several other subtests fail in the same way")
	}
	return ctx
}

// writeFinding writes into the folder if it can, and else only for the terminal.
func writeFinding(study *finding.Study, folder *runfolder.Folder, save bool) (*finding.Explained, error) {
	explained, trouble := study.Write(folder, save)
	if trouble == nil {
		return explained, nil
	}
	folder.Spend() // the run ends here, but a full disk may yet have room for this finding
	explained, err := study.Write(folder, save)
	if err != nil {
		explained, _ = study.Write(nil, false) // the first error says why
	}
	return explained, trouble
}

// failFast stops other searches from beginning, if that was asked for and a finding fails the run.
func (r *run) failFast(fails bool) {
	if r.FailFast && fails {
		r.failedFast.Store(true)
	}
}

// actOn does what follows from a finding that has been explained, and is neither accepted nor old.
func (r *run) actOn(g *group, f verdict.Failure) {
	if r.wantsProof(f) {
		r.owesProofs.Store(true)
	}
	r.failFast(f.Fails())
	j := g.byName[f.Entry.Search]
	if j == nil || !f.Fails() {
		return
	}
	if g.failures.Rules.MayExcuse(f) && !g.FailedPlainly(j.search.Root) {
		j.search.Unexcuse(f.Entry)
	}
	// Those that need a stall come after the rest, and with -keep-going the repeats are still being counted.
	if !g.isScenarios() && (f.StallNS == 0 || f.Plain) && !r.Search.KeepGoing {
		r.print(g, f, j.search.Totals.Schedules, j.spent.Seconds())
	}
}

// addPlainOutput gives a finding that the plain run had too what go test printed for it.
func (g *group) addPlainOutput(f verdict.Failure, folder *runfolder.Folder) error {
	s, fault := &f.Explained.Summary, &f.Entry.Fault
	if f.OnlyPlain() && fault.Kind != sched.Assert && len(fault.Where) > 0 { // it fails every test that is running
		s.CauseID = cmp.Or(s.CauseID, fault.Signature())
	}
	if f.Twin == 0 || s.Trace == "" {
		return nil
	}
	name := path.Join(path.Dir(s.Trace), plainFile)
	s.Files = append(s.Files, name)
	return folder.Write(name, []byte(g.failures.PlainOutput(f)))
}

// keepOpen saves the replay of each failure that is still to be judged. One that
// the merge base has too needs no judge. No search may be running.
func (r *run) keepOpen(ctx context.Context, g *group) error {
	for _, f := range r.report(g).Open {
		if f.Explained != nil {
			continue
		}
		folder, err := r.ensureFolder()
		if err != nil {
			return err
		}
		kept, file, err := finding.Keep(f.Target, &f.Entry.Finding, folder)
		if err != nil {
			return err
		}
		f.Explained, f.Unfinished = &finding.Explained{Summary: kept, Text: f.Text}, true
		f.AtBase = r.isOld(ctx, g, f, file, true)
		if !f.AtBase { // so that the next run judges it
			r.rememberFinding(g, f, file)
		}
		g.failures.Set(f)
	}
	return nil
}
