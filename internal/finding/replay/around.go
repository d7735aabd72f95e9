package replay

import (
	"context"
	"errors"
	"slices"

	"github.com/racehunt/racehunt/internal/finding/shrink"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

const (
	maxShifts = 16
	// reseeds gives a failure that hangs on one chance in eight a 98% chance of coming back.
	reseeds = 32
	// Round is how many schedules the first round of a search has. The nearest take up to half of it.
	Round = 100
)

// An around is a search for a file's failure.
type around struct {
	*Outcome
	file       *File
	target     *runner.Target
	likenesses map[string]Likeness // by signature, since comparing reads files
}

// SearchAround looks for f's failure in other schedules than o's, the nearest
// first. It goes in ever longer rounds, until ctx ends or it has tried enough.
// If one shows the failure in a new process, that becomes o's result.
func (f *File) SearchAround(ctx context.Context, t *runner.Target, o *Outcome, enough func(tried int) bool) {
	a := &around{o, f, t, map[string]Likeness{}}
	base := o.Fitted
	if err := a.tryNearest(ctx); errors.Is(err, runner.ErrWarmUp) {
		base.Plan.Cold = true
	}
	for seed := uint64(1); !o.Nearby && !enough(o.Searched) && ctx.Err() == nil; seed++ {
		found, tried := shrink.Search(ctx, t.Test, base, seed, max(Round-o.Searched, o.Searched/2), a.wanted)
		o.Searched += tried
		if tried == 0 {
			return
		}
		if found != nil && !a.confirm(ctx, found) { // it came of what earlier schedules had left in their process
			base.Plan.Cold = true
		}
	}
}

func (a *around) wanted(fault *wire.Fault) bool {
	if fault == nil {
		return false
	}
	key := fault.Signature()
	if _, known := a.likenesses[key]; !known {
		a.likenesses[key] = a.file.Compare(a.target.Package, fault)
	}
	return a.likenesses[key] != Unlike
}

func (a *around) confirm(ctx context.Context, found *runner.Result) bool {
	result, err := a.target.Test.Once(ctx, found.Schedule, runner.Stacks)
	if err == nil {
		result = result.Seek(a.wanted)
	}
	if result != nil {
		a.Result, a.Likeness, a.Nearby = result, a.likenesses[result.Fault.Signature()], true
	}
	return a.Nearby
}

func (a *around) tryNearest(ctx context.Context) error {
	lab := &runner.Runner{Test: a.target.Test}
	defer lab.Close()
	for _, schedule := range nearest(a.Fitted) {
		result, err := lab.Run(ctx, schedule, runner.Verdict)
		if err != nil {
			return err
		}
		a.Searched++
		if result.Seek(a.wanted) == nil {
			continue
		}
		if lab.Close(); a.confirm(ctx, result) {
			break
		}
	}
	return nil
}

// nearest returns the schedules that an edit most often turns s into.
func nearest(s runner.Schedule) (schedules []runner.Schedule) {
	// The detector reports a race once, so one that the warm-up has by now shows only without it.
	for _, choices := range [][]sched.Choice{s.Plan.Choices, nil} {
		schedules = append(schedules, s.With(choices).WithoutWarmUp())
	}
	shifts := 0
	for _, by := range []int{1, -1, 2, -2, 3, -3} {
		for i, c := range s.Plan.Choices {
			if step := int(c.Step) + by; step > 0 && shifts < maxShifts {
				choices := slices.Clone(s.Plan.Choices)
				choices[i].Step = uint32(step)
				schedules, shifts = append(schedules, s.With(choices)), shifts+1
			}
		}
	}
	for n := range uint64(reseeds) {
		lucky := s.With(s.Plan.Choices)
		lucky.Plan.Data = sched.Mix(s.Plan.Data, n)
		schedules = append(schedules, lucky)
	}
	return schedules
}
