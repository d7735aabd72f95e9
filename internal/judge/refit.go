package judge

import (
	"context"
	"slices"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// maxRefits bounds the runs of one refit. Each gets past at least one more
// place where the steps differ, and first use makes only a few.
const maxRefits = 8

// refit returns a run of onto that has failed's fault, or nil. It makes failed's
// choices there, and moves them to where their operations have gone.
func (j Judge) refit(ctx context.Context, failed *runner.Result, onto runner.Schedule) (*runner.Result, error) {
	before, choices := landmarksOf(failed), failed.Choices
	for range maxRefits {
		schedule := onto.With(choices)
		schedule.Plan.Journal = failed.Crashed
		result, err := j.fresh(ctx, schedule, runner.Steps)
		if err != nil || result.Fault.Same(failed.Fault) {
			return result, err
		}
		moved := landmarksOf(result).move(failed.Choices, before)
		if slices.Equal(moved, choices) {
			break
		}
		choices = moved
	}
	return nil, nil
}

// Landmarks name a run's goroutines and steps by their places in the program,
// which extra goroutines and steps elsewhere do not shift.
type landmarks struct {
	births  map[uint64]birth // by key
	byBirth map[birth]uint64
	visits  map[position]visit
	byVisit map[visit]uint32
}

// A birth is the nth goroutine of a go statement.
type birth struct {
	at  wire.Frame
	nth int
}

type position struct {
	goroutine uint64
	step      uint32
}

// A visit is a goroutine's nth operation at a site.
type visit struct {
	goroutine uint64
	site      uint32
	op        sched.Op
	nth       int
}

func landmarksOf(r *runner.Result) landmarks {
	l := landmarks{map[uint64]birth{}, map[birth]uint64{}, map[position]visit{}, map[visit]uint32{}}
	born, visited := map[wire.Frame]int{}, map[visit]int{}
	for _, g := range r.Goroutines {
		if origin := r.Stacks[g.Origin]; len(origin) > 0 {
			born[origin[0]]++
			b := birth{origin[0], born[origin[0]]}
			l.births[g.Key], l.byBirth[b] = b, g.Key
		}
	}
	for _, step := range r.Records {
		if step.Op.IsMark() || int(step.Task) >= len(r.Goroutines) {
			continue
		}
		v := visit{goroutine: r.Goroutines[step.Task].Key, site: step.Site, op: step.Op}
		visited[v]++
		v.nth = visited[v]
		l.visits[position{v.goroutine, step.Step}], l.byVisit[v] = v, step.Step
	}
	return l
}

// move returns choices that were made in another run, placed in this one.
func (l landmarks) move(choices []sched.Choice, from landmarks) []sched.Choice {
	goroutine := func(key uint64) uint64 {
		was, known := from.births[key]
		if other, ok := l.byBirth[was]; known && ok && l.births[key].at != was.at {
			return other
		}
		return key
	}
	moved := slices.Clone(choices)
	shifts := map[uint64]uint32{} // the latest of each goroutine, for the steps that this run did not reach
	for i, c := range choices {
		v := from.visits[position{c.After, c.Step}]
		v.goroutine = goroutine(c.After)
		if step, ok := l.byVisit[v]; ok {
			shifts[c.After] = step - c.Step
		}
		moved[i].After, moved[i].Step, moved[i].Run = v.goroutine, c.Step+shifts[c.After], goroutine(c.Run)
	}
	return moved
}
