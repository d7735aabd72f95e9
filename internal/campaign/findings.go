package campaign

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/racehunt/racehunt/internal/finding"
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runfolder/report"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// explainOvertime is how long after the end of -time an explanation may go on.
const explainOvertime = 600 * time.Millisecond

// A claim is on explaining one fault, which several searches of a package can find.
type claim struct {
	sync.Mutex
	explained bool
	stall     time.Duration
}

func (r *run) claimOn(g *group, key string) *claim {
	r.mu.Lock()
	defer r.mu.Unlock()
	if g.claims[key] == nil {
		g.claims[key] = &claim{}
	}
	return g.claims[key]
}

// targetOf returns the test that a finding belongs to.
func (j *job) targetOf(f *judge.Finding) *runner.Target {
	if j.target.Scenario != "" {
		return j.target
	}
	if f.Fault.Test == "" && j.search.Root != "" {
		return j.target
	}
	return j.target.Named(wire.TopLevel(f.Fault.Test))
}

// unexplained reports whether j has a finding to explain now. Those of native
// runs wait for the package's end, since a search may yet find them with a replay.
func (j *job) unexplained() bool {
	return j.search.Role != search.NativeRunner && slices.ContainsFunc(j.search.Findings, func(f *judge.Finding) bool { return j.explained[f] == nil })
}

// explain explains j's new findings, even if the run has been interrupted.
func (r *run) explain(ctx context.Context, j *job, consistent bool) error {
	keep := func() error {
		if consistent {
			return r.save(j)
		}
		r.show(j)
		return nil
	}
	unsaved := keep()
	for _, f := range j.search.Findings {
		if j.explained[f] != nil || j.search.Role == search.NativeRunner {
			continue
		}
		trouble, err := r.explainOne(ctx, j, f)
		if err != nil {
			return err
		}
		// An explanation that was cut short is for -resume to do again.
		consistent = consistent && ctx.Err() == nil
		unsaved = cmp.Or(unsaved, trouble, keep())
		r.checkpointSoon()
	}
	return unsaved
}

// explainOne returns as trouble an error that it got past.
func (r *run) explainOne(ctx context.Context, j *job, f *judge.Finding) (trouble, err error) {
	t := j.targetOf(f)
	c := r.claimOn(j.group, t.Name()+" "+f.Fault.Signature())
	c.Lock()
	defer c.Unlock()
	if f.Accepted || c.explained && c.stall <= f.Stall {
		j.explained[f], f.First = &finding.Explained{}, nil
		return nil, nil
	}
	if r.FailFast {
		r.failedFast.Store(true)
	}
	folder, err := r.ensureFolder()
	if err != nil {
		return nil, err
	}
	r.checkpointSoon()
	if !r.deadline.IsZero() && !r.thrifty {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, r.deadline.Add(explainOvertime))
		defer cancel()
	}
	explained, trouble := finding.Explain(ctx, t, f, folder, r.Save)
	if trouble != nil { // the run ends here, but a full disk may yet have room for this finding
		folder.Spend()
		if explained, err = finding.Explain(ctx, t, f, folder, r.Save); err != nil {
			return nil, err
		}
	}
	explained.Summary.RepoFile = RepoFile(t, explained.Summary.File)
	c.explained, c.stall = true, f.Stall
	if r.wantsProof(explained) {
		r.owesProofs.Store(true)
	}
	j.explained[f], f.First = explained, nil // a trace is too large to keep for hours
	// The others wait for the package's end: those that need a stall come after
	// the rest, and with -keep-going the repeats are still being counted.
	if t.Scenario == "" && explained.Summary.StallNS == 0 && f.Unreplayable == "" && !r.Search.KeepGoing {
		r.print(j.group, r.sighting(j, f), j.search.Totals.Schedules, j.spent)
	}
	return trouble, nil
}

// print shows a finding, unless that has been done.
func (r *run) print(g *group, s sighting, schedules int, spent time.Duration) {
	r.mu.Lock()
	key := s.Test + " " + s.Signature
	printed := g.printed[key]
	g.printed[key] = true
	first := g.causes[s.CauseID]
	if first == "" && s.CauseID != "" && !printed {
		g.causes[s.CauseID] = cmp.Or(s.Subtest, s.Test)
	}
	r.mu.Unlock()
	if first != "" {
		s.text = fmt.Sprintf("It has the same cause as %s, above.\n%s: %s\n", first, s.Kind, s.Message)
	}
	if !printed && r.Events == nil { // events come with the package's end
		r.progress.Print(r.Stdout, report.Failure(s.Finding, s.text, schedules, spent.Seconds()))
	}
}

// explainLeftovers writes the files of findings that there was no time to shrink.
func (r *run) explainLeftovers(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	for _, g := range r.groups {
		for _, j := range g.open {
			j.search.Close()
			if j.search.Package != nil {
				j.search.ResolveDoubts()
			}
			if j.unexplained() {
				err = cmp.Or(err, r.explain(ctx, j, false))
			}
		}
	}
	return err
}

// sighting returns f as the summary has it, even if it has not been explained.
func (r *run) sighting(j *job, f *judge.Finding) sighting {
	t := j.targetOf(f)
	s := sighting{Finding: finding.Summarize(t, f), text: f.Fault.Message + "\n", native: j.search.Role == search.NativeRunner, accepted: f.Accepted}
	s.Caveat = "the run ended before its replay file was written"
	switch e := j.explained[f]; {
	case e == nil:
	case e.Text == "":
		s.duplicate = true
	default:
		s.Finding, s.text = e.Summary, e.Text
	}
	s.Repeats = f.Repeats
	if f.Accepted {
		s.entry = entryOf(t, f).String()
	}
	return s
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
