package campaign

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/finding"
	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/report"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/text"
)

// Values of Config.Prove.
const (
	ProveNone    = 0
	DefaultProve = 5
	ProveAll     = math.MaxInt // even those that need a stall
)

// A run of at least minTimeToProve keeps a quarter of its time for the proofs that it owes, up to maxProofReserve.
const (
	minTimeToProve  = 20 * time.Second
	maxProofReserve = time.Minute
)

func (r *run) wantsProof(e *finding.Explained) bool {
	return e != nil && e.Case != nil && r.Prove > ProveNone && !r.UpdateBaseline && (e.Summary.StallNS == 0 || r.Prove == ProveAll)
}

func (r *run) keepsTimeToProve() bool {
	return r.owesProofs.Load() && !r.thrifty && r.Time >= minTimeToProve
}

// searchDeadline returns when j's search must end, or zero. A test's first run comes before any proof.
func (r *run) searchDeadline(j *job) time.Time {
	if r.keepsTimeToProve() && !j.search.Unrun() {
		return r.deadline.Add(-min(r.Time/4, maxProofReserve))
	}
	return r.deadline
}

// A candidate is a finding that may be proved.
type candidate struct {
	*finding.Explained
	job    *job
	target *runner.Target
}

// prove proves the first findings. No search is running, so nothing else touches the
// jobs. The searches may go on afterwards, in the time that the proofs have not needed.
func (r *run) prove(ctx context.Context) (err error) {
	r.owesProofs.Store(false)
	for _, j := range r.jobs() {
		j.search.Close()
	}
	if !r.deadline.IsZero() && !r.thrifty {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, r.deadline)
		defer cancel()
	}
	candidates := r.candidates()
	for _, c := range candidates[:min(len(candidates), r.Prove)] {
		if c.Summary.Confirmed || slices.Contains(r.tried, c.Explained) { // the former even before -resume
			continue
		}
		if r.leavesControl(c) {
			c.Case.Obstacle = "part of the test cannot be controlled, so it was not run"
		}
		r.progress.Log("trying " + text.Line(c.Summary.Test) + " under plain go test")
		lines, failed := c.Prove(ctx, c.target, r.folder)
		r.tried, r.heldProofs = append(r.tried, c.Explained), r.heldProofs+report.Proof(c.Summary, lines)
		r.printProofs()
		r.show(c.job)
		err = cmp.Or(err, failed)
	}
	return err
}

// printProofs prints those that are held, once they can follow every finding.
func (r *run) printProofs() {
	if r.heldProofs != "" && !r.searchesPackages() {
		r.progress.Print(r.Stdout, r.heldProofs)
		r.heldProofs = ""
	}
}

func (r *run) searchesPackages() bool {
	return slices.ContainsFunc(r.groups, func(g *group) bool { return g.pkg != nil && !g.finished })
}

// candidates returns them in the summary's order, except that those with no stall come first.
func (r *run) candidates() (candidates []candidate) {
	type key struct{ pkg, test, signature string }
	explained := map[key][]candidate{}
	for _, j := range r.jobs() {
		for f, e := range j.explained {
			if r.wantsProof(e) {
				k := key{e.Summary.Package, e.Summary.Test, e.Summary.Signature}
				explained[k] = append(explained[k], candidate{e, j, j.targetOf(f)})
			}
		}
	}
	for _, f := range r.summarize("", false).Findings {
		same := explained[key{f.Package, f.Test, f.Signature}]
		if i := slices.IndexFunc(same, func(c candidate) bool { return c.Summary.StallNS == f.StallNS }); i >= 0 {
			candidates = append(candidates, same[i])
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(min(a.Summary.StallNS, 1), min(b.Summary.StallNS, 1)) })
	return candidates
}

// leavesControl reports whether any search has seen one of the tests that a proof would run do so.
func (r *run) leavesControl(c candidate) bool {
	runs := func(name string) bool {
		within := func(test string) bool { return runner.Within(name, test) }
		return (within(c.Summary.Test) || slices.ContainsFunc(c.Summary.With, within)) && !slices.Contains(c.Case.Schedule.Scope.Without, name)
	}
	for _, j := range c.job.group.jobs {
		if j.search.Strayed && (j == c.job || runs(j.search.Root)) || slices.ContainsFunc(j.search.Outsiders, func(o search.Outsider) bool { return runs(o.Name) }) {
			return true
		}
	}
	return false
}

// prove adds a proof to a replayed finding, if one was asked for.
func (cfg ReplayConfig) prove(ctx context.Context, t *runner.Target, e *finding.Explained, folder *runfolder.Folder) (err error) {
	if cfg.Prove == ProveNone {
		return nil
	}
	lines := "There is nothing to prove: go test does not look for leaks, or run scenarios or invented calls.\n"
	if e.Case != nil {
		lines, err = e.Prove(ctx, t, folder)
	}
	e.Text += lines
	return err
}
