package shrink

import (
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
)

// A step is what two runs must have in common to be the same so far.
type step struct {
	goroutine uint64
	op        sched.Op
	site      uint32
	value     int32
}

func stepsOf(r *runner.Result) (steps []step) {
	for _, at := range r.Records {
		switch {
		case !at.Op.IsMark() && int(at.Task) < len(r.Goroutines):
			steps = append(steps, step{r.Goroutines[at.Task].Key, at.Op, at.Site, at.Arg})
		case (at.Op == sched.MarkCase || at.Op == sched.MarkOption) && len(steps) > 0:
			steps[len(steps)-1].value = at.Arg
		}
	}
	return steps
}

// Diverge returns the first step, counted from 1, in which two runs of one
// build differ, and whether there is one.
func Diverge(a, b *runner.Result) (int, bool) {
	x, y := stepsOf(a), stepsOf(b)
	same := 0
	for same < len(x) && same < len(y) && x[same] == y[same] {
		same++
	}
	return same + 1, same < max(len(x), len(y))
}
