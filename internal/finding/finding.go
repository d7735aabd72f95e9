// Package finding turns a finding into what the user gets: a shrunk schedule,
// its replay file, and the reason that it fails.
package finding

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/text"

	"github.com/racehunt/racehunt/internal/finding/shrink"
	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search"
)

// Only a slow test meets these caps: shrinking and experiments count their own work.
const (
	shrinkTime     = 20 * time.Second
	experimentTime = 10 * time.Second
)

// An Explained finding is ready to be shown.
type Explained struct {
	Summary summary.Finding
	Text    string // for the terminal
}

// Explain shrinks and explains f, and writes its files into the folder. With
// save, the replay also goes into the package's testdata. Once ctx has ended it
// runs nothing more, and writes what it has.
func Explain(ctx context.Context, t *runner.Target, f *search.Finding, folder *runfolder.Folder, save bool) (*Explained, error) {
	first := f.First
	if first == nil {
		first = &runner.Result{Schedule: f.Schedule, Fault: &f.Fault, Output: f.Output}
		first.Choices = f.Schedule.Plan.Choices
	}
	var s *story
	switch {
	case f.Unreplayable != "":
		s = newStory(t, first)
		s.caveat = "it failed under Go's own scheduler (" + f.Unreplayable + "), so there is no schedule to replay"
	case f.Flaky:
		s = unrepeated(ctx, t, first)
	default:
		s = repeated(ctx, t, first)
	}
	s.closing = slices.Insert(s.closing, 0, "Found in schedule "+text.Count(f.Number)+s.shrinkage(first)+".")
	e, err := s.publish(folder, f.Unreplayable == "", save, "")
	if err != nil {
		return nil, err
	}
	e.Summary.Schedule, e.Summary.Repeats = f.Number, f.Repeats
	return e, nil
}

// Replayed explains a failing run, with whole stacks, of the replay file at
// path. It writes the finding's files if there is a folder.
func Replayed(ctx context.Context, t *runner.Target, failed *runner.Result, folder *runfolder.Folder, path string) (*Explained, error) {
	s := newStory(t, failed)
	s.experiment(ctx)
	return s.publish(folder, true, false, path)
}

// repeated tells the story of the smallest schedule that fails in a new process.
func repeated(ctx context.Context, t *runner.Target, first *runner.Result) *story {
	limited, cancel := context.WithTimeout(ctx, shrinkTime)
	smallest := shrink.Smallest(limited, t.Test, first)
	late := limited.Err() != nil
	cancel()

	lab := &runner.Runner{Test: t.Test}
	defer lab.Close()
	for _, candidate := range []*runner.Result{smallest, first, first} {
		schedule := candidate.Schedule
		schedule.Plan.Journal = first.Crashed
		result, err := lab.Fresh(ctx, schedule, runner.Stacks)
		if err != nil && (ctx.Err() != nil || candidate == first) {
			s := newStory(t, first)
			s.notes = append(s.notes, "It was not shrunk, nor its cause sought: "+cmp.Or(interruption(ctx), err.Error())+".")
			return s
		}
		if err == nil && result.Fault.Same(first.Fault) {
			lab.Close()
			s := newStory(t, result)
			if s.experiment(ctx); late {
				s.notes = append(s.notes, fmt.Sprintf("Shrinking stopped after %v, so a smaller schedule may fail too.", shrinkTime))
			}
			return s
		}
	}
	return unrepeated(ctx, t, first)
}

func interruption(ctx context.Context) string {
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
