package campaign

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/runfolder/report"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/verdict"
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

func (r *run) wantsProof(f verdict.Failure) bool {
	provable := f.Explained != nil && f.Explained.Case != nil && !f.Plain && !f.Entry.Schedule.Plan.Subprocesses
	return provable && r.Prove > ProveNone && (f.Fails() && f.StallNS == 0 || r.Prove == ProveAll)
}

func (r *run) keepsTimeToProve() bool { return r.owesProofs.Load() && r.Time >= minTimeToProve }

// prove proves the first findings. No search is running, so nothing else touches the
// jobs. The searches may go on afterwards, in the time that the proofs have not needed.
func (r *run) prove(ctx context.Context) (err error) {
	r.owesProofs.Store(false)
	for _, j := range r.jobs() {
		j.search.Close()
	}
	ctx, cancel := r.until(ctx, 0)
	defer cancel()
	candidates := r.candidates()
	for _, c := range candidates[:min(len(candidates), r.Prove)] {
		if c.Confirmed || slices.Contains(r.tried, c.Explained) { // the former even before -resume
			continue
		}
		r.progress.Log("trying " + text.Line(c.Test) + " under plain go test")
		proved := *c.Explained // checkpoints read the original meanwhile
		lines, failed := proved.Prove(ctx, c.Target, r.folder)
		c.Explained = &proved
		c.of.Set(c.Failure)
		r.tried = append(r.tried, &proved)
		r.heldProofs += report.Proof(proved.Summary, lines)
		r.printProofs()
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
	return slices.ContainsFunc(r.groups, func(g *group) bool { return !g.isScenarios() && !g.finished })
}

// A candidate is a finding that may be proved.
type candidate struct {
	verdict.Failure
	of *verdict.Failures
}

// candidates returns one for each cause, in the summary's order, except that those with no stall come first.
func (r *run) candidates() (candidates []candidate) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, g := range r.groups {
		causes := map[string]bool{}
		for _, f := range r.resultOf(g, "").Findings {
			if r.wantsProof(f) && !causes[f.CauseID] {
				candidates = append(candidates, candidate{f, g.failures})
			}
			causes[f.CauseID] = f.CauseID != ""
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(min(a.StallNS, 1), min(b.StallNS, 1)) })
	return candidates
}
