package campaign

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// This file adds up the jobs' snapshots. It runs under the run's lock.

// A result is all that a group has shown.
type result struct {
	pkg      summary.Package
	tests    []summary.Test
	findings []sighting // new ones, in the order in which they are told
	accepted []sighting
	totals   wire.Totals
	trouble  string // that belongs to no one test
}

func (r result) summaries() (findings []summary.Finding) {
	for _, s := range r.findings {
		findings = append(findings, s.Finding)
	}
	return findings
}

const notRun = "the run ended before this test had run"

// resultOf adds up some of g's jobs. The reason, if any, is why the open ones have no verdict yet.
func (g *group) resultOf(jobs []*job, reason string) (r result) {
	for _, s := range g.findingsOf(jobs) {
		if s.accepted {
			r.accepted = append(r.accepted, s)
		} else {
			r.findings = append(r.findings, s)
		}
	}
	failed := map[string][]string{} // the tests at fault, by top-level test
	for _, s := range r.findings {
		failed[s.Test] = append(failed[s.Test], cmp.Or(s.Subtest, s.Test))
	}
	var native *search.NativeWork
	if g.pkg != nil {
		native, r.pkg.Name = g.native.shown.native, g.pkg.Suite.PackageName()
		r.pkg.Notes = slices.Clip(g.notes)
		if g.census == nil {
			for _, name := range g.pkg.Suite.Tests {
				t := summary.Test{Package: r.pkg.Name, Name: name, Verdict: summary.Incomplete, Reason: cmp.Or(reason, notRun)}
				if len(failed[name]) > 0 {
					t.Verdict, t.Reason = summary.Fail, ""
				}
				r.tests = append(r.tests, t)
			}
		}
	}
	subtests := g.subtests(native)
	for i, j := range jobs {
		if j.search.Root == "" {
			r.pkg.Shared += j.shown.test.Seconds
		}
		switch j.search.Role {
		case search.OwnTest:
			end := i + 1
			for end < len(jobs) && jobs[end].search.Role == search.Subtest {
				end++
			}
			if name := j.shown.test.Name; !j.shown.unmatched || len(failed[name]) > 0 {
				t := testResult{jobs: jobs[i:end], native: native, failed: failed[name], subtests: subtests[name]}
				r.tests = append(r.tests, t.summary(reason))
				r.totals.Add(t.totals())
			}
		case search.WholePackage:
			r.addWhole(j.shown, native)
			r.trouble = cmp.Or(r.trouble, j.shown.trouble)
		case search.Parallels, search.NativeRunner:
			r.trouble = cmp.Or(r.trouble, j.shown.trouble)
		}
	}
	return r
}

func (r *result) addWhole(whole snapshot, native *search.NativeWork) {
	r.pkg.Schedules, r.pkg.Native = whole.totals.Schedules, native != nil && !native.Partial && len(native.Whole.Tests) > 0
	switch {
	case native != nil && native.Partial:
		r.pkg.Notes = append(r.pkg.Notes, "there was no time to run the whole package natively, so it never ran together with the tests that cannot be controlled")
	case r.pkg.Schedules == 0 && !whole.done && !r.pkg.Native:
		r.pkg.Notes = append(r.pkg.Notes, "there was no time to run the package as a whole, so what one test does to another, and TestMain's verdict, were not checked")
	}
}

// findingsOf returns each fault once: those that need no stall first, then by the least stall.
func (g *group) findingsOf(jobs []*job) (findings []sighting) {
	places := map[string]int{}
	replayable := map[[2]string]bool{}
	for _, j := range jobs {
		for _, s := range j.shown.sightings {
			replayable[[2]string{s.Test, s.Kind}] = replayable[[2]string{s.Test, s.Kind}] || !s.native && (s.StallNS == 0 || s.accepted)
		}
	}
	for _, native := range []bool{false, true} {
		for _, j := range jobs {
			for _, s := range j.shown.sightings {
				key := s.Test + " " + s.Signature
				if s.accepted { // with a stall and without, it is two entries
					key += " " + s.entry
				}
				at, seen := places[key]
				switch {
				case s.native != native || native && (seen || replayable[[2]string{s.Test, s.Kind}] && !g.isOutside(s)):
				case !seen:
					places[key], findings = len(findings), append(findings, s)
				case !s.duplicate && (findings[at].duplicate || s.StallNS < findings[at].StallNS):
					findings[at] = s
				}
			}
		}
	}
	findings = withUnjudged(findings, jobs)
	slices.SortStableFunc(findings, func(a, b sighting) int { return cmp.Compare(a.StallNS, b.StallNS) })
	return findings
}

// isOutside reports whether s is in a test or subtest that no search covers.
func (g *group) isOutside(s sighting) bool {
	return slices.ContainsFunc(g.jobs, func(j *job) bool {
		return slices.ContainsFunc(j.shown.outsiders, func(o search.Outsider) bool { return runner.Within(cmp.Or(s.Subtest, s.Test), o.Name) })
	})
}

// subtests returns how far each has come, under control or else natively, by top-level test.
func (g *group) subtests(native *search.NativeWork) map[string][]runner.NativeTest {
	subtests, places := map[string][]runner.NativeTest{}, map[string]int{}
	add := func(name string, state sched.TestState) {
		top := wire.TopLevel(name)
		switch at, seen := places[name]; {
		case top == name:
		case !seen:
			places[name], subtests[top] = len(subtests[top]), append(subtests[top], runner.NativeTest{Name: name, State: state})
		case !subtests[top][at].State.Over():
			subtests[top][at].State = state
		}
	}
	if g.census != nil {
		for _, e := range g.census.Entries {
			add(e.Name, e.State)
		}
	}
	for _, j := range g.jobs {
		for _, t := range j.shown.subtests {
			add(t.Name, t.State)
		}
	}
	if native != nil {
		for _, t := range native.Whole.Tests {
			// Names that are made up anew in each run count once, where they were explored.
			if _, seen := places[t.Name]; seen || g.isOutside(sighting{Finding: summary.Finding{Test: t.Name}}) {
				add(t.Name, t.State)
			}
		}
	}
	return subtests
}

// A testResult is what is known of one top-level test.
type testResult struct {
	jobs     []*job // its own first, then those of its subtests
	native   *search.NativeWork
	failed   []string
	subtests []runner.NativeTest
}

func (t testResult) totals() (totals wire.Totals) {
	for _, j := range t.jobs {
		totals.Add(j.shown.totals)
	}
	return totals
}

func (t testResult) outsiders() (all []search.Outsider) {
	for _, j := range t.jobs {
		for _, o := range j.shown.outsiders {
			if !slices.ContainsFunc(all, func(known search.Outsider) bool { return known.Name == o.Name }) {
				all = append(all, o)
			}
		}
	}
	return all
}

func (t testResult) summary(reason string) summary.Test {
	own, test := t.jobs[0], t.jobs[0].shown.test
	trouble, closed := own.shown.trouble, own.shown.closed
	for _, j := range t.jobs[1:] {
		part := j.shown.test
		test.Schedules, test.Seconds, test.Orders = test.Schedules+part.Schedules, test.Seconds+part.Seconds, max(test.Orders, part.Orders)
		test.Saturated = test.Saturated && part.Saturated
		trouble, closed = cmp.Or(trouble, j.shown.trouble), closed && j.shown.closed
	}
	outside, unserved := t.addOutsiders(&test)
	shards, totals := own.search.Shards, own.shown.totals
	if test.Schedules == 0 && own.shown.passedOnce && shards <= 1 {
		test.Schedules = 1
	}
	served, _ := t.native.Result(test.Name)
	switch {
	case len(t.failed) > 0:
		test.Verdict, test.Reason = summary.Fail, outside
	case trouble != "":
		test.Verdict, test.Reason = summary.Incomplete, trouble
	case unserved:
		test.Verdict, test.Reason = summary.Incomplete, cmp.Or(reason, notRun)
	case outside != "" && served.Skipped, totals.Schedules > 0 && totals.Skipped == totals.Schedules:
		test.Verdict = summary.Skip
	case outside != "":
		test.Verdict, test.Reason = summary.Uncontrolled, outside
	case test.Schedules == 0 && own.shown.done && shards > 1:
		test.Verdict, test.Reason = summary.Skip, summary.Elsewhere
	case test.Schedules == 0 && shards > 1:
		test.Verdict, test.Reason = summary.Incomplete, "the run ended before this shard's first schedule"
	case test.Schedules == 0 && !own.shown.done:
		test.Verdict, test.Reason = summary.Incomplete, cmp.Or(reason, notRun)
	case test.Schedules == 1 && own.search.Test.Invented && shards <= 1:
		test.Verdict, test.Reason = summary.Incomplete, "it had only its first schedule, which makes no calls"
	case reason != "" && !closed:
		test.Verdict, test.Reason = summary.Incomplete, reason
	default:
		test.Verdict = summary.Pass
	}
	return test
}

// addOutsiders lists the subtests, and notes those that ran natively. It returns
// why nothing of the test was explored, if so, and whether a native run is still owed.
func (t testResult) addOutsiders(test *summary.Test) (outside string, unserved bool) {
	outsiders := t.outsiders()
	byReason := map[string][]string{}
	var reasons []string
	for _, o := range outsiders {
		served, ok := t.native.Result(o.Name)
		unserved = unserved || !ok
		if served.Note != "" {
			test.Notes = append(slices.Clip(test.Notes), served.Note)
		}
		if o.Name == test.Name {
			outside = o.Why
			if served.Passes > 0 {
				test.Notes = append(slices.Clip(test.Notes), "passed "+text.Counted(served.Passes, "native run")+" under -race")
			}
			continue
		}
		if byReason[o.Why] == nil {
			reasons = append(reasons, o.Why)
		}
		byReason[o.Why] = append(byReason[o.Why], o.Name)
	}
	explored := false
	for _, sub := range t.subtests {
		verdict := summary.Pass
		switch {
		case slices.ContainsFunc(t.failed, func(name string) bool { return runner.Within(name, sub.Name) }):
			verdict = summary.Fail
		case sub.State == sched.Skipped:
			verdict = summary.Skip
		case slices.ContainsFunc(outsiders, func(o search.Outsider) bool { return runner.Within(sub.Name, o.Name) }):
			verdict = summary.Uncontrolled
		case !sub.State.Over():
			verdict = summary.Incomplete
		}
		explored = explored || verdict == summary.Pass || verdict == summary.Fail
		test.Subtests = append(test.Subtests, summary.Subtest{Name: sub.Name, Verdict: verdict})
	}
	if outside == "" && !explored && len(reasons) > 0 {
		return "none of its subtests can be controlled: in " + outsiders[0].Name + ", " + outsiders[0].Why, unserved
	}
	for _, why := range reasons {
		test.Notes = append(slices.Clip(test.Notes), fmt.Sprintf("%s ran only natively, because %s", text.List(byReason[why], 3), why))
	}
	return outside, unserved
}
