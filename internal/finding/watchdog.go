package finding

import (
	"regexp"
	"slices"

	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/sched"
)

// watchdogSteps is how many steps a watchdog takes, at most, between its timer and its failure.
const watchdogSteps = 6

var saysTimeout = regexp.MustCompile(`(?i)time[d -]*out|deadline|too long|hang|hung|stuck|deadlock|watchdog`)

// findWatchdog returns the timer that made the test give up when nothing else could run, or nil.
func (s *story) findWatchdog() *trace.Step {
	failed := s.failedStep()
	if failed == nil || s.result.Stall > 0 || s.kind() != sched.Panic && s.kind() != sched.Assert {
		return nil
	}
	steps := stepsOf(s.run, failed.Goroutine, failed.N, -1)
	for _, step := range steps[:min(len(steps), watchdogSteps)] {
		if step.Op != sched.OpResume && step.Op != sched.OpStart {
			continue
		}
		gaveUp := step.Resumes == sched.OpSelect || saysTimeout.MatchString(s.result.Fault.Message)
		if waker := s.wakerOf(step.Goroutine, step.N); gaveUp && waker != nil && waker.Op == sched.OpClock && !waker.Early {
			return waker
		}
		break
	}
	return nil
}

// outlasted reports whether a goroutine's last step is a wait that the watchdog's timer did not end.
func (s *story) outlasted(last *trace.Step) bool {
	return last != nil && last.Blocks && last.N < s.watchdog.N && last.Operation() != sched.OpSleep &&
		last.Goroutine != s.failedStep().Goroutine && !rouses(s.watchdog, last.Goroutine)
}

// readHang returns the waits that the watchdog ended, if they can be told from idle goroutines.
func (s *story) readHang() []*wait {
	waits := s.readWaits()
	if len(waits) == 0 {
		return nil
	}
	// A test that gives up in its own select may wait for what nobody was ever going to do.
	root := waits[0]
	if root.circular || root.behind > 0 || root.step != nil && root.step.Locks() || s.involved()[root.goroutine] ||
		s.kind() == sched.Panic && (len(waits) <= 2 || slices.ContainsFunc(waits, s.isTests)) {
		return waits
	}
	return nil
}

// hangSentence tells of the waits that a watchdog ended. It calls them a hang only if
// they are a cycle or the test's own: any other may be that of an idle goroutine.
func (s *story) hangSentence() string {
	timer, waits := s.timer(s.run, s.watchdog), waitSentence(s.hung)
	cause, hangs := "", "The test hangs: "
	if s.cause != "" {
		cause, hangs = s.cause+".\nThen ", "the test hangs: "
	}
	if !s.hung[0].circular && !slices.ContainsFunc(s.hung, s.isTests) {
		return cause + waits + ".\nThat is still so when " + timer + " fires, and " + s.outcome() + "."
	}
	return cause + hangs + waits + ".\nSo " + timer + " fired, and " + s.outcome() + "."
}

// isTests reports whether it is a test's own goroutine that waits, and for more than its subtests or a group.
func (s *story) isTests(w *wait) bool {
	return !w.joins && slices.ContainsFunc(s.result.Tests, func(t *sched.Test) bool { return int(t.Task) == w.goroutine })
}
