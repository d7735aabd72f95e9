package census

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/ginkgo"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

const (
	// With a time limit, the census gets a third of it, and any one test a fiftieth.
	censusShare = 3
	testShare   = 50
	// leastTestTime is two ticks of the worker's watchdog.
	leastTestTime = 500 * time.Millisecond
	// maxPieces ends the census of a suite whose subtests get new names in each process.
	maxPieces = 1000
)

// RunPiece runs the tests that remain, in a run that has until end, unless that is zero.
// It returns the piece, whose failures the caller has to deal with.
func (c *Census) RunPiece(ctx context.Context, suite *runner.Suite, end time.Time) (*runner.Result, error) {
	started := time.Now()
	schedule := runner.Schedule{Scope: suite.Flags.Scope(), Plan: runner.WarmUp(0)}
	schedule.Scope.Without = c.Names((*Test).leftOut)
	plan := &schedule.Plan
	plan.Drain, plan.Impatient = runner.LongDrain, true
	var allowed time.Duration
	if !end.IsZero() {
		whole := time.Until(end) + c.Took
		allowed = whole / censusShare
		plan.TestTime, plan.RunTime = int64(max(whole/testShare, leastTestTime)), int64(max(allowed-c.Took, 1))
	}
	detail := runner.Verdict
	if hasSpecs(suite) { // its one test is many
		detail, plan.TestTime = runner.Stacks, plan.RunTime
	}
	piece, err := suite.Test.Once(ctx, schedule, detail)
	if err != nil {
		return nil, err
	}
	if piece.Crashed {
		plan.Journal = true // to learn which test it was
		if again, _ := suite.Test.Once(ctx, schedule, runner.Verdict); again != nil && again.Crashed {
			piece = again
		}
	}
	c.Add(piece)
	if hasSpecs(suite) {
		c.addSpecs(piece, &ginkgo.Specs{Read: suite.Package.ReadFile})
	}
	c.Took += time.Since(started)
	outOfTime := allowed > 0 && c.Took > allowed
	c.Done = piece.End == sched.Finished || piece.Stopper == "" || outOfTime || c.Pieces >= maxPieces
	return piece, nil
}

// leftOut reports whether the next piece can do without t.
func (t *Test) leftOut() bool {
	if !t.State.Over() && !t.Stops() {
		return false
	}
	return t.Parent == nil || !t.Parent.State.Over() || t.Stops() && !t.Parent.Stops()
}

// hasSpecs reports whether the package uses Ginkgo, and leaves the choice of specs to racehunt.
func hasSpecs(suite *runner.Suite) bool {
	chosen := slices.ContainsFunc(suite.Flags.Args, func(arg string) bool { return strings.Contains(arg, ginkgo.FocusFlag) })
	return suite.Package.TestsImport(ginkgo.ImportPath) && !chosen
}

// addSpecs notes those that have started goroutines in a run with whole stacks.
func (c *Census) addSpecs(r *runner.Result, specs *ginkgo.Specs) {
	for _, g := range r.Goroutines {
		t := c.Test(wire.TopLevel(r.TestOf(g)))
		for _, pattern := range specs.Starting(r.Stacks[g.Origin]) {
			if t != nil && !slices.Contains(t.Specs, pattern) {
				t.Specs = append(t.Specs, pattern)
			}
		}
	}
}
