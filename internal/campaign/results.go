package campaign

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/text"

	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/report"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// close prints j's result, and its package's once that is complete.
func (r *run) close(j *job) {
	j.closed = true
	r.publish(j)
	r.mu.Lock()
	defer r.mu.Unlock()
	result := j.published.test
	j.published.printed = true
	if j.target.Scenario != "" {
		alone := summary.Summary{Findings: j.published.findings}
		if result.Verdict == summary.Fail && alone.Surprise(result) || j.trouble != "" && !j.cutShort {
			r.progress.Print(r.Stdout, report.TestResult(result, j.explanations(), false)+"\n")
		}
		return
	}
	var words string
	shown := !j.search.Unmatched && !j.cutShort
	if r.Flags.Verbose && result.Verdict != summary.Fail && shown {
		words = text.Indent(withoutVerdict(j.search.Output, result.Name), "")
	}
	if shown {
		words += report.TestResult(result, j.explanations(), r.Flags.Verbose)
	}
	siblings := slices.DeleteFunc(slices.Clone(r.jobs), func(other *job) bool { return other.target.PackageName() != result.Package })
	if !slices.ContainsFunc(siblings, func(other *job) bool { return !other.published.printed }) {
		words += report.PackageResult(result.Package, results(siblings))
	}
	r.progress.Print(r.Stdout, words)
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
		if !j.published.unmatched {
			tests = append(tests, j.published.test)
		}
	}
	return tests
}

// conclude writes the run's files and its closing words. A run that was stopped
// by an error can be resumed.
func (r *run) conclude(stopped error) *summary.Summary {
	if r.trouble(stopped); r.folder != nil {
		r.folder.Spend()
		// Should what follows fail or be killed, this is where -resume begins.
		r.trouble(r.checkpoint())
	}
	for _, j := range r.jobs {
		if j.closed {
			continue
		}
		if stopped != nil && len(r.jobs) > 1 {
			j.trouble = "the run ended early"
			if errors.Is(stopped, errInterrupted) {
				j.trouble = stopped.Error()
			}
		}
		j.cutShort = j.trouble != "" && len(j.search.Findings) == 0
		r.close(j)
	}
	if r.log != nil {
		for _, j := range r.jobs {
			r.trouble(r.release(j))
		}
		r.trouble(r.log.Close())
	}
	s, dir := r.summarize("", r.unfinished), ""
	if r.folder != nil {
		if dir = r.folder.Dir; r.trouble(r.write(s)) {
			s = r.summarize("", true)
			if r.write(s) != nil { // the page is large, and the summary may fit without it
				_ = r.folder.WriteJSON(runfolder.SummaryFile, s) // else the checkpoint's stands
			}
		}
		if !s.Unfinished {
			r.dropCheckpoint()
		}
	}
	fmt.Fprint(r.Stdout, report.Conclusion(s, dir))
	if s.Unfinished && dir != "" {
		fmt.Fprintf(r.Stderr, "racehunt: to go on, run the same command with -resume -out %s\n", text.Line(dir))
	}
	return s
}

func (r *run) write(s *summary.Summary) error {
	if r.Search.Shards > 0 {
		orders := runfolder.Orders{}
		for _, j := range r.jobs {
			pkg := j.target.PackageName()
			if orders[pkg] == nil {
				orders[pkg] = map[string][]uint64{}
			}
			orders[pkg][j.target.Name()] = slices.Sorted(maps.Keys(j.search.Coverage.Orders))
		}
		if err := r.folder.WriteJSON(runfolder.OrdersFile, orders); err != nil {
			return err
		}
	}
	return report.WriteFiles(r.folder, s)
}

// trouble keeps err as a reason why the run is unfinished, and reports whether there was one.
func (r *run) trouble(err error) bool {
	if err != nil && !slices.Contains(r.problems, err.Error()) {
		r.problems, r.unfinished = append(r.problems, err.Error()), true
	}
	return err != nil
}

// summarize reads only what the jobs have published. The reason is for a run
// that is still going.
func (r *run) summarize(reason string, unfinished bool) *summary.Summary {
	s := &summary.Summary{Version: summary.Version, Seed: r.Search.Seed, Race: true, Native: r.Flags.Native,
		Tests: []summary.Test{}, Findings: []summary.Finding{}, Reason: cmp.Or(reason, strings.Join(r.problems, "; ")),
		Seconds: time.Since(r.start).Seconds(), Command: r.Command,
		Identity: r.identity, Shard: r.shard(), Unfinished: unfinished}
	var totals wire.Totals
	for _, j := range r.jobs {
		p := j.published
		if s.Findings = append(s.Findings, p.findings...); p.unmatched {
			continue
		}
		if reason != "" && !p.closed && p.test.Verdict == summary.Pass {
			p.test.Verdict, p.test.Reason = summary.Incomplete, reason
		}
		s.Tests = append(s.Tests, p.test)
		totals.Add(p.totals)
	}
	s.Digest, s.Schedules, s.Steps = fmt.Sprintf("%016x", totals.Digest), totals.Schedules, totals.Steps
	s.Iters, s.Windows, s.Transients = totals.Iters, totals.Windows, totals.Transients
	if r.log != nil {
		s.Misses = r.log.Misses()
	}
	if len(s.Tests) == 0 && s.Reason == "" {
		if s.Reason = "there are no tests to run"; r.Flags.Run != "" {
			s.Reason = fmt.Sprintf("no test matches -run %q", r.Flags.Run)
		}
	}
	s.Conclude()
	return s
}
