// Package finding turns a finding into what the user gets: a shrunk schedule,
// its replay file, and the reason that it fails.
//
// The replay file is written first, so that an interrupt only leaves it unshrunk. Then the run
// shrinks: a scenario's workload or the other subtests, then the stall, the preemptions and the
// steps. The result is the smallest found that fails in the same way, not a proven minimum.
//
// Next one suspect at a time is undone: a goroutine's wait, a select's case, a harness.Choose, a
// short read, or one line's random numbers. If that makes the test pass, bisection finds the two
// operations whose order decides. They are named only if the failure follows that order in other
// schedules too.
package finding

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/text"

	"github.com/racehunt/racehunt/internal/finding/proof"
	"github.com/racehunt/racehunt/internal/finding/replay"
	"github.com/racehunt/racehunt/internal/finding/shrink"
	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
)

// Only a slow test meets these caps: shrinking and experiments count their own work.
var (
	shrinkTime     = 20 * time.Second
	experimentTime = 10 * time.Second
)

// limit returns a cap for s. A suite can have many findings that need a stall, so those get less.
func (s *story) limit(usual time.Duration) time.Duration {
	if s.result.Stall > 0 {
		return usual / 4
	}
	return usual
}

// experimentLimit returns the cap for s's experiments. A slow test gets enough to bisect, up to six times as long.
func (s *story) experimentLimit() time.Duration {
	const runs = 40
	usual := s.limit(experimentTime)
	return min(max(usual, runs*s.runTime.Round(time.Second/4)), 6*usual)
}

// An Explained finding is ready to be shown.
type Explained struct {
	Summary summary.Finding
	Text    string // for the terminal
	// Case is for Prove. It is nil if plain go test could not show the finding.
	Case *proof.Case `json:",omitempty"`
}

// allFiles is about how many times longer a finding's files take to write than its replay alone.
const allFiles = 4

// Explain shrinks and explains f, and writes its files into the folder, if there is one. With
// save, the replay also goes into the package's testdata. Once ctx has ended it
// runs nothing more, and writes what it has.
func Explain(ctx context.Context, t *runner.Target, f *judge.Finding, folder *runfolder.Folder, save bool) (*Explained, error) {
	return NewStudy(ctx, t, f, folder).Write(folder, save)
}

// A Study is a finding that has been shrunk and explained, but not written.
type Study struct{ story *story }

// NewStudy is the first half of Explain. It writes only the replay file, if there is a folder.
func NewStudy(ctx context.Context, t *runner.Target, f *judge.Finding, folder *runfolder.Folder) *Study {
	first := f.First
	if first == nil {
		first = &runner.Result{Schedule: f.Schedule, Output: f.Output}
		first.Fault, first.Choices = &f.Fault, f.Schedule.Plan.Choices
	}
	s := newStory(t, first)
	started := time.Now()
	if folder != nil && f.Unreplayable == "" && ctx.Err() == nil { // whatever happens from here on, the failure can be had again
		name := findingDir(t, first.Fault) + replayFile
		_ = folder.Write(name, replay.New(t, first, s.message(), s.run).Bytes()) // Write will meet the same trouble
	}
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-allFiles*time.Since(started)))
		defer cancel()
	}
	switch {
	case f.Unreplayable != "":
		s.caveat = "it failed under Go's own scheduler (" + f.Unreplayable + "), so there is no schedule to replay"
	case f.Schedule.Plan.Subprocesses:
		s.notes = append(s.notes, "It starts a subprocess on its way to failing, so it ran only once, and was not shrunk.")
	case f.Flaky:
		s.unrepeated(ctx)
	default:
		s = s.shrunk(ctx)
	}
	s.found, s.with = f, f.With
	s.notes = append(s.notes, f.Remarks...)
	if f.Unreplayable == "" {
		s.closing = slices.Insert(s.closing, 0, "Found in schedule "+text.Count(f.Number)+s.shrinkage(first)+".")
	}
	return &Study{s}
}

// Conflict quotes the lines that make the finding's cause, if that is known.
func (study *Study) Conflict() []string { return study.story.causeLines() }

// Write is the second half of Explain. After an error it can be called again.
func (study *Study) Write(folder *runfolder.Folder, save bool) (*Explained, error) {
	s := *study.story
	s.closing = slices.Clone(s.closing)
	explained, err := s.write(folder, s.found.Unreplayable == "", save, "")
	if err != nil {
		return nil, err
	}
	explained.Summary.RepoFile = repoFile(s.target, explained.Summary.File)
	return explained, nil
}

// Replay returns that of the shrunk schedule, or nil if it may not be run again.
func (study *Study) Replay() *replay.File {
	s := study.story
	if !canRerun(s.found) {
		return nil
	}
	return replay.New(s.target, s.result, s.message(), s.run)
}

func canRerun(f *judge.Finding) bool {
	return f.First != nil && f.Unreplayable == "" && !f.Schedule.Plan.Subprocesses
}

// ReplayOf returns the replay of f as it was first seen, or nil if it may not be run again.
func ReplayOf(t *runner.Target, f *judge.Finding) *replay.File {
	if !canRerun(f) {
		return nil
	}
	s := newStory(t, f.First)
	return replay.New(t, f.First, s.message(), s.run)
}

// Summarize returns what the summary says of f before it is explained.
func Summarize(t *runner.Target, f *judge.Finding) summary.Finding {
	s := summary.Finding{Test: t.Name(), Package: t.PackageName(), Kind: string(f.Fault.Kind), Rule: f.Fault.Rule, Spec: f.Fault.Spec,
		Message: text.Uncoloured(f.Fault.Message), Schedule: f.Number, Repeats: f.Repeats, Signature: f.Fault.Signature(), StallNS: int64(f.Stall), With: f.With}
	if strings.Contains(f.Fault.Test, "/") && t.Scenario == "" {
		s.Subtest = f.Fault.Test
	}
	if f.Stall > 0 {
		s.Needs = append(s.Needs, string(judge.Stall))
	}
	if len(f.With) > 0 {
		s.Needs = append(s.Needs, string(judge.Others))
	}
	for _, need := range f.Needs {
		s.Needs = append(s.Needs, string(need))
	}
	return s
}

// Replayed explains a failing run, with whole stacks, of the replay file at
// path. It writes the finding's files if there is a folder.
func Replayed(ctx context.Context, t *runner.Target, failed *runner.Result, folder *runfolder.Folder, path string) (*Explained, error) {
	s := newStory(t, failed)
	s.found = judge.NewFinding(failed)
	if scope := failed.Schedule.Scope; scope.Whole || len(scope.Only) > 1 {
		s.found.With = slices.DeleteFunc(slices.Clone(scope.Only), func(test string) bool { return test == t.Test.Name || test == judge.NoTest })
	}
	s.with = s.found.With
	s.experiment(ctx)
	return s.write(folder, true, false, path)
}

// shrunk returns the story of the smallest schedule that fails as s's does in a new process.
func (s *story) shrunk(ctx context.Context) *story {
	t, first := s.target, s.result
	limited, cancel := context.WithTimeout(ctx, s.limit(shrinkTime))
	smallest, sturdy := shrink.Smallest(limited, t.Test, first)
	late := limited.Err() != nil
	cancel()

	lab := &runner.Runner{Test: t.Test}
	defer lab.Close()
	cold := *first // which is how the judge may have confirmed it
	if !first.Schedule.Plan.Cold && t.Scenario == "" {
		cold.Schedule = first.Schedule.WithoutWarmUp()
	}
	for _, candidate := range append(slices.Compact([]*runner.Result{smallest, sturdy, first}), first, &cold) {
		schedule := candidate.Schedule
		schedule.Plan.Journal = first.Crashed
		started := time.Now()
		result, err := lab.Fresh(ctx, schedule, runner.Stacks)
		if err != nil && (ctx.Err() != nil || candidate == first) {
			s.notes = append(s.notes, "It was not shrunk, nor its cause sought: "+cmp.Or(interruption(ctx), err.Error())+".")
			return s
		}
		if err == nil && result.Fault.Same(first.Fault) {
			lab.Close()
			s = newStory(t, result)
			s.runTime = time.Since(started)
			s.experiment(ctx)
			if late {
				s.notes = append(s.notes, fmt.Sprintf("Shrinking stopped after %v, so a smaller schedule may fail too.", s.limit(shrinkTime)))
			}
			return s
		}
	}
	s.unrepeated(ctx)
	return s
}

// Needless is a cause with which to cancel Explain: why the finding is not worth the work.
type Needless string

func (n Needless) Error() string { return string(n) }

func interruption(ctx context.Context) string {
	if reason, ok := errors.AsType[Needless](context.Cause(ctx)); ok {
		return string(reason)
	}
	switch ctx.Err() {
	case nil:
		return ""
	case context.DeadlineExceeded:
		return "the run's time was up"
	}
	return "the run was interrupted"
}

// shrinkage says what became of the schedule that was found.
func (s *story) shrinkage(first *runner.Result) string {
	if len(s.run.Steps) == 0 {
		return ""
	}
	size := func(r *runner.Result) string {
		if s.calls() != "" { // most steps are those of the serial orders
			return text.Counted(r.Preemptions, "preemption")
		}
		return text.Counted(r.Preemptions, "preemption") + " in " + text.Counted(r.Steps, "step")
	}
	words := ", with " + size(first)
	if size(first) != size(s.result) {
		words += "; shrunk to " + size(s.result)
	}
	if params := s.result.Schedule.Params; len(params) > 0 {
		words += fmt.Sprintf(" (%s, %s, batches of %d)", text.Counted(sched.Find(params, probe.Calls), "call"),
			text.Counted(sched.Find(params, probe.Subagents), "subagent"), sched.Find(params, probe.Batch))
	}
	return words
}
