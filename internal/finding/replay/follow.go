package replay

import (
	"context"
	"errors"
	"fmt"

	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/judge/landmark"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
)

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
func (f *File) Follow(ctx context.Context, t *runner.Target) (o *Outcome, err error) {
	lab := &runner.Runner{Test: t.Test}
	defer lab.Close()
	source, schedule := trace.NewSource(t.Package), f.Schedule()
	landmark.Refit(schedule.Plan.Choices, f.landmarks, func(choices []sched.Choice) *landmarks {
		schedule.Plan.Choices = choices
		var result *runner.Result
		if result, err = lab.Fresh(ctx, schedule, runner.Stacks); errors.Is(err, runner.ErrWarmUp) { // by now even the usual schedule is fatal
			schedule.Plan.Cold = true
			result, err = lab.Fresh(ctx, schedule, runner.Stacks)
		}
		if err != nil {
			return nil
		}
		result, likeness := f.likest(t.Package, result)
		run := trace.New(result, source, nil)
		switch {
		case o == nil && result.Crashed: // it has left no steps to compare
			o = &Outcome{Result: result, Likeness: likeness}
		case o == nil:
			o = &Outcome{Result: result, Likeness: likeness, Misfit: f.misfit(run)}
		case likeness > o.Likeness || o.Fault == nil:
			o.Result, o.Likeness, o.Refitted = result, likeness, true
		}
		o.Fitted = schedule
		if o.Misfit == "" || o.Likeness == Same {
			return nil
		}
		return landmarksOf(run)
	})
	return o, err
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

// From one build to another, a goroutine is known by its name, and a step by its function.
type (
	landmarks = landmark.Map[string, operation]
	operation struct{ op, in string }
)

func (f *File) landmarks() *landmarks {
	l := landmark.New[string, operation]()
	for name := range f.Goroutines {
		l.AddGoroutine(f.key(name), name)
	}
	for _, c := range f.Choices {
		l.SetStep(f.key(c.After), c.Step, operation{c.Op, anonymous(c.In)}, c.Nth)
	}
	return l
}

func landmarksOf(run *trace.Trace) *landmarks {
	l := landmark.New[string, operation]()
	for _, g := range run.Goroutines {
		l.AddGoroutine(g.Key, g.Name)
	}
	funcs := make([]string, len(run.Stacks))
	for i, stack := range run.Stacks {
		funcs[i] = anonymous(trace.ShortFunc(stack.Top().Func))
	}
	for _, s := range run.Steps {
		l.AddStep(run.Goroutines[s.Goroutine].Key, s.Own, operation{s.OpName, funcs[s.Stack]})
	}
	return l
}
