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
)

// This file gives each test its verdict. It runs under the run's lock.

const (
	notRun   = "the run ended before this test had run"
	unjudged = "a failure of it is still to be judged"
)

// testOf returns a top-level test's result. Its jobs are its own search, and then those of its subtests.
func (r *run) testOf(g *group, name string, jobs []*job, all ledgerReport, reason string) summary.Test {
	own := snapshot{test: summary.Test{Package: g.target.PackageName(), Name: name, Checked: summary.Unsearched}}
	if len(jobs) > 0 {
		own = addUp(jobs)
	}
	test, why := own.test, g.whyUncontrolled(name, own)
	if test.Schedules == 0 && len(jobs) > 0 && jobs[0].search.Entry.Sound() && r.Search.Shards <= 1 {
		test.Schedules = 1 // the census's
	}
	plainState := sched.Started
	if t := g.plain.Test(name); t != nil {
		plainState = t.State
	}
	huntSkipped := own.totals.Schedules > 0 && own.totals.Skipped == own.totals.Schedules
	if why != "" || huntSkipped && plainState == sched.Passed || g.unbuilt || g.unaffected {
		test.Checked = r.onlyPlain()
	}
	// A test that the hunt did not get to still has the plain run's word. Of shards, the first has that.
	covered := plainState.Over() || r.Plain && r.Search.Shard > 0 && !g.isScenarios()
	switch {
	case all.fails(name):
		test.Verdict, test.Reason = summary.Fail, why
	case all.isOpen(name):
		test.Verdict, test.Reason = summary.Incomplete, cmp.Or(reason, unjudged)
	case own.trouble != "":
		test.Verdict, test.Reason = summary.Incomplete, own.trouble
	case g.unbuilt:
		test.Verdict, test.Reason = summary.Incomplete, "the hunt could not be built or started"
	case plainState == sched.Skipped && (huntSkipped || test.Schedules == 0), huntSkipped && !plainState.Over():
		test.Verdict = summary.Skip
	case test.Checked == summary.OnlyPlain && g.failedPlainly("") && !plainState.Over():
		test.Verdict, test.Checked = summary.Incomplete, ""
		test.Reason = "a failure ended the plain run before this test, and " + cmp.Or(why, "the hunt left it out")
	case why != "":
		test.Verdict, test.Reason = summary.Uncontrolled, why
	case test.Schedules == 0 && own.done && r.Search.Shards > 1:
		test.Verdict, test.Reason = summary.Skip, summary.Elsewhere
	case reason != "" && !own.closed:
		test.Verdict, test.Reason = summary.Incomplete, reason
	case len(jobs) == 0 && r.stoppedBy != "":
		test.Verdict, test.Reason = summary.Incomplete, r.stoppedBy
	case test.Schedules == 0 && !own.done && !covered:
		test.Verdict, test.Reason, test.Checked = summary.Incomplete, notRun, ""
	case test.Schedules == 1 && r.Methods != nil && r.Search.Shards <= 1:
		test.Verdict, test.Reason = summary.Incomplete, "it had only its first schedule, which makes no calls"
	default:
		test.Verdict = summary.Pass
	}
	return test
}

// onlyPlain returns how a test was checked that the hunt cannot run.
func (r *run) onlyPlain() summary.Checked {
	if r.Plain {
		return summary.OnlyPlain
	}
	return ""
}

// addUp returns the first job's snapshot, with the work of the others added.
func addUp(jobs []*job) snapshot {
	sum := jobs[0].shown
	for _, j := range jobs[1:] {
		part := j.shown
		sum.test.Schedules += part.test.Schedules
		sum.test.Seconds += part.test.Seconds
		sum.test.Orders = max(sum.test.Orders, part.test.Orders)
		sum.test.Saturated = sum.test.Saturated && part.test.Saturated
		sum.trouble, sum.closed = cmp.Or(sum.trouble, part.trouble), sum.closed && part.closed
	}
	return sum
}

// whyUncontrolled says why nothing of a top-level test can be searched, or returns "".
func (g *group) whyUncontrolled(name string, own snapshot) string {
	for _, u := range own.uncontrolled {
		if u.Name == name {
			return u.Why
		}
	}
	switch {
	case g.isScenarios() || g.unbuilt || g.unaffected:
		return ""
	case g.target.Uncontrolled != "":
		return g.target.Uncontrolled
	case g.byName[name] == nil && (g.census != nil || g.pkg == nil && g.greeted):
		return "it is not among the tests of a build with the tag racehunt"
	}
	return ""
}

func inTest(test string) func(reportedEntry) bool {
	return func(s reportedEntry) bool { return runner.Within(cmp.Or(s.Subtest, s.Test), test) }
}

func (all ledgerReport) fails(test string) bool {
	return slices.ContainsFunc(all.findings, func(s reportedEntry) bool { return s.Fails() && inTest(test)(s) })
}

func (all ledgerReport) isOpen(test string) bool { return slices.ContainsFunc(all.open, inTest(test)) }

// addSubtests lists a test's subtests, and notes those that cannot be controlled.
func (g *group) addSubtests(test *summary.Test, subtests []subtest, jobs []*job, all ledgerReport) {
	var left []search.Uncontrolled
	for _, j := range jobs {
		for _, u := range j.shown.uncontrolled {
			if u.Name != test.Name && !slices.ContainsFunc(left, func(known search.Uncontrolled) bool { return known.Name == u.Name }) {
				left = append(left, u)
			}
		}
	}
	searched := false
	for _, sub := range subtests {
		s := summary.Subtest{Name: sub.name, Verdict: summary.Pass, Checked: g.checkedSubtest(test, sub.name)}
		holds := func(u search.Uncontrolled) bool { return runner.Within(sub.name, u.Name) }
		isLeft := test.Verdict == summary.Uncontrolled || slices.ContainsFunc(left, holds)
		if isLeft && g.plain != nil {
			s.Checked = summary.OnlyPlain
		} else if isLeft {
			s.Checked = ""
		}
		switch {
		case all.fails(sub.name):
			s.Verdict = summary.Fail
		case all.isOpen(sub.name):
			s.Verdict = summary.Incomplete
		case sub.state == sched.Skipped:
			s.Verdict = summary.Skip
		case isLeft:
			s.Verdict = summary.Uncontrolled
		case !sub.state.Over() && test.Verdict != summary.Pass:
			s.Verdict = summary.Incomplete
		}
		searched = searched || !isLeft && s.Verdict != summary.Skip
		test.Subtests = append(test.Subtests, s)
	}
	if len(left) > 0 && !searched && test.Verdict == summary.Pass {
		test.Verdict, test.Reason = summary.Uncontrolled, "none of its subtests can be controlled: in "+left[0].Name+", "+left[0].Why
		test.Checked = jobs[0].run.onlyPlain()
		return
	}
	test.Notes = slices.Concat(test.Notes, notesOn(left))
}

func (g *group) checkedSubtest(test *summary.Test, name string) summary.Checked {
	if j := g.byName[name]; j != nil {
		return j.shown.test.Checked
	}
	if g.census != nil && test.Checked != summary.Exhausted {
		if e := g.census.Entry(name); e.Sound() && !e.Varies {
			return summary.OneOrder
		}
	}
	return test.Checked
}

// notesOn returns a note for each reason why some subtests cannot be controlled.
func notesOn(left []search.Uncontrolled) (notes []string) {
	var reasons []string
	names := map[string][]string{}
	for _, u := range left {
		if names[u.Why] == nil {
			reasons = append(reasons, u.Why)
		}
		names[u.Why] = append(names[u.Why], u.Name)
	}
	for _, why := range reasons {
		notes = append(notes, fmt.Sprintf("%s was not searched, because %s", text.List(names[why], 3), why))
	}
	return notes
}
