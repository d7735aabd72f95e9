package campaign

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/racehunt/racehunt/internal/plain"
	"github.com/racehunt/racehunt/internal/runfolder/report"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/verdict"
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
	name := g.Target.PackageName()
	r.mu.Lock()
	g.Unbuilt, r.problems = true, append(r.problems, name+" could not be built or started")
	r.mu.Unlock()
	complaint, closing := text.Indent(err.Error(), ""), fmt.Sprintf("FAIL\t%s [build failed]\n", text.Line(name))
	if g.Plain != nil && len(g.Plain.Tests) > 0 { // only the hunt's build has, so there is more to tell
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

// isFirst reports whether nothing with that key has been printed. From here on, it has.
func (r *run) isFirst(g *group, key string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	printed := g.printed[key]
	g.printed[key] = true
	return !printed
}

// print shows a finding, unless that has been done. Events come with the package's end, and go test's lines at once.
func (r *run) print(g *group, f verdict.Failure, schedules int, seconds float64) {
	if r.Events != nil || f.OnlyPlain() || !r.isFirst(g, f.Key()) {
		return
	}
	if f.BreaksNoPromise() {
		r.progress.Print(r.Stdout, text.Indent(text.Line(f.Test+": "+f.Text), ""))
		return
	}
	words := explanation(f)
	r.mu.Lock()
	if first := g.causes[f.CauseID]; first != "" {
		words = fmt.Sprintf("It has the same cause as %s, above.\n%s: %s\n", first, f.Kind, f.Message)
	} else if f.CauseID != "" {
		g.causes[f.CauseID] = cmp.Or(f.Subtest, f.Test)
	}
	r.mu.Unlock()
	r.progress.Print(r.Stdout, report.Failure(f.Finding, words, max(schedules, f.Schedule), seconds))
}

func explanation(f verdict.Failure) string {
	if f.Repeats > 1 && f.StallNS == 0 {
		return f.Text + fmt.Sprintf("seen in %d schedules\n", f.Repeats)
	}
	return f.Text
}

// tellPackage prints what is left to say of a package, and its closing line.
func (r *run) tellPackage(g *group) {
	if pkg := g.Target.Package; !pkg.HasTests() && r.Methods == nil && g.pkg == nil && !g.FailedPlainly("") {
		r.tellEnd(report.Outcome{Package: pkg.ImportPath, Closing: fmt.Sprintf("?   \t%s\t[no test files]\n", pkg.ImportPath)})
		return
	}
	r.mu.Lock()
	result := r.resultOf(g, "")
	r.mu.Unlock()
	outcome := report.Outcome{Package: result.Package.Name, Tests: result.Tests, Shared: result.Package.Shared,
		Trouble: result.Trouble != "" || r.unfinished || g.Unbuilt || len(result.Open) > 0}
	failed := false
	for _, f := range result.Findings {
		failed = failed || f.Fails()
		outcome.Findings = append(outcome.Findings, report.Explanation{Finding: f.Finding, Text: g.withPlainWords(f)})
		test := testIn(result, f.Test)
		r.print(g, f, test.Schedules, test.Seconds)
	}
	outcome.Closing = r.openLines(result.Open) + report.PackageEnd(result.Package, result.Tests, failed, r.Flags.Verbose && r.Events == nil, r.stoppedBy)
	r.tellEnd(outcome)
}

func testIn(result verdict.Result, name string) summary.Test {
	if i := slices.IndexFunc(result.Tests, func(t summary.Test) bool { return t.Name == name }); i >= 0 {
		return result.Tests[i]
	}
	return summary.Test{}
}

// withPlainWords returns a finding's explanation, after what go test printed for it.
func (g *group) withPlainWords(f verdict.Failure) string {
	words := plain.Failure{Output: g.failures.PlainOutput(f)}.Words()
	if f.OnlyPlain() {
		return cmp.Or(words, f.Message)
	}
	return words + explanation(f)
}

// openLines tells of the failures that are still to be judged.
func (r *run) openLines(open []verdict.Failure) (lines string) {
	for _, f := range open {
		why := cmp.Or(f.Entry.Why, "The run ended before this could be judged, so it may be no bug")
		words := fmt.Sprintf("%s: %s\n%s.\n", f.Kind, f.Message, why)
		if f.Replay != "" {
			words += "Replay: " + f.ReplayCommand(r.folder.Path(f.Replay)) + "\n"
		}
		lines += fmt.Sprintf("--- OPEN: %s\n", text.Line(cmp.Or(f.Subtest, f.Test))) + text.Indent(words, "    ")
	}
	return lines
}

func (r *run) printScenario(j *job) {
	r.mu.Lock()
	result := r.resultOf(j.group, "")
	r.mu.Unlock()
	test := testIn(result, j.target.Name())
	var alone summary.Summary
	var explanations []string
	for _, f := range result.Findings {
		if f.Test == test.Name {
			alone.Findings, explanations = append(alone.Findings, f.Finding), append(explanations, explanation(f))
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
