package judge

import (
	"context"
	"fmt"
	"slices"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// Most schedules run in a process that has run the test before, which go test -count=1 never does.

const needsEarlierRun = "it comes in a second run in the same process, with no special order"

// showInFirstRun tries hard to show a warm process's failure in a first run. Failing that,
// the test may merely be one that cannot be repeated. If not, the failure needs -count.
func (t *trial) showInFirstRun(ctx context.Context) error {
	if t.inFirstRun {
		return nil
	}
	cold := t.failed.Schedule.WithoutWarmUp()
	if again, err := t.carry(ctx, cold); err != nil || again != nil {
		return err
	}
	needsOrder, err := t.needsOrder(ctx)
	if err != nil {
		return err
	}
	tries := 0
	if needsOrder || cold.Plan.Data != 0 {
		tries = affordable(t.failed, true)
	} else if t.Fault.Kind == sched.Race { // setting up on first use synchronises, which hides a race in some orders only
		tries = fewestTries / 2
	}
	if tries > 0 {
		again, _, err := t.explore(ctx, cold, tries)
		if again != nil {
			t.failed = again
		}
		if err != nil || again != nil {
			return err
		}
	}
	if needsOrder || t.Fault.Kind == sched.Race {
		if shown, err := t.showAfterFirstUse(ctx, cold); err != nil || shown {
			return err
		}
	}
	if !needsOrder {
		t.close(Unrepeatable, needsEarlierRun)
		return nil
	}
	if leftover, err := t.needsLeftover(ctx); err != nil || leftover {
		t.close(Unrepeatable, "it needs a goroutine that each run leaves behind")
		return err
	}
	t.needs = append(t.needs, Count)
	t.remarks = append(t.remarks, fmt.Sprintf("It was shown only in a second run of the test in one process, as under go test -race -count=2 -run %s.",
		text.ShellWord(runner.Pattern(t.test()))))
	return nil
}

// needsOrder reports whether the failure stays away when goroutines take their usual turns.
func (t *trial) needsOrder(ctx context.Context) (bool, error) {
	if len(t.failed.Choices) == 0 {
		return false, nil
	}
	usual, err := t.again(ctx, t.failed.Schedule.With(nil), runner.Verdict)
	return usual == nil, err
}

// showAfterFirstUse lets earlier tests do the setting up that the warm-up did.
func (t *trial) showAfterFirstUse(ctx context.Context, cold runner.Schedule) (shown bool, err error) {
	if t.Package == nil || len(t.Package.Earlier(t.test(), true)) == 0 {
		return false, nil
	}
	needed := cold.Scope.After
	t.with, shown, err = least(t.Package.Earlier(t.test(), true), func(tests []string) (bool, error) {
		if len(tests) == 0 {
			return false, nil // as has just been seen
		}
		cold.Scope.After = union(needed, tests)
		again, err := t.carry(ctx, cold)
		return again != nil, err
	})
	return shown, err
}

// needsLeftover reports whether the failure goes away without the goroutines that
// the warm-up left, when this run has left one from the same go statement.
func (t *trial) needsLeftover(ctx context.Context) (bool, error) {
	r := t.failed
	anew := false
	for _, g := range r.Goroutines {
		anew = anew || g.Resident && slices.ContainsFunc(r.Goroutines, func(other wire.Goroutine) bool {
			return !other.Resident && other.Alive && other.Func == g.Func
		})
	}
	if !anew || r.Schedule.Scope.DropsLeftovers {
		return false, nil
	}
	without := r.Schedule
	without.Scope.DropsLeftovers = true
	if again, err := t.carry(ctx, without); err != nil || again != nil {
		return false, err
	}
	_, foundNothing, err := t.explore(ctx, without, max(t.Tries, fewestTries))
	return foundNothing, err
}
