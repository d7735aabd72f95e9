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
	Fair                         // the schedule had gone on so long that no strategy had a say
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
	Spun    // a goroutine computed for Limits.Spin without taking a step
	TooSlow // a test took more than Plan.TestTime
)

// A Remark ties some text to a place in the program.
type Remark struct {
	Text  string
	Stack uint32
}

// An Escape is something that cannot be controlled. Its text completes "the test ...".
type Escape struct {
	Remark
	Way Way
}

// Way says where an escape leads.
type Way uint8

// The ways.
const (
	Local      Way = iota // to something on this machine that the test may use as often as it likes
	Subprocess            // which Limits.Subprocesses lets through
	Remote                // to another host or a real server
)

// An Outcome is what one schedule did. Its slices are reused by the next.
type Outcome struct {
	Measures
	Failures []Failure // each different one, in order
	Stopper  *Test     // the test that kept the schedule from finishing, if one did

	Choices []Choice
	Records []Record
	Tasks   []*Task
	Tests   []*Test
	Events  []string
	Stacks  [][]uintptr // a stack's id is its index plus 1
}

// Measures is the part of an Outcome that is plain data.
type Measures struct {
	End     End
	Escape  Escape   // why it Escaped
	Hints   []Remark // things it did that may not repeat
	Watched bool     // an invariant looked at the program between its steps

	FailureSet uint64 // a hash of its failures

	// Only the usual policy and scripts count these:
	Chances int // how often the program's own code has used something that the seed decides
	Draws   int // and how many of those were numbers from math/rand

	Digest      uint64
	Steps       int64
	Decisions   int
	Preemptions int
	Stall       int64 // how long, in ns, goroutines were held up in all
	Elapsed     int64 // on the virtual clock
	BusyTime    int64 // the part of Elapsed that passed in busy loops
	Owed        int64 // if Overdue, the least BusyTime that it needs
	Polling     bool  // it ended in a long run of nothing but polls
	TimerSet    bool  // and with a timer still to fire
	TestIdle    bool  // no test's own goroutine took part in the latter half
	TimedOut    int64 // go test's -timeout, if that is what it was Stuck at
	Truncated   bool  // the records stop before the schedule did
}

// Limits on what a schedule records. Past maxChoices it stops departing.
const (
	maxRecords = 400_000
	maxChoices = 200_000
	maxHints   = 8
)

// record adds a record of t's latest step. It is written in place: to copy one
// that has just been put together stalls the processor.
func (s *Scheduler) record(t *Task, op Op, flags Flags, arg int32, object uint64, site, stack uint32) {
	if n := len(s.Records); n < s.room || s.growRecords() {
		s.Records = s.Records[:n+1]
		r := &s.Records[n]
		r.Object, r.Task, r.Step, r.Site, r.Stack, r.Arg, r.Op, r.Flags = object, t.Index, t.steps, site, stack, arg, op, flags
	}
}

// growRecords does what append would, in fewer rounds, and without a word to the race detector.
// It reports whether the schedule is to have more records.
func (s *Scheduler) growRecords() bool {
	if s.Truncated = len(s.Records)+s.spared == maxRecords; s.Truncated {
		return false
	}
	if s.plan.Unrecorded {
		s.spared++
		return false
	}
	if len(s.Records) == cap(s.Records) {
		roomy := make([]Record, len(s.Records), min(4*len(s.Records)+256, maxRecords))
		for i := range s.Records { //nolint:staticcheck // copy would report to the race detector
			roomy[i] = s.Records[i]
		}
		s.Records = roomy
	}
	s.room = cap(s.Records)
	return true
}

func (s *Scheduler) mark(op Op, arg int32, at Point) {
	s.record(s.last, op, 0, arg, uint64(at.Object), at.Site, at.Stack)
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
