package probe

import "time"

// A Stage is the part of a worker that runs invented calls. Its goroutines can
// do no harm outside the process, and what goes wrong in them is only noted.
type Stage interface {
	// Confine extends the guard against harm to the whole process, for good.
	Confine()
	// Stage puts the calling test on the stage, and forgets earlier mishaps. A
	// goroutine is frozen if steps go by with no moment at which all are blocked;
	// 0 steps end that. It reports false if the caller is not controlled.
	Stage(pace, steps int) bool
	// Await returns when no other goroutine can run.
	Await()
	// Mishap says whether a goroutine has crashed or been frozen, and what the guard has stopped.
	Mishap() (crashed, spun bool, stopped string)
	// Born counts the goroutines so far, and AliveSince the later ones that have not ended.
	Born() int
	AliveSince(born int) int
	// Failed reports whether the schedule has failed already, as by a data race.
	Failed() bool
	// Convict fails the schedule where its explored part ended. The kind "panic"
	// stands for the crash in that part.
	Convict(kind, rule, message string)
	// GiveUp ends the schedule without a verdict; why completes "the test ...".
	GiveUp(why string)
}

// The paces of a stage: who picks the next goroutine.
const (
	Explored = iota // the schedule
	Closing         // the usual policy, for the rest of what was explored; mishaps are kept
	Plain           // the usual policy
	Shuffled        // chance
)

// Spin is far longer than an invented call, with its small arguments, computes.
const Spin = 2 * time.Second

// CallsFile is the attachment that tells a finding in terms of invented calls.
const CallsFile = "calls.txt"

// Overlap is a parameter that a search sets to 1. A use that fails while just two
// methods overlap then attaches their names, in a file that is also called so. With a
// parameter of those names at 1, no use lets the two overlap.
const Overlap = "overlap"

// AtomicRule starts the invariant that is broken by results which no serial order
// gives. The methods that were interrupted follow it, with spaces between.
const AtomicRule = "atomic "

// Experiment is a parameter that is 1 in the runs between finding a fault and telling
// it. Those two have made sure of it, so these may try the serial orders less often.
const Experiment = "experiment"
