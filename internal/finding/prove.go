package finding

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/finding/proof"
	"github.com/racehunt/racehunt/internal/finding/shrink"
	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"
)

// Prove tries e's case under plain go test, and returns the lines that say what
// came of it. A patch goes beside the finding's other files, or with no folder into those lines.
func (e *Explained) Prove(ctx context.Context, t *runner.Target, folder *runfolder.Folder) (string, error) {
	result := proof.Prove(ctx, t, e.Case)
	e.Summary.Proof, e.Summary.Confirmed = result.Sentence, result.Confirmed
	lines := result.Sentence + "\n"
	if folder == nil {
		return lines + string(result.Patch), nil
	}
	dir := path.Dir(e.Summary.Trace) + "/"
	explanation, err := folder.Read(dir + explanationFile)
	if err == nil {
		err = folder.Write(dir+explanationFile, append(explanation, text.Text(lines)...))
	}
	if err == nil && result.Patch != nil {
		if err = folder.Write(dir+patchFile, result.Patch); err == nil {
			e.Summary.Patch, lines = dir+patchFile, lines+"Patch: "+folder.Path(dir+patchFile)+"\n"
		}
	}
	return lines, err
}

// timerCase matches a select's case that receives from a timer which was made earlier.
var timerCase = regexp.MustCompile(`<-[\w.]*(\.C|(?i:timer|timeout)\w*)$`)

// mostPauses bounds those that are placed in the source, since each takes a few passes over the trace.
const mostPauses = 64

// proofCase returns what a proof needs, or nil for a finding that go test knows nothing of.
func (s *story) proofCase() *proof.Case {
	invented := s.target.Test.Invented || s.calls() != "" // nothing would guard those under plain go test
	if invented || s.target.Scenario != "" || s.kind() == sched.Leak || s.caveat != "" {
		return nil
	}
	c := &proof.Case{Schedule: s.result.Schedule, Symptom: s.symptom(), Stall: time.Duration(s.result.Stall)}
	c.Run, c.Skip = s.patterns()
	c.Bubble = slices.ContainsFunc(slices.Concat(s.run.Stacks...), func(f trace.Frame) bool { return strings.Contains(f.Func, "/synctest.") })
	if !c.Symptom.Hangs {
		c.Elapsed = time.Duration(s.result.Elapsed)
	}
	c.Schedule.Scope.Shuffle = s.shuffleSeed()
	if s.contrast.Passing != nil {
		c.Elapsed = max(c.Elapsed, time.Duration(s.contrast.Passing.Elapsed))
		warm := s.contrast.Passing.Schedule // a run that passes after a warm-up shows that the test can be repeated
		c.Lucky = (s.contrast.Chance || s.needsChoice()) && !warm.Plan.Cold && !warm.Scope.Whole
	}
	pauses := s.pauses()
	if len(pauses) > mostPauses {
		pauses = slices.DeleteFunc(pauses, func(p shrink.Pause) bool { return p.Optional && !p.Decides })
	}
	if len(pauses) > mostPauses {
		c.Obstacle = proof.TooManyPauses(len(pauses)).Error()
		return c
	}
	for _, p := range pauses {
		c.Pauses = append(c.Pauses, proof.Pause{Spots: s.spots(p), From: s.readyAt(p), To: cmp.Or(p.Before, len(s.run.Steps)), Optional: p.Optional, Decides: p.Decides})
	}
	for _, n := range s.contrast.Cases {
		if step := s.run.Step(n); step != nil && s.run.Direct(step) {
			at := s.run.Top(step)
			c.Choices = append(c.Choices, proof.Choice{Select: s.line(at), Case: s.source.CaseLine(at, step.Case), Timer: timerCase.MatchString(step.Outcome) && s.visitsOnce(step)})
		}
	}
	// The detector misses a race whose accesses Go happens to order. Its own order is known not to.
	if len(s.run.Race) == 2 && len(c.Pauses) == 0 {
		c.Pauses = []proof.Pause{{Spots: s.beforeLaterAccess(), From: s.run.Failed, To: s.run.Failed}}
	}
	return c
}

// needsChoice reports whether the failure needs a value of harness.Choose, which is random under go test.
func (s *story) needsChoice() bool {
	return slices.ContainsFunc(append([]int{s.contrast.Pivot}, s.contrast.Inputs...), func(n int) bool {
		return s.run.Step(n) != nil && s.run.Step(n).Op == sched.OpChoose
	})
}

// visitsOnce reports whether the run is at a step's select only once. A sleep there in a loop would add up to a stall.
func (s *story) visitsOnce(step *trace.Step) bool {
	for n := 1; n <= len(s.run.Steps); n++ {
		if other := s.run.Step(n); other != step && other.Goroutine == step.Goroutine && other.Op == step.Op && s.run.Top(other) == s.run.Top(step) {
			return false
		}
	}
	return true
}

// patterns returns the values of -run and -skip that select what the schedule ran, and no more.
func (s *story) patterns() (run, skip string) {
	scope, flags := s.result.Schedule.Scope, s.target.Flags
	tests := slices.Concat(s.with, scope.Only)
	if len(scope.Only) == 0 {
		tests = append(tests, s.target.Test.Name)
	}
	without := scope.Without
	if failing := s.result.Fault.Test; s.ranAlone(failing) { // that reads better than a list of the other subtests
		tests = append(slices.Clone(s.with), failing)
		without = slices.DeleteFunc(slices.Clone(without), func(test string) bool { return !runner.Within(test, failing) })
	}
	var runs, skips []string
	for _, test := range tests {
		pattern := runner.Pattern(test)
		if _, below, ok := strings.Cut(flags.Run, "/"); ok && !strings.Contains(test, "/") {
			pattern += "/" + below
		}
		if test != "" && test != judge.NoTest && !slices.Contains(runs, pattern) {
			runs = append(runs, pattern)
		}
	}
	for _, test := range without {
		skips = append(skips, runner.Pattern(test))
	}
	if flags.Skip != "" {
		skips = append(skips, flags.Skip)
	}
	return cmp.Or(strings.Join(runs, "|"), "^$"), strings.Join(skips, "|")
}

// ranAlone reports whether name is a subtest, beside which only those above and below it ran.
func (s *story) ranAlone(name string) bool {
	return strings.Contains(name, "/") && !slices.ContainsFunc(s.result.Tests, func(t *sched.Test) bool {
		return !runner.Within(name, t.Name) && !runner.Within(t.Name, name)
	})
}

// steadyWords matches the start of a message, up to what may differ between runs.
var steadyWords = regexp.MustCompile(`^[^\d/(…]{0,60}`)

func (s *story) symptom() (symptom proof.Symptom) {
	add := func(at trace.Frame) {
		if at.File != "" {
			symptom.Places = append(symptom.Places, fmt.Sprint(path.Base(at.File), ":", at.Line))
		}
	}
	switch s.kind() {
	case sched.Race:
		symptom.Texts = []string{"WARNING: DATA RACE"}
		for _, access := range s.run.Race {
			add(s.run.Stacks[access.Reported].Top())
		}
	case sched.Deadlock:
		symptom.Hangs = true
		for i, w := range s.waits {
			if i == 0 || w.circular {
				add(w.at)
			}
		}
	case sched.Livelock:
		symptom.Hangs = true
	case sched.Invariant:
		symptom.Texts = []string{s.result.Fault.Rule + ":"}
	default:
		if !bareFailure.MatchString(s.result.Fault.Message) {
			symptom.Texts = []string{strings.TrimSpace(steadyWords.FindString(s.message()))}
		}
		if at := s.failedAt(); s.kind() == sched.Panic || s.isPrinted(at) {
			add(at)
		}
	}
	// It is late if the test's own goroutine takes no step from then on.
	root := slices.IndexFunc(s.result.Tests, func(t *sched.Test) bool { return t.Name == s.target.Test.Name })
	symptom.Late = s.run.Failed > 0 && root >= 0 && len(stepsOf(s.run, int(s.result.Tests[root].Task), s.run.Failed, 1)) == 0
	return symptom
}

// pauses adds to those of the experiments the goroutines whose timers ran over.
func (s *story) pauses() []shrink.Pause {
	var late []shrink.Pause
	for i := range s.run.Steps {
		if step := &s.run.Steps[i]; step.Op == sched.OpClock && step.Chosen && !step.Early && len(step.Wakes) > 0 {
			p := shrink.Pause{Goroutine: step.Wakes[0], Waking: true, Before: step.N}
			if before := stepsOf(s.run, p.Goroutine, step.N, -1); len(before) > 0 {
				p.After = before[0].N
			}
			late = append(late, p)
		}
	}
	// The trace of a very long run ends before the run does, and only the trace has lines.
	return slices.DeleteFunc(append(late, s.contrast.Pauses...), func(p shrink.Pause) bool { return max(p.After, p.Before) > len(s.run.Steps) })
}

// readyAt returns the first step that a pause keeps its goroutine from taking.
func (s *story) readyAt(p shrink.Pause) int {
	if p.Waking || p.After == 0 {
		for n := cmp.Or(p.Before, len(s.run.Steps)); n > p.After; n-- {
			if slices.Contains(s.run.Step(n).Wakes, p.Goroutine) {
				return n + 1
			}
		}
	}
	return p.After + 1
}
