package campaign

import (
	"context"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/finding"
	"github.com/racehunt/racehunt/internal/finding/replay"
	"github.com/racehunt/racehunt/internal/judge"
)

// This file asks whether the user excuses a finding, by a baseline or by -since.

// An excuse is why a finding does not fail the run. The zero value is none.
type excuse struct {
	Accepted string `json:",omitempty"` // its line in the baseline
	AtBase   bool   `json:",omitempty"` // the merge base has it too
}

func (e excuse) holds() bool { return e.Accepted != "" || e.AtBase }

// excuseOvertime is how long after -time a finding may be explained, if that can
// excuse it. Else the end of the time would turn unchanged code red.
const excuseOvertime = time.Minute

// seekExcuse explains a finding as far as it takes to learn that. It takes the lock.
func (r *run) seekExcuse(ctx context.Context, g *group, e *judge.Entry, oneOfMany bool) (study *finding.Study, why excuse) {
	r.mu.Lock()
	t := g.targetOf(e)
	r.mu.Unlock()
	limited, cancel := r.until(ctx, excuseOvertime)
	defer cancel()
	why.AtBase = r.base != nil && r.isOld(ctx, g, e, finding.ReplayOf(t, &e.Finding), false)
	if why.AtBase {
		limited = needless(limited, "the merge base has it too")
	}
	study = finding.NewStudy(unlessOneOfMany(limited, oneOfMany && !r.mayAccept(g, e)), t, &e.Finding, nil)
	conflict := study.Conflict()
	r.mu.Lock()
	why.Accepted = r.accepting(g, e, true, conflict)
	r.mu.Unlock()
	if !why.holds() && r.base != nil { // the shrunk schedule fits other code better
		why.AtBase = r.isOld(ctx, g, e, study.Replay(), true)
	}
	return study, why
}

// isOld tries a failure on the merge base. It takes the lock.
func (r *run) isOld(ctx context.Context, g *group, e *judge.Entry, file *replay.File, search bool) bool {
	if r.base == nil || file == nil {
		return false
	}
	old, err := r.base.Has(ctx, g.target.Package, file.Strict(&e.Fault), e.Stall > 0, search)
	if err != nil && ctx.Err() == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		g.note(err.Error())
	}
	return old && ctx.Err() == nil
}

// excuses reports whether a search is to go on past a finding. It takes the lock.
func (r *run) excuses(g *group, search string, f *judge.Finding) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := &judge.Entry{Search: search, Status: judge.Found, Finding: *f}
	s := r.reported(g, e, r.newEntryState(g, e))
	// The failure that the plain run had is the one to explain, even if another comes first.
	otherFailure := s.Twin == 0 && f.Fault.Test != "" && g.failedPlainly(f.Fault.Test) && !g.hasTwinIn(f.Fault.Test)
	return s.Accepted != "" || !s.Fails() || otherFailure || r.mayExcuse(g, e, s.entryState)
}

// mayExcuse reports whether the user may turn out to excuse a finding, by -since or by a baseline.
func (r *run) mayExcuse(g *group, e *judge.Entry, a *entryState) bool {
	return e.Search != plainSearch && a.Twin == 0 && (r.base != nil || r.mayAccept(g, e))
}

func (g *group) hasTwinIn(test string) bool {
	return slices.ContainsFunc(g.ledger.Entries(), func(e judge.Entry) bool {
		return e.Fault.Test == test && g.states[e.ID] != nil && g.states[e.ID].Twin != 0
	})
}
