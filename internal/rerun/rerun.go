// Package rerun is racehunt replay: it runs one replay file, and says what became of its failure.
package rerun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/racehunt/racehunt/internal/finding"
	"github.com/racehunt/racehunt/internal/finding/replay"
	"github.com/racehunt/racehunt/internal/finding/shrink"
	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/report"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"
)

// Config describes a replay. All but File comes from the user.
type Config struct {
	File    *replay.File
	Path    string
	Package string // in place of the file's
	Flags   runner.Flags
	Step    int64  // to stop before, under a debugger; 0 for none
	Out     string // empty for no folder
	Prove   bool   // try the failure under plain go test too
	Command string

	Stdout, Stderr io.Writer
}

// Run runs the file and prints what became of it.
func Run(ctx context.Context, cfg Config) (s *summary.Summary, err error) {
	var folder *runfolder.Folder
	if cfg.Out != "" {
		if folder, err = runfolder.Claim(cfg.Out); err != nil {
			return nil, err
		}
		defer func() {
			if err != nil {
				folder.Release()
			}
		}()
	}
	cfg.Flags.Debug = cfg.Step > 0
	builder, err := runner.NewBuilder(cfg.Flags, cfg.Stderr)
	if err != nil {
		return nil, err
	}
	defer builder.Close()
	t, err := cfg.File.Target(ctx, builder, "", cfg.Package)
	if err != nil {
		return nil, err
	}
	if t.Uncontrolled != "" {
		return nil, fmt.Errorf("%s can no longer be controlled: %s", t.Name(), t.Uncontrolled)
	}
	start := time.Now()
	outcome, err := cfg.File.Follow(ctx, t)
	if err == nil {
		err = usable(t, outcome)
	}
	if err == nil && cfg.Step == 0 && outcome.Likeness == replay.Unlike {
		err = searchAround(ctx, t, cfg.File, outcome)
	}
	if err == nil && cfg.Step > 0 {
		err = debug(ctx, t, outcome.Result, cfg.Step, cfg.Stderr)
	}
	if err != nil {
		return nil, err
	}

	test := summary.Test{Package: t.PackageName(), Name: t.Name(), Verdict: summary.Pass, Schedules: 1 + outcome.Searched, Reason: verdict(cfg.File, outcome)}
	s = &summary.Summary{Version: summary.Version, Race: true, Digest: fmt.Sprintf("%016x", outcome.Digest), Schedules: test.Schedules, Steps: outcome.Steps,
		Iters: outcome.Totals.Iters, Windows: outcome.Totals.Windows, Transients: outcome.Totals.Transients,
		Findings: []summary.Finding{}, Command: cfg.Command}
	if outcome.Misfit != "" {
		test.Notes = append(test.Notes, cfg.File.Changed(t)+": "+outcome.Misfit)
	}
	if outcome.Refitted && !outcome.Nearby {
		test.Notes = append(test.Notes, "the file's choices were moved to where their operations now are")
	}
	var explanations []string
	if outcome.Fault != nil {
		explained, err := finding.Replayed(ctx, t, outcome.Result, folder, cfg.Path)
		if err != nil {
			return nil, err
		}
		if err := cfg.prove(ctx, t, explained, folder); err != nil {
			return nil, err
		}
		test.Verdict, s.Findings, explanations = summary.Fail, append(s.Findings, explained.Summary), []string{"\n" + explained.Text}
	}
	test.Seconds = time.Since(start).Seconds()
	s.Tests, s.Seconds = []summary.Test{test}, test.Seconds
	s.Conclude()
	fmt.Fprint(cfg.Stdout, report.TestResult(test, explanations, false))
	if folder == nil {
		return s, nil
	}
	fmt.Fprintf(cfg.Stdout, "racehunt: files are in %s\n", text.Line(folder.Dir))
	return s, report.WriteFiles(folder, s)
}

// usable returns an error if the run says nothing about the failure.
func usable(t *runner.Target, o *replay.Outcome) error {
	switch {
	case o.Fault != nil:
		return nil
	case o.End == sched.Escaped:
		return fmt.Errorf("%s can no longer be controlled: it %s", t.Name(), o.Escape.Text)
	case o.Unmatched:
		return fmt.Errorf("%s has no subtest that matches %.200q: it is gone or renamed", t.Name(), t.Flags.Run)
	case o.Totals.Skipped > 0:
		return errors.New(t.Name() + " skipped itself, so nothing was replayed")
	}
	return nil
}

func verdict(f *replay.File, o *replay.Outcome) string {
	was := fmt.Sprintf("%s: %.300s", f.Failure.Kind, f.Failure.Message)
	switch {
	case o.Likeness == replay.Same && o.Nearby:
		return "it still fails, in another order"
	case o.Likeness == replay.Same:
		return "the failure came back"
	case o.Likeness == replay.Akin:
		return "the test still fails, but its code or its words have changed, so this may be another failure than the recorded one (" + was + ")"
	case o.Fault != nil:
		return "the test failed, but not as recorded (" + was + "); that did not come back in " + text.Counted(o.Searched, "other schedule")
	}
	return "the failure did not come back (" + was + "), nor in " + text.Counted(o.Searched, "other schedule")
}

// Other schedules get aroundTime to show a failure that its own no longer does. A slow
// test or a busy machine gets longer, up to longestAround, so that fewestAround can run.
const (
	aroundTime    = 3 * time.Second
	fewestAround  = 200
	longestAround = 20 * time.Second
)

// searchAround puts another schedule with f's failure into the outcome, shrunk, if it finds one.
func searchAround(ctx context.Context, t *runner.Target, f *replay.File, o *replay.Outcome) error {
	limited, cancel := context.WithTimeout(ctx, longestAround)
	defer cancel()
	enough := time.Now().Add(aroundTime)
	f.SearchAround(limited, t, o, func(tried int) bool { return tried >= fewestAround && time.Now().After(enough) })
	if !o.Nearby {
		return ctx.Err()
	}
	lab := &runner.Runner{Test: t.Test}
	defer lab.Close()
	smallest, _ := shrink.Smallest(limited, t.Test, o.Result)
	result, err := lab.Fresh(ctx, smallest.Schedule, runner.Stacks)
	if err == nil && result.Fault.Same(o.Fault) {
		o.Result = result
	}
	return err
}

// prove adds a proof to a replayed finding, if one was asked for.
func (cfg Config) prove(ctx context.Context, t *runner.Target, e *finding.Explained, folder *runfolder.Folder) (err error) {
	if !cfg.Prove {
		return nil
	}
	lines := "There is nothing to prove: go test does not look for leaks, or run scenarios or invented calls.\n"
	if e.Case != nil {
		lines, err = e.Prove(ctx, t, folder)
	}
	e.Text += lines
	return err
}
