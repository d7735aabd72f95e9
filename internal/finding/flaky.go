package finding

import (
	"cmp"
	"context"
	"fmt"

	"github.com/racehunt/racehunt/internal/finding/shrink"
	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/text"
)

// unrepeated tells of a failure that its own schedule does not bring back: where
// a second run went another way, and what may have made it.
func (s *story) unrepeated(ctx context.Context) {
	t, first := s.target, s.result
	s.caveat = "the test is nondeterministic: the same schedule did not fail again in a new process"
	lab := &runner.Runner{Test: t.Test}
	defer lab.Close()
	again, err := lab.Fresh(ctx, first.Schedule, runner.Stacks)
	if err == nil && len(s.run.Steps) > 0 && !again.Crashed {
		s.notes = append(s.notes, s.difference(again))
	}
	var sources []string
	hinted := first
	if err == nil && len(first.Hints) == 0 {
		hinted = again
	}
	for _, hint := range hinted.Hints {
		sources = append(sources, "it "+hint.Text+inParens(s.source.Stack(hinted.Stacks[hint.Stack]).Top()))
	}
	s.notes = append(s.notes, "Likely source: "+cmp.Or(text.List(sources, 3),
		"something that differs between processes, such as an address, a process id, a file or what an earlier run left in a global")+".")
}

func (s *story) difference(again *runner.Result) string {
	second := trace.New(again, s.source, s.run)
	n, differs := shrink.Diverge(s.result, again)
	if failed := s.failedStep(); !differs || failed != nil && failed.N < n {
		return fmt.Sprintf("Both runs took the same steps up to the failure%s, so it is their data that differed.", inParens(s.failedAt()))
	}
	describe := func(run *trace.Trace) string {
		if step := run.Step(n); step != nil {
			return s.subject(run, step) + " " + s.phrase(run, step, nil).String()
		}
		return "it had ended"
	}
	s.key = []int{n - 1, n}
	return fmt.Sprintf("The two runs first differ at step %d: in the failing one %s, in the other %s.", n, describe(s.run), describe(second))
}
