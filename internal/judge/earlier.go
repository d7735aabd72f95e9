package judge

import (
	"context"
	"fmt"
	"slices"

	"github.com/racehunt/racehunt/internal/ginkgo"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// Most schedules run a test without those that go test runs before it.

// runAfterEarlierTests seeks the failure after the tests and subtests that its schedule left out.
func (t *trial) runAfterEarlierTests(ctx context.Context) error {
	after, differs := t.afterEarlierTests()
	if !differs {
		return nil
	}
	first, err := t.fresh(ctx, after, runner.Verdict)
	if err != nil || first.Seek(t.failed.Fault.Same) != nil || !t.ranThrough(first) {
		return err
	}
	if t.Usual { // the search goes on after them, and will show if it can still happen
		t.close(EarlierTests, "it cannot pass alone")
		return t.findNeededTests(ctx, after.Scope.After)
	}
	if again, err := t.carry(ctx, after); err != nil || again != nil {
		return err
	}
	_, foundNothing, err := t.explore(ctx, after, max(t.Tries, fewestTries))
	if err != nil || !foundNothing {
		return err
	}
	t.close(EarlierTests, "it does not come after the tests that go test runs first")
	needsOrder, err := t.needsOrder(ctx)
	if err != nil || !needsOrder {
		return err
	}
	t.needs = append(t.needs, Alone)
	flags := "-run " + text.ShellWord(runner.Pattern(t.failed.Fault.Test))
	if specs := t.failed.Schedule.Scope.Specs; specs != "" {
		flags += " " + ginkgo.FocusFlag + " " + text.ShellWord(specs)
	}
	t.remarks = append(t.remarks, fmt.Sprintf("The tests that run before it prevent this. go test -race %s can have it.", flags))
	return t.dropStall(ctx)
}

// afterEarlierTests returns the failing schedule with all that go test runs before it, if it lacks any.
func (t *trial) afterEarlierTests() (after runner.Schedule, differs bool) {
	after = t.failed.Schedule
	anyFirst := after.Scope.Shuffle == "on"
	if t.Package == nil || t.Repeatable || t.test() == "" || anyFirst || len(t.with)+len(t.needs) > 0 {
		return after, false
	}
	// A test that always fails without them is worth any wait.
	missing := slices.DeleteFunc(t.Package.Earlier(t.test(), !t.Usual), func(name string) bool {
		return slices.ContainsFunc(t.failed.Tests, func(ran *sched.Test) bool { return ran.Name == name })
	})
	before := after.Scope
	after.Scope.After, after.Scope.Only = union(before.After, missing), nil
	after.Scope.Without = slices.DeleteFunc(slices.Clone(before.Without), func(name string) bool {
		return slices.Contains(missing, name) || runner.Within(name, t.test()) // such as a sibling that has had its finding
	})
	for _, name := range before.Only {
		after.Scope.Only = append(after.Scope.Only, wire.TopLevel(name))
	}
	after.Scope.Specs = ginkgo.Container(before.Specs)
	if before.Whole && len(before.Only) == 0 { // there they have a place of their own
		after.Scope.After = before.After
	}
	gainsTests := len(after.Scope.After) > len(before.After) || len(after.Scope.Without) < len(before.Without)
	return after, gainsTests || !slices.Equal(after.Scope.Only, before.Only) || after.Scope.Specs != before.Specs
}

// ranThrough reports whether the test that failed has come to its end in r.
func (t *trial) ranThrough(r *runner.Result) bool {
	return slices.ContainsFunc(r.Tests, func(test *sched.Test) bool { return test.Name == t.test() && test.State.Over() })
}

// findNeededTests names a few of the earlier tests after which the usual schedule lacks the failure, if any do.
func (t *trial) findNeededTests(ctx context.Context, earlier []string) (err error) {
	usual := t.failed.Schedule
	t.with, _, err = least(earlier, func(tests []string) (bool, error) {
		usual.Scope.After = union(t.failed.Schedule.Scope.After, tests)
		result, err := t.fresh(ctx, usual, runner.Verdict)
		return err == nil && result.Seek(t.failed.Fault.Same) == nil && t.ranThrough(result), err
	})
	return err
}
