package judge

import (
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A Need is a condition of a failure, beyond an order of goroutines.
type Need string

// The needs, as summary.json has them.
const (
	Stall      Need = "stall"      // something must be held up for a time
	Others     Need = "others"     // other tests must run
	Count      Need = "count"      // the test must run more than once
	Shuffle    Need = "shuffle"    // or in another order
	Processors Need = "processors" // it passes with this machine's number of them
	Alone      Need = "alone"      // the earlier tests must not run
)

// Needs lists them.
var Needs = []Need{Stall, Others, Count, Shuffle, Processors, Alone}

// A Finding is a fault, with the first schedule that showed it.
type Finding struct {
	Fault    wire.Fault
	Schedule runner.Schedule
	Number   int    // of that schedule, counted from 1
	Repeats  int    // how many schedules showed it
	Output   string // what the test printed

	Stall   time.Duration // how long goroutines were held up in all
	With    []string      // the other tests that it needs
	Needs   []Need        // apart from Stall and Others, which the fields above tell
	Remarks []string      // sentences that qualify it

	// Unreplayable says why there is no schedule to replay: it ran natively.
	Unreplayable string
	// Flaky is set if the schedule did not fail again in a new process.
	Flaky bool
	// First is the failing run itself.
	First *runner.Result `json:"-"`
}

// NewFinding returns the finding that a failed run is.
func NewFinding(r *runner.Result) *Finding {
	return &Finding{First: r, Fault: *r.Fault, Schedule: r.Schedule, Output: r.Output, Stall: time.Duration(r.Stall),
		With: r.Schedule.Scope.After, Number: 1, Repeats: 1}
}

// Covers reports whether f needs nothing that another finding of its fault does without, and repeats as well.
func (f *Finding) Covers(other *Finding) bool {
	needsMore := f.Stall > other.Stall || len(f.With) > 0 && len(other.With) == 0 ||
		slices.ContainsFunc(f.Needs, func(need Need) bool { return !slices.Contains(other.Needs, need) })
	return !needsMore && (!f.Flaky || other.Flaky)
}
