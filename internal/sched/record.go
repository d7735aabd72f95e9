package sched

// Flags describe the decision that led to a step.
type Flags uint8

// The flags.
const (
	Decided    Flags = 1 << iota // something else could have happened instead
	Departed                     // a Choice, not the usual policy, led here
	Preempted                    // the previous goroutine could have gone on, and had not yielded
	Early                        // a clock step taken while goroutines could run
	TimerReady                   // an early clock step was possible instead
)

// A Record is one entry of a trace: a step, or a mark on the step before it.
type Record struct {
	Object uint64
	Task   int32  // Task.Index
	Step   uint32 // the goroutine's step count, this one included
	Site   uint32
	Stack  uint32
	Arg    int32
	Op     Op
	Flags  Flags
}

// End says why a schedule stopped.
type End uint8

// The ways a schedule ends.
const (
	NotEnded End = iota
	Finished
	Deadlocked // every goroutine is blocked, and no timer is set
	Stuck      // timers keep firing, long past go test's own timeout
	OutOfSteps
	Overdue // it waits in busy loops that take far more real time than virtual
	Aborted // by a panic or the like; see the failure
	Escaped // it met something that cannot be controlled
)

// Fault is the kind of a failure seen while the schedule ran.
type Fault uint8

// The faults.
const (
	NoFault Fault = iota
	Assert
	Invariant
	Panic // a call of panic with the program's own value
	Crash // a runtime error, a fatal error or an exit
	Race
)

// A Failure is the first thing that went wrong in a schedule.
type Failure struct {
	Fault   Fault
	Rule    string
	Message string
	Value   any // a panic's value, if it is no string
	Task    *Task
	Step    int64
	Stack   uint32
}

// A Remark ties some text to a place in the program.
type Remark struct {
	Text  string
	Stack uint32
}

// An Outcome is what one schedule did. Its slices are reused by the next.
type Outcome struct {
	Measures
	Failure Failure

	Choices []Choice
	Records []Record
	Tasks   []*Task
	Events  []string
	Stacks  [][]uintptr // a stack's id is its index plus 1
}

// Measures is the part of an Outcome that is plain data.
type Measures struct {
	End     End
	Escape  Remark   // why it Escaped
	Hints   []Remark // things it did that may not repeat
	Watched bool     // an invariant looked at the program between its steps
	Solo    bool     // it used something that all workers share, such as a fixed path

	Digest      uint64
	Steps       int64
	Decisions   int
	Preemptions int
	EarlyTimers int
	EarlySites  []uint32 // where the timers were set that fired sooner because of those
	Elapsed     int64    // on the virtual clock
	BusyTime    int64    // the part of Elapsed that passed in busy loops
	Owed        int64    // if Overdue, the least BusyTime that it needs
	Polling     bool     // it ended in a long run of nothing but polls
	TimerSet    bool     // and with a timer still to fire
	TestIdle    bool     // the test's own goroutine took no part in the second half
	Truncated   bool     // the records stop before the schedule did
}

// Limits on what a schedule records. Past maxChoices it stops departing.
const (
	maxRecords    = 400_000
	maxChoices    = 200_000
	maxHints      = 8
	maxEarlySites = 16
)

func (s *Scheduler) record(r Record) {
	if len(s.Records) < maxRecords {
		s.Records = append(s.Records, r)
	} else {
		s.Truncated = true
	}
}

// Reserve makes room for a good many steps, so that they allocate nothing.
func (s *Scheduler) Reserve() {
	s.Records, s.Choices = reserve(s.Records), reserve(s.Choices)
}

func reserve[T any](list []T) []T {
	const room = 1 << 14
	if cap(list)-len(list) >= room {
		return list
	}
	roomy := make([]T, len(list), len(list)+2*room)
	for i := range list { //nolint:staticcheck // copy would report to the race detector
		roomy[i] = list[i]
	}
	return roomy
}

func (s *Scheduler) mark(op Op, arg int32, at Point) {
	s.record(Record{Op: op, Task: s.last.Index, Step: s.last.steps, Arg: arg,
		Object: uint64(at.Object), Site: at.Site, Stack: at.Stack})
}

// Touch notes that the current step also involves object.
func (s *Scheduler) Touch(object uintptr) { s.mark(MarkTouch, 0, Point{Object: object}) }

// WantsStacks reports whether steps and events should come with stacks.
func (s *Scheduler) WantsStacks() bool { return s.plan.Stacks && !s.Truncated }

// AddStack keeps pcs for this schedule and returns their id.
func (s *Scheduler) AddStack(pcs []uintptr) uint32 {
	kept := make([]uintptr, 0, len(pcs))
	for _, pc := range pcs { //nolint:staticcheck // a bulk append would report to the race detector
		kept = append(kept, pc)
	}
	s.Stacks = append(s.Stacks, kept)
	return uint32(len(s.Stacks))
}

// Event adds text to the trace.
func (s *Scheduler) Event(text string, stack uint32) {
	s.mark(MarkEvent, int32(len(s.Events)), Point{Stack: stack})
	s.Events = append(s.Events, text)
}

// WantsHint reports whether Hint would keep text.
func (s *Scheduler) WantsHint(text string) bool {
	for _, h := range s.Hints {
		if h.Text == text {
			return false
		}
	}
	return len(s.Hints) < maxHints
}

// Hint notes something that may behave differently in another process.
func (s *Scheduler) Hint(text string, stack uint32) {
	s.Hints = append(s.Hints, Remark{text, stack})
}

// Fail records f, unless something failed before. Failures do not count once
// the test is over and the clock has moved on: go test would have exited.
func (s *Scheduler) Fail(f Failure) {
	if s.Failure.Fault != NoFault || s.late {
		return
	}
	f.Task, f.Step = s.last, s.Steps
	s.Failure = f
	s.mark(MarkFail, 0, Point{Stack: f.Stack})
}

// Abort ends the schedule because the running goroutine cannot go on.
func (s *Scheduler) Abort() {
	s.stop(Aborted)
}

// Late reports whether the test is over and the clock has moved on since.
func (s *Scheduler) Late() bool { return s.late }

// Leave gives the schedule up because it met something that cannot be
// controlled. It may go on a little, to clean up, but nothing in it counts.
func (s *Scheduler) Leave(why Remark) {
	if s.late {
		return
	}
	s.Escape, s.late = why, true
	s.TestEnds()
}
