package judge

import (
	"context"
	"fmt"
	"slices"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A trial is the experiments on one failure.
type trial struct {
	Judge
	Case
	failed *runner.Result // the plainest run that is known to have it

	over         bool // no more experiments are to be made
	inFirstRun   bool // a process in which the test has not run before can have it
	flaky        bool
	unreplayable string
	with         []string
	needs        []Need
	remarks      []string
	others       []*runner.Result // the other failures that experiments have shown

	evidence Evidence
	why      string
	steps    int64
}

// run makes the experiments in turn. Each may close the failure, or say what it needs.
func (t *trial) run(ctx context.Context) error {
	if t.Native {
		return t.repeatNatively(ctx)
	}
	if t.Schedule.Plan.Subprocesses { // what a subprocess does is real, so it happens once
		return nil
	}
	for _, experiment := range []func(context.Context) error{
		t.letRunLonger, t.repeat, t.showInFirstRun, t.runUnhurried, t.runAfterEarlierTests,
		t.dropEarlierTests, t.dropOtherTests, t.dropStall, t.dropFlags, t.dropBoot, t.compareWithGo,
	} {
		if err := experiment(ctx); err != nil || t.over {
			return err
		}
	}
	return nil
}

// close ends the trial with no finding. Every way from a failure to a pass leads through here.
func (t *trial) close(evidence Evidence, why string) {
	t.over, t.evidence, t.why = true, evidence, why
}

// ruling returns an entry as the trial leaves it.
func (t *trial) ruling(e Entry) Entry {
	f := NewFinding(t.failed)
	f.Number, f.Repeats = e.Number, e.Repeats
	f.With, f.Needs, f.Remarks = union(t.with, f.With), t.needs, t.remarks
	f.Flaky, f.Unreplayable = t.flaky, t.unreplayable
	e.Finding, e.Case.History = *f, nil
	e.Evidence, e.Why, e.Steps = t.evidence, t.why, t.steps
	if t.evidence != "" {
		e.Status = Closed
	} else if t.why == "" {
		e.Status = Found
	}
	if e.Status == Closed && !e.IsAdvice() {
		e.First, e.Output, e.Schedule.Plan.Choices = nil, "", nil
	}
	return e
}

func union(a, b []string) []string {
	all := slices.Clone(a)
	for _, item := range b {
		if !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}

// fresh makes an experiment. It keeps any race that this shows, and the test's other failures.
// Another test's are left to its own search, which knows how that has to be run.
func (t *trial) fresh(ctx context.Context, s runner.Schedule, detail runner.Detail) (*runner.Result, error) {
	result, err := t.Judge.fresh(ctx, s, detail)
	if err != nil {
		return nil, err
	}
	for _, fault := range result.Faults {
		known := func(r *runner.Result) bool { return r.Fault.Same(fault) }
		ours := fault.Kind == sched.Race || fault.Test == t.Fault.Test
		if ours && !fault.Same(t.Fault) && !slices.ContainsFunc(t.others, known) {
			t.others = append(t.others, result.About(fault))
		}
	}
	return result, nil
}

// again runs a schedule in a new process, and returns its result if that has the trial's fault.
func (t *trial) again(ctx context.Context, s runner.Schedule, detail runner.Detail) (*runner.Result, error) {
	s.Plan.Journal = t.Crashed
	result, err := t.fresh(ctx, s, detail)
	if err != nil {
		return nil, err
	}
	return result.Seek(t.failed.Fault.Same), nil
}

const (
	// confirmations is how often a failure gets to repeat before it counts as flaky.
	confirmations = 3
	// manyChoices make each experiment slow, and the replay file large.
	manyChoices = 1000
)

// repeat runs the schedule in a new process.
func (t *trial) repeat(ctx context.Context) error {
	seen := t.failed
	t.inFirstRun = seen.Schedule.Plan.Cold || t.Repeatable || t.Invented && seen.Fault.Kind == sched.Race
	// Most failures come back at once with no warm-up, which answers the next question too.
	if !t.inFirstRun && len(seen.Records) > 0 && len(seen.Choices) <= manyChoices {
		cold, err := t.again(ctx, seen.Schedule.WithoutWarmUp(), runner.Verdict)
		if err != nil || cold != nil {
			t.inFirstRun = true
			return err
		}
	}
	repeated, err := t.repeated(ctx)
	if err == nil && repeated == nil && !t.inFirstRun {
		// A finalizer may since have ended what the warm-up left, and a new warm-up brings that back.
		repeated, err = t.carry(ctx, seen.Schedule.WithoutWarmUp())
		t.inFirstRun = repeated != nil
	}
	if err != nil {
		return err
	}
	if repeated == nil {
		return t.relive(ctx)
	}
	t.failed = repeated
	return nil
}

// repeated returns a run of the failing schedule that fails alike, or nil.
func (t *trial) repeated(ctx context.Context) (*runner.Result, error) {
	seen := t.failed
	schedule := seen.Schedule
	if seen.Fault.Kind == sched.Assert && len(seen.Choices) > manyChoices {
		schedule = schedule.With(seen.Choices[:choicesUntilFailure(seen)])
	}
	schedule.Plan.Journal = seen.Crashed
	// A crash has no place, and the detector does not always recall a race's.
	placeless := seen.Crashed || seen.Fault.Kind == sched.Race
	for range confirmations {
		result, err := t.fresh(ctx, schedule, runner.Steps)
		if err != nil {
			return nil, err
		}
		if same := result.Seek(seen.Fault.Same); same != nil {
			return same, nil
		}
		if placeless && result.Fault != nil && result.Fault.Kind == seen.Fault.Kind {
			return result, nil
		}
	}
	return t.jittered(ctx, schedule)
}

// choicesUntilFailure counts the choices that r had made when it failed. The rest cannot matter.
func choicesUntilFailure(r *runner.Result) (made int) {
	for _, step := range r.Records {
		if step.Op == sched.MarkFail {
			return made
		}
		if step.Flags&sched.Departed != 0 {
			made++
		}
	}
	return len(r.Choices)
}

const needsEarlierRuns = "it came only after several earlier runs in the same process"

// relive is for a failure that a new process does not show. It repeats all that the old one ran.
func (t *trial) relive(ctx context.Context) (err error) {
	if !t.inFirstRun {
		// That can take seconds, so it is done once for each fault.
		relived := slices.ContainsFunc(t.Ledger.Of(t.Search, Closed), func(e *Entry) bool {
			return e.Why == needsEarlierRuns && e.Fault.Same(t.Fault)
		})
		if !relived {
			if relived, err = t.Lab.Relive(ctx, t.History, t.Fault); err != nil {
				return err
			}
		}
		if relived {
			t.close(Unrepeatable, needsEarlierRuns)
			return nil
		}
	}
	if t.Crashed && t.Output == "" {
		return fmt.Errorf("%s, and did not when the schedule ran again: was it killed from outside?", t.Fault.Message)
	}
	t.over, t.flaky = true, true
	return nil
}

// NativeFlag is why a finding of a native search cannot be replayed.
const NativeFlag = "-native was given"

// repeatNatively is the whole trial of a failure under Go's own scheduler. Nothing makes
// such a run repeat, so only one that every second run has, and no first, is closed.
func (t *trial) repeatNatively(ctx context.Context) error {
	t.unreplayable = NativeFlag
	if t.Repeatable || t.Schedule.Plan.Cold || len(t.History) == 0 || t.Fault.Kind == sched.Race {
		return nil
	}
	for range confirmations {
		first, err := t.Lab.Fresh(ctx, t.Schedule, runner.Verdict)
		if err != nil || !first.Passed() {
			return err
		}
		second, err := t.Lab.Run(ctx, t.Schedule, runner.Verdict)
		if err != nil || second.Passed() {
			return err
		}
	}
	t.close(Unrepeatable, needsEarlierRun)
	return nil
}

// test returns the top-level test that failed, or "".
func (t *trial) test() string { return wire.TopLevel(t.failed.Fault.Test) }
