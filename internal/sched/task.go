package sched

// State says what a goroutine is doing.
type State uint8

// The states.
const (
	Blocked State = iota
	Ready
	Running
	Exited
	Frozen // abandoned with an earlier schedule; it never runs again
)

// A Point is a pending operation.
type Point struct {
	Object uintptr // compared, never followed; 0 if nothing shared is touched
	Site   uint32  // the call site, as an offset into the program's text
	Stack  uint32  // from Scheduler.AddStack; 0 if not recorded
	Op     Op
}

// A Task is the scheduler's view of a goroutine.
type Task struct {
	// Key hashes the parent's key with the number of elder siblings, so it is
	// the same in every schedule and process.
	Key    uint64
	Index  int32 // order of appearance in this schedule; the clock is 0
	Parent int32
	Origin Point // the go statement
	Name   string
	State  State
	Test   *Test // that it belongs to, or nil
	// InOnce is above 0 within a global sync.Once, and in all that is started there.
	InOnce int32

	// The runtime's own fields.
	G      uintptr
	Entry  uintptr // the function it started in
	Quiet  int32   // above 0 inside an operation that counts as one step
	Tags   uint32  // how many keys with an address it has put into maps
	InCall bool    // one of its system calls is being served
	Socket any     // the simulated one that it used last

	epoch    uint32
	isTest   bool // it is its Test's own goroutine
	resident bool // lives on from before the search, and takes part in every schedule
	pending  Point
	steps    uint32
	children uint32
	timers   uint32
	selects  uint32
	script   []Choice
	holds    []Hold // of its latest visit
	optedIn  uint32 // the latest step that had an option,
	lookedIn uint32 // and that read the clock
	looks    uint32 // OpNow steps in a row
	redraws  uint32 // one past the step whose random numbers an Order changes

	recent [4]uint64 // latest polls
	spins  uint32

	slot, heapSlot int
	older, newer   *Task // the ready queue
	before, after  *Task // the living
	sameBucket     *Task // in the directory
	priority       uint64
	weight         int32
}

// Resident reports whether t was alive before the search began.
func (t *Task) Resident() bool { return t.resident }

// Next returns the next goroutine in the list that Scheduler.Living starts.
func (t *Task) Next() *Task { return t.after }

// spinLimit is how many repeated polls amount to a yield. A lower limit would
// stop an honest loop from getting far ahead of the others.
const spinLimit = 64

// arrive sets t's pending op and reports whether t is offering to yield.
func (t *Task) arrive(p Point) (yields bool) {
	t.pending = p
	if p.Op == OpYield {
		return true
	}
	if p.Op != OpNow {
		t.looks = 0
	}
	if !p.Op.polls() {
		t.spins = 0
		return false
	}
	if p.Op.Smooth(false) || p.Op.Faint() {
		return false
	}
	poll := uint64(p.Object)<<16 ^ uint64(p.Site)
	if poll != t.recent[0] && poll != t.recent[1] && poll != t.recent[2] && poll != t.recent[3] {
		t.recent = [4]uint64{poll, t.recent[0], t.recent[1], t.recent[2]}
		t.spins = 0
		return false
	}
	t.spins++
	return t.spins%spinLimit == 0
}

// conflicts reports whether the order of two pending ops can matter.
func conflicts(a, b Point) bool {
	if a.Op.selects() || b.Op.selects() {
		return a.Op.onChannel() && b.Op.onChannel()
	}
	return a.Object != 0 && a.Object == b.Object && (!a.Op.Reads() || !b.Op.Reads())
}
