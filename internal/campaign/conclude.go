package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/report"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/verdict"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// conclude writes the run's files and its closing words. A run that was stopped
// by an error can be resumed.
func (r *run) conclude(ctx context.Context, stopped error) *summary.Summary {
	r.trouble(stopped)
	for _, j := range r.jobs() {
		j.search.Close()
		j.search.EnterUntaken()
	}
	r.trouble(r.explainLeftovers(ctx, stopped))
	if r.folder != nil && r.began {
		r.folder.Spend()
		// Should what follows fail or be killed, this is where -resume begins.
		r.trouble(r.checkpoint())
	}
	r.closeGroups(ctx, stopped)
	r.printProofs()
	if stopped == nil && r.Prove > ProveNone {
		r.trouble(r.prove(ctx))
		if ctx.Err() != nil { // -resume does the proofs that are left
			r.trouble(errInterrupted)
		}
	}
	if r.log != nil {
		for _, j := range r.jobs() {
			r.trouble(r.release(j))
		}
		r.trouble(r.log.Close())
	}
	if r.UpdateBaseline && !r.unfinished {
		r.trouble(r.updateBaseline(r.summarize("", false)))
	}
	retry := slices.ContainsFunc(r.jobs(), func(j *job) bool { return j.retry }) || slices.ContainsFunc(r.groups, r.awaitsJudge)
	s, dir := r.summarize("", r.unfinished || retry), ""
	if r.folder != nil {
		dir = r.folder.Dir
		if r.trouble(r.write(s)) {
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

// explainLeftovers writes the files of the failures that there was no time for.
func (r *run) explainLeftovers(ctx context.Context, stopped error) (err error) {
	limited, cancel := context.WithCancel(ctx)
	defer cancel()
	if stopped != nil {
		cancel()
	}
	for _, g := range r.groups {
		if !g.finished {
			err = cmp.Or(err, r.explain(limited, g, ""), r.keepOpen(ctx, g))
		}
	}
	return err
}

// awaitsJudge reports whether a group has a failure that -resume could judge.
func (r *run) awaitsJudge(g *group) bool {
	return slices.ContainsFunc(r.report(g).Open, func(f verdict.Failure) bool { return f.Entry.AwaitsTrial() })
}

func (r *run) write(s *summary.Summary) error {
	if r.Search.Shards > 0 {
		orders := runfolder.Orders{}
		for _, j := range r.jobs() {
			if j.search.Role != search.OwnTest {
				continue
			}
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

// closeGroups prints the results of those that were still open when the run ended.
func (r *run) closeGroups(ctx context.Context, stopped error) {
	if errors.Is(stopped, errInterrupted) {
		r.stoppedBy = stopped.Error()
	} else if stopped != nil {
		r.stoppedBy = "the run ended early"
	} else if r.failedFast.Load() {
		r.stoppedBy = "-failfast ended the run"
	}
	alone := len(r.jobs()) == 1
	for _, g := range r.groups {
		for _, j := range g.jobs {
			if j.closed {
				continue
			}
			if !alone && j.search.Role == search.OwnTest {
				j.trouble = r.stoppedBy
			}
			r.closeJob(j)
		}
		g.waiting = nil
		r.trouble(r.finishIfIdle(ctx, g))
	}
}

// summarize reads only the ledgers and the jobs' snapshots. The reason is for a run that is still going.
func (r *run) summarize(reason string, unfinished bool) *summary.Summary {
	s := &summary.Summary{Version: summary.Version, Seed: r.Search.Seed, Race: true, Native: r.Flags.Native, Plain: r.Plain,
		Tests: []summary.Test{}, Findings: []summary.Finding{}, Seconds: time.Since(r.start).Seconds(), Command: r.Command,
		Identity: r.identity, Shard: r.shard(), Unfinished: unfinished}
	var totals wire.Totals
	problems := slices.Clone(r.problems)
	s.Packages = slices.Clone(r.typeless)
	for _, g := range r.groups {
		result := r.resultOf(g, reason)
		s.Tests, s.Accepted = append(s.Tests, result.Tests...), append(s.Accepted, result.Accepted...)
		for _, found := range result.Findings {
			s.Findings = append(s.Findings, found.Finding)
		}
		for _, open := range result.Open {
			s.Open = append(s.Open, open.Finding)
		}
		if g.pkg != nil || g.Unaffected || len(result.Tests) > 0 {
			s.Packages = append(s.Packages, result.Package)
		}
		if result.Trouble != "" {
			problems = append(problems, result.Package.Name+" as a whole was not checked: "+result.Trouble)
		}
		totals.Add(result.Totals)
	}
	s.Findings = summary.Fold(s.Findings)
	slices.Sort(s.Accepted)
	s.Accepted, s.Reason = slices.Compact(s.Accepted), cmp.Or(reason, strings.Join(problems, "; "))
	s.Digest, s.Steps = fmt.Sprintf("%016x", totals.Digest), totals.Steps
	s.Unraced = totals.Blind
	s.Iters, s.Windows, s.Transients = totals.Iters, totals.Windows, totals.Transients
	for _, t := range s.Tests {
		s.Schedules += t.Schedules
	}
	if r.log != nil {
		s.Misses = r.log.Misses()
	}
	leftToPlainRun := slices.ContainsFunc(r.groups, func(g *group) bool { return g.Target.Uncontrolled != "" || g.Unaffected })
	if len(s.Tests)+len(s.Findings) == 0 && s.Reason == "" && !leftToPlainRun {
		s.Reason = "there are no tests to run"
		if r.Flags.Run != "" {
			s.Reason = fmt.Sprintf("no test matches -run %q", r.Flags.Run)
		}
	}
	s.Conclude()
	if !r.UpdateBaseline {
		for _, e := range r.baseline.Stale(r.lookedFor(s)) {
			s.Stale = append(s.Stale, e.String())
		}
	}
	return s
}
