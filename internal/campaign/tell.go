package campaign

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/racehunt/racehunt/internal/plain"
	"github.com/racehunt/racehunt/internal/runfolder/report"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/text"
)

// This file tells each package's result, as text or as events.

// say prints lines on one package.
func (r *run) say(pkg, lines string) {
	if r.Events != nil {
		r.Events.Say(pkg, lines)
		return
	}
	r.progress.Print(r.Stdout, lines)
}

// tellEnd prints a package's last lines. Only events need the rest of o.
func (r *run) tellEnd(o report.Outcome) {
	if r.Events != nil {
		r.Events.End(o)
		return
	}
	r.progress.Print(r.Stdout, o.Closing)
}

func (r *run) buildFailed(g *group, err error) {
	name := g.target.PackageName()
	r.mu.Lock()
	g.unbuilt, r.problems = true, append(r.problems, name+" could not be built or started")
	r.mu.Unlock()
	complaint, closing := text.Indent(err.Error(), ""), fmt.Sprintf("FAIL\t%s [build failed]\n", text.Line(name))
	if g.plain != nil && len(g.plain.Tests) > 0 { // only the hunt's build has, so there is more to tell
		r.progress.Print(r.Stderr, complaint)
		return
	}
	g.finished = true
	if r.Events != nil {
		r.Events.BuildFailed(name, complaint, closing)
		return
	}
	r.progress.Print(r.Stderr, complaint)
	r.progress.Print(r.Stdout, closing)
}

// printEarly shows a finding at once, unless it is better left to the package's end: those that
// need a stall come after the rest, and with -keep-going the repeats are still being counted.
func (r *run) printEarly(g *group, s reportedEntry) {
	j := g.byName[s.entry.Search]
	if j != nil && !g.isScenarios() && s.Fails() && (s.StallNS == 0 || s.Plain) && !r.Search.KeepGoing {
		r.print(g, s, max(j.search.Totals.Schedules, s.Schedule), j.spent.Seconds())
	}
}

// print shows a finding, unless that has been done.
func (r *run) print(g *group, s reportedEntry, schedules int, seconds float64) {
	if r.Events != nil || s.entry.Search == plainSearch { // events come with the package's end, and go test's lines at once
		return
	}
	r.mu.Lock()
	key := g.keyOf(&s.entry)
	printed, first := g.printed[key], g.causes[s.CauseID]
	g.printed[key] = true
	if first == "" && s.CauseID != "" && !printed {
		g.causes[s.CauseID] = cmp.Or(s.Subtest, s.Test)
	}
	r.mu.Unlock()
	words := s.explanation()
	if first != "" {
		words = fmt.Sprintf("It has the same cause as %s, above.\n%s: %s\n", first, s.Kind, s.Message)
	}
	switch {
	case printed:
	case s.breaksNoPromise():
		r.progress.Print(r.Stdout, text.Indent(text.Line(s.Test+": "+s.text), ""))
	default:
		r.progress.Print(r.Stdout, report.Failure(s.Finding, words, schedules, seconds))
	}
}

func (s reportedEntry) explanation() string {
	if s.Repeats > 1 && s.StallNS == 0 {
		return s.text + fmt.Sprintf("seen in %d schedules\n", s.Repeats)
	}
	return s.text
}

// tellPackage prints what is left to say of a package, and its closing line.
func (r *run) tellPackage(g *group) {
	if pkg := g.target.Package; !pkg.HasTests() && r.Methods == nil && g.pkg == nil && !g.failedPlainly("") {
		r.tellEnd(report.Outcome{Package: pkg.ImportPath, Closing: fmt.Sprintf("?   \t%s\t[no test files]\n", pkg.ImportPath)})
		return
	}
	r.mu.Lock()
	result := r.resultOf(g, "")
	r.mu.Unlock()
	outcome := report.Outcome{Package: result.pkg.Name, Tests: result.tests, Shared: result.pkg.Shared,
		Trouble: result.trouble != "" || r.unfinished || g.unbuilt || len(result.open) > 0}
	failed := false
	for _, s := range result.findings {
		failed = failed || s.Fails()
		outcome.Findings = append(outcome.Findings, report.Explanation{Finding: s.Finding, Text: g.withPlainWords(s)})
		var test summary.Test
		if i := slices.IndexFunc(result.tests, func(t summary.Test) bool { return t.Name == s.Test }); i >= 0 {
			test = result.tests[i]
		}
		r.print(g, s, max(test.Schedules, s.Schedule), test.Seconds)
	}
	outcome.Closing = r.openLines(result.open) + report.PackageEnd(result.pkg, result.tests, failed, r.Flags.Verbose && r.Events == nil, r.stoppedBy)
	r.tellEnd(outcome)
}

// withPlainWords returns a finding's explanation, after what go test printed for it.
func (g *group) withPlainWords(s reportedEntry) string {
	if s.entry.Search == plainSearch {
		return cmp.Or(plain.Failure{Output: s.entry.Output}.Words(), s.Message)
	}
	if twin := g.plainEntry(s.Twin); twin != nil {
		return plain.Failure{Output: twin.Output}.Words() + s.explanation()
	}
	return s.explanation()
}

// openLines tells of the failures that are still to be judged.
func (r *run) openLines(open []reportedEntry) (lines string) {
	for _, s := range open {
		why := cmp.Or(s.entry.Experiment, "The run ended before this could be judged, so it may be no bug")
		words := fmt.Sprintf("%s: %s\n%s.\n", s.Kind, s.Message, why)
		if s.Replay != "" {
			words += "Replay: " + s.ReplayCommand(r.folder.Path(s.Replay)) + "\n"
		}
		lines += fmt.Sprintf("--- OPEN: %s\n", text.Line(cmp.Or(s.Subtest, s.Test))) + text.Indent(words, "    ")
	}
	return lines
}

func (r *run) printScenario(j *job) {
	r.mu.Lock()
	all := r.read(j.group)
	test := r.testOf(j.group, j.target.Name(), []*job{j}, all, "")
	r.mu.Unlock()
	var alone summary.Summary
	var explanations []string
	for _, s := range all.findings {
		if s.Test == test.Name {
			alone.Findings, explanations = append(alone.Findings, s.Finding), append(explanations, s.explanation())
		}
	}
	if test.Verdict == summary.Fail && alone.Surprise(test) || j.trouble != "" && j.trouble != r.stoppedBy {
		r.progress.Print(r.Stdout, report.TestResult(test, explanations, false)+"\n")
	}
}

// recap prints a run that was done before -resume.
func (r *run) recap(s *summary.Summary) {
	if r.Events != nil {
		r.Events.Recap(s, r.Out)
		fmt.Fprint(r.Stdout, report.Conclusion(s, r.Out))
		return
	}
	fmt.Fprint(r.Stdout, report.Recap(s, r.Out))
}
