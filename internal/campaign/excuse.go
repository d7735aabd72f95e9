package campaign

import (
	"context"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/finding"
	"github.com/racehunt/racehunt/internal/finding/replay"
	"github.com/racehunt/racehunt/internal/verdict"
)

// excuseOvertime is how long after -time a finding may be explained, if that can
// excuse it. Else the end of the time would turn unchanged code red.
const excuseOvertime = time.Minute

// seekExcuse explains a finding as far as it takes to learn whether the baseline or -since excuses it.
func (r *run) seekExcuse(ctx context.Context, g *group, f verdict.Failure) (*finding.Study, verdict.Excuse) {
	limited, cancel := r.until(ctx, excuseOvertime)
	defer cancel()
	rules := g.failures.Rules
	old := r.base != nil && r.isOld(ctx, g, f, finding.ReplayOf(f.Target, &f.Entry.Finding), false)
	if old {
		limited = needless(limited, "the merge base has it too")
	} else if !rules.MayAccept(f) {
		limited = g.unlessOneOfMany(limited, f)
	}
	study := finding.NewStudy(limited, f.Target, &f.Entry.Finding, nil)
	excuse := verdict.Excuse{AtBase: old, Accepted: rules.Accepting(f.Target, &f.Entry, study.Conflict())}
	if !excuse.Holds() && r.base != nil { // the shrunk schedule fits other code better
		excuse.AtBase = r.isOld(ctx, g, f, study.Replay(), true)
	}
	return study, excuse
}

// isOld tries a failure on the merge base.
func (r *run) isOld(ctx context.Context, g *group, f verdict.Failure, file *replay.File, search bool) bool {
	if r.base == nil || file == nil {
		return false
	}
	old, err := r.base.Has(ctx, g.Target.Package, file.Strict(&f.Entry.Fault), f.Entry.Stall > 0, search)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil && ctx.Err() == nil && !slices.Contains(g.Notes, err.Error()) {
		g.Notes = append(g.Notes, err.Error())
	}
	return old && ctx.Err() == nil
}
