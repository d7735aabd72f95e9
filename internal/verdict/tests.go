package verdict

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"
)

// A test is all that bears on the verdict of one top-level test.
type test struct {
	pkg      *Package
	run      Run
	report   Report
	name     string
	searches []Search // its own, and then those of its parts
}

func (t test) result() summary.Test {
	own := t.addUp()
	result, why := own.Test, t.whyUncontrolled(own)
	sharded := t.run.Shard.Of > 1
	if result.Schedules == 0 && own.Census.Sound() && !sharded {
		result.Schedules = 1 // the census's
	}
	plainState := sched.Started
	if ran := t.pkg.Plain.Test(t.name); ran != nil {
		plainState = ran.State
	}
	huntSkipped := own.Totals.Schedules > 0 && own.Totals.Skipped == own.Totals.Schedules
	if why != "" || huntSkipped && plainState == sched.Passed || t.pkg.Unbuilt || t.pkg.Unaffected {
		result.Checked = t.onlyPlain()
	}
	// A test that the hunt did not get to still has the plain run's word. Of shards, the first has that.
	ranPlainly := plainState.Over() || t.run.Plain && t.run.Shard.Index > 0
	incomplete := func(why string) { result.Verdict, result.Reason = summary.Incomplete, why }
	switch {
	case t.report.fails(t.name):
		result.Verdict, result.Reason = summary.Fail, why
	case t.report.isOpen(t.name):
		incomplete(cmp.Or(t.run.Going, "a failure of it is still to be judged"))
	case own.Trouble != "":
		incomplete(own.Trouble)
	case t.pkg.Unbuilt:
		incomplete("the hunt could not be built or started")
	case plainState == sched.Skipped && (huntSkipped || result.Schedules == 0), huntSkipped && !plainState.Over():
		result.Verdict = summary.Skip
	case result.Checked == summary.OnlyPlain && t.pkg.FailedPlainly("") && !plainState.Over():
		incomplete("a failure ended the plain run before this test, and " + cmp.Or(why, "the hunt left it out"))
		result.Checked = ""
	case why != "":
		result.Verdict, result.Reason = summary.Uncontrolled, why
	case result.Schedules == 0 && own.Done && sharded:
		result.Verdict, result.Reason = summary.Skip, summary.Elsewhere
	case t.run.Going != "" && !own.Closed:
		incomplete(t.run.Going)
	case len(t.searches) == 0 && t.run.StoppedBy != "":
		incomplete(t.run.StoppedBy)
	case result.Schedules == 0 && !own.Done && !ranPlainly:
		incomplete("the run ended before this test had run")
		result.Checked = ""
	case result.Schedules == 1 && t.pkg.Target.Test.Invented && !sharded:
		incomplete("it had only its first schedule, which makes no calls")
	default:
		result.Verdict = summary.Pass
	}
	return result
}

// onlyPlain returns how a test was checked that the hunt cannot run.
func (t test) onlyPlain() summary.Checked {
	if t.run.Plain {
		return summary.OnlyPlain
	}
	return ""
}

// addUp returns the test's own search, with the work of the others added.
func (t test) addUp() Search {
	if len(t.searches) == 0 {
		return Search{Test: summary.Test{Package: t.pkg.Target.PackageName(), Name: t.name, Checked: summary.Unsearched}}
	}
	sum := t.searches[0]
	for _, part := range t.searches[1:] {
		sum.Test.Schedules += part.Test.Schedules
		sum.Test.Seconds += part.Test.Seconds
		sum.Test.Orders = max(sum.Test.Orders, part.Test.Orders)
		sum.Test.Saturated = sum.Test.Saturated && part.Test.Saturated
		sum.Trouble = cmp.Or(sum.Trouble, part.Trouble)
		sum.Closed = sum.Closed && part.Closed
	}
	return sum
}

// whyUncontrolled says why nothing of the test can be searched, or returns "".
func (t test) whyUncontrolled(own Search) string {
	for _, u := range own.Uncontrolled {
		if u.Name == t.name {
			return u.Why
		}
	}
	switch {
	case t.pkg.Unbuilt || t.pkg.Unaffected:
		return ""
	case t.pkg.Target.Uncontrolled != "":
		return t.pkg.Target.Uncontrolled
	case len(t.searches) == 0 && t.pkg.Planned:
		return "it is not among the tests of a build with the tag racehunt"
	}
	return ""
}

// withSubtests lists the test's subtests in its result, and notes those that cannot be controlled.
func (t test) withSubtests(result summary.Test, subtests []subtest) summary.Test {
	left, checked := t.leftOut(), map[string]summary.Checked{}
	for _, s := range t.searches {
		if !s.EndedEarly || s.Test.Checked != summary.Searched {
			checked[s.Root] = s.Test.Checked
		}
	}
	searched := false
	for _, sub := range subtests {
		s := summary.Subtest{Name: sub.name, Verdict: summary.Pass, Checked: cmp.Or(checked[sub.name], t.checkedWithin(result, sub.name))}
		holds := func(u runner.Uncontrolled) bool { return runner.Within(sub.name, u.Name) }
		isLeft := result.Verdict == summary.Uncontrolled || slices.ContainsFunc(left, holds)
		if isLeft && t.pkg.Plain != nil {
			s.Checked = summary.OnlyPlain
		} else if isLeft {
			s.Checked = ""
		}
		switch {
		case t.report.fails(sub.name):
			s.Verdict = summary.Fail
		case t.report.isOpen(sub.name):
			s.Verdict = summary.Incomplete
		case sub.state == sched.Skipped:
			s.Verdict = summary.Skip
		case isLeft:
			s.Verdict = summary.Uncontrolled
		case !sub.state.Over() && result.Verdict != summary.Pass:
			s.Verdict = summary.Incomplete
		}
		searched = searched || !isLeft && s.Verdict != summary.Skip
		result.Subtests = append(result.Subtests, s)
	}
	if len(left) > 0 && !searched && result.Verdict == summary.Pass {
		result.Verdict, result.Checked = summary.Uncontrolled, t.onlyPlain()
		result.Reason = "none of its subtests can be controlled: in " + left[0].Name + ", " + left[0].Why
		return result
	}
	result.Notes = slices.Concat(result.Notes, notesOn(left))
	return result
}

// leftOut returns the subtests that cannot be controlled.
func (t test) leftOut() (left []runner.Uncontrolled) {
	for _, s := range t.searches {
		for _, u := range s.Uncontrolled {
			if u.Name != t.name && !slices.ContainsFunc(left, func(known runner.Uncontrolled) bool { return known.Name == u.Name }) {
				left = append(left, u)
			}
		}
	}
	return left
}

// checkedWithin returns how a subtest with no search of its own was checked.
func (t test) checkedWithin(parent summary.Test, name string) summary.Checked {
	if t.pkg.Census != nil && parent.Checked != summary.Exhausted {
		if sub := t.pkg.Census.Test(name); sub.Sound() && !sub.Varies {
			return summary.OneOrder
		}
	}
	if parent.Checked == summary.Searched && t.searches[0].EndedEarly { // by a failure of its parent
		return summary.Unsearched
	}
	return parent.Checked
}

// notesOn returns a note for each reason why some subtests cannot be controlled.
func notesOn(left []runner.Uncontrolled) (notes []string) {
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
