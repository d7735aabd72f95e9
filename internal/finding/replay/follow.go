package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
)

// maxRefits is the most choices that are placed again, at a run each.
const maxRefits = 32

// An Outcome is what became of a replay.
type Outcome struct {
	*runner.Result // with whole stacks
	Likeness       // of its fault
	// Misfit describes the first step that is not as recorded; it is empty if all are.
	Misfit string
	// Fitted is the file's schedule, and Refitted says that its choices were moved to where their operations now are.
	Fitted   runner.Schedule
	Refitted bool
	// Searched counts the other schedules that were tried, and Nearby says that the result is one of those.
	Searched int
	Nearby   bool
}

// Follow runs f's schedule in a new process. If the code has changed and the
// failure stays away, it tries again with the choices fitted to the new code.
func (f *File) Follow(ctx context.Context, t *runner.Target) (*Outcome, error) {
	lab := &runner.Runner{Test: t.Test}
	defer lab.Close()
	source, schedule := trace.NewSource(t.Package), f.Schedule()
	result, err := lab.Fresh(ctx, schedule, runner.Stacks)
	if errors.Is(err, runner.ErrWarmUp) { // by now even the usual schedule is fatal
		schedule.Plan.Cold = true
		result, err = lab.Fresh(ctx, schedule, runner.Stacks)
	}
	if err != nil {
		return nil, err
	}
	o := &Outcome{Result: result, Likeness: f.Compare(t.Package, result.Fault), Fitted: schedule}
	if result.Crashed {
		return o, nil
	}
	if o.Misfit = f.misfit(trace.New(result, source, nil)); o.Misfit == "" || o.Likeness == Same || len(f.Choices) > maxRefits {
		return o, nil
	}
	fitted, err := f.refit(ctx, lab, schedule, source)
	if err != nil || slices.Equal(fitted.Plan.Choices, schedule.Plan.Choices) {
		return o, err
	}
	if result, err = lab.Fresh(ctx, fitted, runner.Stacks); err != nil {
		return nil, err
	}
	o.Fitted = fitted
	if likeness := f.Compare(t.Package, result.Fault); likeness > o.Likeness || o.Fault == nil {
		o.Result, o.Likeness, o.Refitted = result, likeness, true
	}
	return o, nil
}

func (f *File) misfit(run *trace.Trace) string {
	for _, want := range f.Steps {
		s := run.Step(want.N)
		if s == nil {
			return fmt.Sprintf("step %d was %s, but the run now ends after step %d", want.N, want, len(run.Steps))
		}
		got := stepOf(run, s)
		// Names can change with the compiler's inlining, so a goroutine's key counts too.
		if got.Op != want.Op || !alike(got.In, want.In) || got.By != want.By && run.Goroutines[s.Goroutine].Key != f.key(want.By) {
			return fmt.Sprintf("step %d was %s, and is now %s", want.N, want, got)
		}
	}
	return ""
}

func (s Step) String() string {
	if s.In == "" {
		return fmt.Sprintf("%s by %s", s.Op, s.By)
	}
	return fmt.Sprintf("%s by %s in %s (%s)", s.Op, s.By, s.In, s.At)
}

// refit places the choices one at a time, each in a run of those before it.
func (f *File) refit(ctx context.Context, lab *runner.Runner, recorded runner.Schedule, source *trace.Source) (runner.Schedule, error) {
	var choices []sched.Choice
	for i, c := range f.Choices {
		result, err := lab.Run(ctx, recorded.With(choices), runner.Stacks)
		if err != nil {
			return recorded, err
		}
		run, choice := trace.New(result, source, nil), recorded.Plan.Choices[i]
		for _, g := range run.Goroutines {
			if g.Name == c.After {
				choice.After = g.Key
			}
			if g.Name == c.Run {
				choice.Run = g.Key
			}
		}
		for at, a := range anchorsOf(run) {
			if at.goroutine == choice.After && a.op == c.Op && a.nth == c.Nth && alike(a.in, c.In) {
				choice.Step = at.step
			}
		}
		choices = append(choices, choice)
	}
	return recorded.With(choices), nil
}

// A position is a step, by its goroutine's own count.
type position struct {
	goroutine uint64
	step      uint32
}

// An anchor tells a goroutine's step from its others without counting them all.
type anchor struct {
	op, in string
	nth    int
}

func anchorsOf(run *trace.Trace) map[position]anchor {
	type place struct {
		goroutine int
		op, in    string
	}
	anchors, counts := map[position]anchor{}, map[place]int{}
	funcs, plain := make([]string, len(run.Stacks)), make([]string, len(run.Stacks))
	for i, stack := range run.Stacks {
		funcs[i] = trace.ShortFunc(stack.Top().Func)
		plain[i] = anonymous(funcs[i])
	}
	for _, s := range run.Steps {
		p := place{s.Goroutine, s.OpName, plain[s.Stack]}
		counts[p]++
		anchors[position{run.Goroutines[s.Goroutine].Key, s.Own}] = anchor{p.op, funcs[s.Stack], counts[p]}
	}
	return anchors
}
