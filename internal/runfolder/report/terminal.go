package report

import (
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

// PackageResult returns the line that closes a package's tests.
func PackageResult(name string, tests []summary.Test) string {
	label, seconds, schedules := "ok  ", 0.0, 0
	counts := map[summary.Verdict]int{}
	for _, t := range tests {
		seconds, schedules = seconds+t.Seconds, schedules+t.Schedules
		counts[t.Verdict]++
	}
	switch {
	case len(tests) == 0:
		return fmt.Sprintf("?   \t%s\t[no tests to run]\n", name)
	case counts[summary.Fail] > 0:
		label = "FAIL"
	case counts[summary.Incomplete] > 0 || counts[summary.Pass] == 0:
		label = "?   "
	}
	line := fmt.Sprintf("%s\t%s\t%.3fs\t%s, %s", label, name, seconds, text.Counted(len(tests), "test"), text.Counted(schedules, "schedule"))
	for _, verdict := range []summary.Verdict{summary.Uncontrolled, summary.Skip, summary.Incomplete} {
		if n := counts[verdict]; n > 0 {
			line += fmt.Sprintf(", %d %s", n, strings.Replace(string(verdict), "skip", "skipped", 1))
		}
	}
	return line + "\n"
}
