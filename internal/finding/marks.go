package finding

import (
	"cmp"

	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/sched"
)

// marks returns the failing lines, for both the table and the page.
func (s *story) marks() (marks []*trace.Mark) {
	failed := s.failedStep()
	switch {
	case len(s.waits) > 0 && s.waits[0].step != nil:
		root := s.waits[0]
		note := "waits for ever"
		if s.result.TimedOut > 0 {
			note = "waits past -timeout"
		}
		return append(marks, s.mark(root.step, s.run.Stacks[root.step.Stack], root.at, note))
	case failed == nil:
		return nil
	case len(s.run.Race) == 2:
		later, earlier := s.run.Race[0], s.run.Race[1]
		first := s.mark(cmp.Or(s.run.Step(s.earlier), failed), s.run.Stacks[earlier.Stack], s.run.Stacks[earlier.Stack].Top(), "earlier "+earlier.Kind)
		if s.earlier == 0 {
			first.Goroutine = -1
		}
		return append(marks, first, s.mark(failed, s.run.Stacks[later.Stack], s.failedAt(), later.Kind+": data race"))
	case s.kind() == sched.Panic:
		return append(marks, s.mark(failed, s.failedStack(), s.failedAt(), "panics"))
	}
	return append(marks, s.mark(failed, s.failedStack(), s.failedAt(), cmp.Or(s.result.Fault.Rule, "fails")))
}

func (s *story) mark(step *trace.Step, stack trace.Stack, at trace.Frame, text string) *trace.Mark {
	return &trace.Mark{Step: step.N, Goroutine: step.Goroutine, Text: text, At: at, Stack: s.run.AddStack(stack)}
}
