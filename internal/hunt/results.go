package hunt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/page"
	"github.com/racehunt/racehunt/internal/plain"
	"github.com/racehunt/racehunt/internal/report"
	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/summary"
	"github.com/racehunt/racehunt/internal/wire"
)

// close prints j's result, and its package's once that is complete.
func (r *run) close(j *job) {
	r.mu.Lock()
	defer r.mu.Unlock()
	j.closed, j.share = true, 1
	result := j.result()
	if j.target.Scenario != "" {
		if j.expect != summary.Fail && (result.Verdict == summary.Fail || j.trouble != "") {
			r.progress.Print(r.Stdout, report.TestResult(result, j.explanations(), false)+"\n")
		}
		return
	}
	var text string
	if r.Flags.Verbose && result.Verdict != summary.Fail && !j.search.Unmatched {
		text = plain.Indent(withoutVerdict(j.search.Output, result.Name), "")
	}
	if !j.search.Unmatched {
		text += report.TestResult(result, j.explanations(), r.Flags.Verbose)
	}
	siblings := slices.DeleteFunc(slices.Clone(r.jobs), func(other *job) bool { return other.target.PackageName() != result.Package })
	if !slices.ContainsFunc(siblings, func(other *job) bool { return !other.closed }) {
		text += report.PackageResult(result.Package, results(siblings))
	}
	r.progress.Print(r.Stdout, text)
}

// withoutVerdict drops the line in which one schedule's output judges the whole test.
func withoutVerdict(output, test string) string {
	return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(output)), func(line string) bool {
		return strings.HasPrefix(line, "--- ") && strings.Contains(line, ": "+test+" (")
	}), "")
}

func results(jobs []*job) []summary.Test {
	tests := []summary.Test{}
	for _, j := range jobs {
		if !j.search.Unmatched {
			tests = append(tests, j.result())
		}
	}
	return tests
}

// conclude writes the run's files and its closing words.
func (r *run) conclude() *summary.Summary {
	interrupted := slices.Contains(r.problems, "interrupted")
	for _, j := range r.jobs {
		if !j.closed {
			if interrupted && len(r.jobs) > 1 {
				j.trouble = "interrupted"
				j.closed = len(j.search.Findings) == 0 // not worth a line each
			}
			if !j.closed {
				r.close(j)
			}
		}
	}
	if r.log != nil {
		r.trouble(r.log.Close())
	}
	s := r.summarize()
	dir := ""
	if r.folder != nil {
		dir = r.folder.Dir
		if r.trouble(r.write(s)) {
			s = r.summarize()
		}
	}
	switch {
	case r.Matrix:
		fmt.Fprint(r.Stdout, report.Matrix(s, dir))
	case len(r.Variants) > 0:
		fmt.Fprint(r.Stdout, report.Scenario(s, dir))
	case len(s.Tests) > 0:
		fmt.Fprint(r.Stdout, report.Closing(s, dir))
	}
	if s.Reason != "" {
		fmt.Fprintln(r.Stderr, "racehunt:", plain.Line(s.Reason))
	}
	return s
}

func (r *run) write(s *summary.Summary) error {
	return cmp.Or(r.folder.WriteJSON(runfolder.SummaryFile, s), page.Write(r.folder, s))
}

// trouble keeps err as a reason why the run is incomplete, and reports whether there was one.
func (r *run) trouble(err error) bool {
	if err != nil && !slices.Contains(r.problems, err.Error()) {
		r.problems = append(r.problems, err.Error())
	}
	return err != nil
}

func (r *run) summarize() *summary.Summary {
	s := &summary.Summary{Version: summary.Version, Seed: r.Search.Seed, Race: true, Native: r.Flags.Native,
		Tests: results(r.jobs), Findings: []summary.Finding{}, Reason: strings.Join(r.problems, "; "),
		Seconds: time.Since(r.start).Seconds(), Command: r.Command}
	var totals wire.Totals
	for _, j := range r.jobs {
		if !j.search.Unmatched {
			totals.Add(j.search.Totals)
		}
		for i, f := range j.search.Findings {
			finding := explainedOr(j, i)
			finding.Repeats = f.Repeats
			s.Findings = append(s.Findings, finding)
		}
	}
	s.Digest, s.Schedules, s.Steps = fmt.Sprintf("%016x", totals.Digest), totals.Schedules, totals.Steps
	s.Iters, s.Windows, s.Transients = totals.Iters, totals.Windows, totals.Transients
	if r.log != nil {
		s.Misses = &r.log.Misses
	}
	if len(s.Tests) == 0 && s.Reason == "" {
		if s.Reason = "there are no tests to run"; r.Flags.Run != "" {
			s.Reason = fmt.Sprintf("no test matches -run %q", r.Flags.Run)
		}
	}
	s.Conclude()
	return s
}

// explainedOr returns a job's ith finding, even if its files could not be written.
func explainedOr(j *job, i int) summary.Finding {
	if i < len(j.explained) {
		return j.explained[i].Summary
	}
	f := j.search.Findings[i]
	return summary.Finding{Test: j.target.Name(), Package: j.target.PackageName(), Kind: string(f.Fault.Kind),
		Rule: f.Fault.Rule, Message: f.Fault.Message, Schedule: f.Number, Signature: f.Fault.Signature(),
		Caveat: "its replay file could not be written"}
}
