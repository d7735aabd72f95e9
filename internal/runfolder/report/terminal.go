package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/racehunt/racehunt/internal/text"

	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

// TestResult returns one test's lines, as go test would write them. A test
// that simply passed has none, unless verbose is set.
func TestResult(t summary.Test, explanations []string, verbose bool) string {
	label := strings.ToUpper(string(t.Verdict))
	if t.Verdict == summary.Pass || t.Verdict == summary.Skip {
		if !verbose && len(t.Notes) == 0 && (t.Reason == "" || t.Reason == summary.Elsewhere) {
			return ""
		}
	}
	words := fmt.Sprintf("--- %s: %s (%.2fs, %s", label, text.Line(t.Name), t.Seconds, text.Counted(t.Schedules, "schedule"))
	if verbose && t.Verdict == summary.Pass && t.Schedules > 1 {
		words += ", " + coverage(t)
	}
	words += ")\n" + text.Indent(t.Reason, "    ")
	for _, note := range t.Notes {
		words += text.Indent("note: "+note, "    ")
	}
	for _, explanation := range explanations {
		words += text.Indent(explanation, "    ")
	}
	return words
}

func coverage(t summary.Test) string {
	switch orders := text.Counted(t.Orders, "cross-goroutine order"); {
	case t.Exhausted:
		return "exhausted"
	case t.Saturated:
		return orders + ", saturated"
	default:
		return orders + ", not saturated"
	}
}

// Failure returns the lines of one finding.
func Failure(f summary.Finding, explanation string, schedules int, seconds float64) string {
	t := summary.Test{Name: cmp.Or(f.Subtest, f.Test), Verdict: summary.Fail, Schedules: schedules, Seconds: seconds}
	if f.Spec != "" {
		t.Name += ", " + f.Spec
	}
	switch {
	case f.Old:
		gist, _, _ := strings.Cut(f.Message, "\n")
		kind := f.Kind
		if f.File != "" {
			kind += fmt.Sprintf(" at %s:%d", f.File, f.Line)
		}
		return text.Line(fmt.Sprintf("--- OLD: %s fails at the merge base too (%s: %.120s)", t.Name, kind, gist)) + "\n"
	case !f.Fails():
		t.Verdict = "advice"
	case f.Plain: // go test's own lines have said that it fails
		t.Verdict = "cause"
	}
	return TestResult(t, []string{explanation}, false)
}

// PlainFailure returns the lines of a failure of the plain run.
func PlainFailure(test, output string) string {
	return fmt.Sprintf("--- FAIL: %s (under go test -race)\n", text.Line(test)) + text.Indent(text.Uncoloured(output), "")
}

// Hang returns the lines on a test that the plain run is still waiting for.
func Hang(test, message string) string {
	return fmt.Sprintf("--- HANGS: %s (provisional; go test is still waiting for it)\n", text.Line(test)) + text.Indent(message, "    ")
}

// Proof returns the lines that say what plain go test made of a finding.
func Proof(f summary.Finding, lines string) string {
	return fmt.Sprintf("--- PROOF: %s (%s)\n", text.Line(cmp.Or(f.Subtest, f.Test)), text.Line(f.Kind)) + text.Indent(lines, "    ")
}

// foldFrom is how many tests with one and the same block are told as one.
const foldFrom = 4

// PackageEnd returns what follows a package's findings: the tests that have
// something else to say, and the closing line. Tests whose only news is that the
// run was stoppedBy something say nothing.
func PackageEnd(pkg summary.Package, tests []summary.Test, failed, verbose bool, stoppedBy string) string {
	block := func(t summary.Test) string { return fmt.Sprint(t.Verdict, t.Reason, t.Notes) }
	alike := map[string][]string{}
	for _, t := range tests {
		alike[block(t)] = append(alike[block(t)], t.Name)
	}
	var b strings.Builder
	for _, t := range tests {
		names := alike[block(t)]
		switch {
		case t.Verdict == summary.Fail:
			for _, note := range t.Notes {
				b.WriteString(text.Indent("note: "+t.Name+": "+note, "    "))
			}
		case t.Verdict == summary.Incomplete && t.Reason == stoppedBy:
		case len(names) < foldFrom || t.Reason == "" && len(t.Notes) == 0 || verbose && t.Verdict != summary.Incomplete:
			b.WriteString(TestResult(t, nil, verbose))
		case t.Name == names[0]:
			_, rest, _ := strings.Cut(TestResult(t, nil, false), "\n")
			if rest != "" {
				fmt.Fprintf(&b, "--- %s: %s\n%s", strings.ToUpper(string(t.Verdict)), text.Line(text.List(names, foldFrom-1)), rest)
			}
		}
	}
	for _, note := range pkg.Notes {
		if stoppedBy == "" {
			b.WriteString(text.Indent("note: "+note, ""))
		}
	}
	return b.String() + packageLine(pkg, tests, failed)
}

func packageLine(pkg summary.Package, tests []summary.Test, failed bool) string {
	name, label, seconds, schedules := text.Line(pkg.Name), "ok  ", pkg.Shared, 0
	counts := map[summary.Verdict]int{}
	for _, t := range tests {
		seconds, schedules = seconds+t.Seconds, schedules+t.Schedules
		counts[t.Verdict]++
	}
	switch {
	case failed:
		label = "FAIL"
	case pkg.Unaffected:
		return fmt.Sprintf("ok  \t%s\t[not affected by the change]\n", name)
	case pkg.Cached:
		return fmt.Sprintf("ok  \t%s\t(cached)\t%s, %s in all\n", name, text.Counted(len(tests), "test"), text.Counted(pkg.Earlier, "schedule"))
	case len(tests) == 0:
		return fmt.Sprintf("?   \t%s\t[no tests to run]\n", name)
	case counts[summary.Incomplete] > 0 || counts[summary.Pass] == 0 && !pkg.Native:
		label = "?   "
	}
	line := fmt.Sprintf("%s\t%s\t%.3fs\t%s, %s", label, name, seconds, text.Counted(len(tests), "test"), text.Counted(schedules, "schedule"))
	if pkg.Earlier > 0 {
		line += fmt.Sprintf(" (%s in all)", text.Count(pkg.Earlier+schedules))
	}
	for _, verdict := range []summary.Verdict{summary.Uncontrolled, summary.Skip, summary.Incomplete} {
		if n := counts[verdict]; n > 0 {
			line += fmt.Sprintf(", %d %s", n, strings.Replace(string(verdict), "skip", "skipped", 1))
		}
	}
	return line + "\n"
}
