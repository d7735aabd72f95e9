package shrink

import "github.com/racehunt/racehunt/internal/runner"

// InOrder returns a schedule that repeats a run by holding goroutines at their lines, not by counts of steps.
func InOrder(r *runner.Result) runner.Schedule {
	c := newCourse(r)
	return c.ordered(c.all())
}
