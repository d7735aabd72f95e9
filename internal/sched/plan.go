package sched

// Strategy names a way of departing from the usual policy.
type Strategy uint8

// The strategies.
const (
	Scripted Strategy = iota // follow Plan.Choices; with none, the usual policy
	Random
	PCT
	POS
	SURW
)

// Timing says when a strategy lets a timer within the slack fire early.
type Timing uint8

// The timings.
const (
	Patient Timing = iota // only once every goroutine is blocked
	Anytime               // at random decisions
	Aimed                 // just before an operation on something that its waiter touches
	Tardy                 // none fires early, but one may fire late, as when a sleep runs over
	Eager                 // as soon as it is set, which leaves the waiter to the strategy like any other goroutine
)

// Processors is how many a controlled program is told about, so that it sizes its pools alike on every machine.
const Processors = 4

// ClockKey stands for the clock wherever a goroutine's key is expected.
const ClockKey = 1

// A Choice is one departure from the usual policy. It is placed by a
// goroutine's own step count, so that editing one does not shift the others.
type Choice struct {
	After uint64 // key of the goroutine that took the latest step
	Step  uint32 // how many steps that goroutine has taken
	Run   uint64 `json:",omitempty"` // key of the goroutine to run next; 0 in a choice of value
	Value int32  `json:",omitempty"` // in that same step: a select case, a harness.Choose result, an option, or how many µs late the clock is
}

// Limits are the settings that shape the usual policy and the clock. A replay
// needs the same ones as the run that it repeats.
type Limits struct {
	Slack    int64 // how long, in ns, goroutines may be held up in all
	FairFrom int64 // the step from which goroutines take turns at random
	MaxSteps int64 // how many steps may pass without a test beginning or ending
	Drain    int   // how many timers may fire to let goroutines finish after the test
	Hurry    int64 `json:",omitempty"` // time, in ns, that the test is known to spend in busy loops
	Spin     int64 `json:",omitempty"` // real time, in ns, that a goroutine may compute without a step; 0 for the default
	// Jitter varies which earlier accesses of memory the race detector forgets. It changes no step.
	Jitter int `json:",omitempty"`

	// Subprocesses lets the test start them. Virtual time keeps pace with real time while one runs.
	Subprocesses bool `json:",omitempty"`
	// ShortReads lets any read from a socket be short, as on a real network.
	ShortReads bool `json:",omitempty"`

	// Boot, if set, seeds the order of goroutines and the chances in init and TestMain.
	Boot uint64 `json:",omitempty"`
	// Date, in seconds since 1970, is when the process starts, if that is not the run's own date.
	Date int64 `json:",omitempty"`
	// FixedPhase keeps the data seed from shifting the wall clock within the second.
	FixedPhase bool `json:",omitempty"`

	// Like Date, these belong to the process, and are set only where they are not the run's own.
	Timeout    int64 `json:",omitempty"` // go test's, in ns; negative for none
	Procs      int   `json:",omitempty"` // what GOMAXPROCS reports at first
	FirstModel bool  `json:",omitempty"` // steps take no time, and waits outside Go are real, as replay files before version 3 need
}

// A Plan describes one schedule.
type Plan struct {
	Limits
	Strategy Strategy `json:",omitempty"`
	Timing   Timing   `json:",omitempty"`
	Seed     uint64   `json:",omitempty"` // the strategy's randomness
	Index    int      `json:",omitempty"` // the schedule's number
	Aim      Aim      `json:",omitzero"`  // of Aimed timing, which fires at the Count-th visit, and of Eager, which with none takes any timer
	Data     uint64   // the program's randomness: math/rand, map order, timer ties
	Profile  *Profile `json:",omitempty"`

	// Choices drive the Scripted strategy, and must be sorted by After, then
	// Step. Those that do not fit when their moment comes are skipped.
	Choices []Choice `json:",omitempty"`
	Order   *Order   `json:",omitempty"` // steers it further

	// Exits says that the process ends with the schedule, so nothing is waited for past that.
	Exits bool `json:",omitempty"`
	// TestTime, if set, is how much real time, in ns, one test may take.
	TestTime int64 `json:",omitempty"`
	RunTime  int64 `json:",omitempty"` // and all of them together

	// Impatient lets real time end the schedule as Overdue, so that it can be
	// run again with more Hurry.
	Impatient bool `json:",omitempty"`

	// Cold marks a process's first schedule. In later ones a global sync.Once
	// is a single step, so that it makes no difference who used it first.
	// AsWarm keeps that in a cold one, so that it can follow a later one's choices.
	Cold   bool `json:",omitempty"`
	AsWarm bool `json:",omitempty"`

	// Unrecorded spares the schedule its records, for a caller that wants only its outcome.
	Unrecorded bool `json:"-"`

	Stacks  bool  `json:",omitempty"` // record a stack for each step, and events
	Journal bool  `json:",omitempty"` // print each choice as it is made, to outlive a crash
	BreakAt int64 `json:",omitempty"` // trap to the debugger before this step
}

// A Profile is what a few early schedules showed about a test.
type Profile struct {
	Decisions []int   // how many each of them had
	TryLocks  bool    `json:",omitempty"`
	Groups    []Group `json:",omitempty"`
	Aims      []Aim   `json:",omitempty"`
}

// A Group is a set of operations on something shared.
type Group struct {
	Focus   Focus    `json:",omitempty"`
	Sites   []uint32 // sorted
	Weights []Weight // sorted by Key
	Total   int
}

func (g *Group) has(site uint32) bool {
	i := firstIndex(len(g.Sites), func(i int) bool { return g.Sites[i] >= site })
	return i < len(g.Sites) && g.Sites[i] == site
}

// Focus says how a group's operations are recognised, since addresses do not last.
type Focus uint8

// The ways.
const (
	OnObjects Focus = iota // those at its sites, and others on the object last touched there
	OnSites                // only those at its sites, which are the quiet ones of a busy object
	OnOne                  // those on one of the objects that share its sites; see Weight
)

// A Weight counts the operations on a group by a goroutine and its descendants.
type Weight struct {
	Key   uint64
	Count int32
	// With OnOne, the goroutine first meets the object on this visit to this site.
	Site  uint32 `json:",omitempty"`
	Visit int32  `json:",omitempty"`
}

// An Aim is a site worth interrupting with a timer, and how often it is reached.
type Aim struct {
	Site  uint32
	Timer uint32 // the site that set it
	Count int
}

// firstIndex returns the lowest i in [0, n] for which atOrPast holds.
func firstIndex(n int, atOrPast func(int) bool) int {
	low := 0
	for low < n {
		if mid := (low + n) / 2; atOrPast(mid) {
			n = mid
		} else {
			low = mid + 1
		}
	}
	return low
}
