package report

import (
	"fmt"
	"strings"

	"github.com/racehunt/racehunt/internal/plain"
	"github.com/racehunt/racehunt/internal/summary"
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
	text := fmt.Sprintf("--- %s: %s (%.2fs, %s", label, plain.Line(t.Name), t.Seconds, Counted(t.Schedules, "schedule"))
	if verbose && t.Verdict == summary.Pass && t.Schedules > 1 {
		text += ", " + coverage(t)
	}
	text += ")\n" + plain.Indent(t.Reason, "    ")
	for _, note := range t.Notes {
		text += plain.Indent("note: "+note, "    ")
	}
	for _, explanation := range explanations {
		text += plain.Indent(explanation, "    ")
	}
	return text
}

func coverage(t summary.Test) string {
	switch orders := Counted(t.Orders, "cross-goroutine order"); {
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
	line := fmt.Sprintf("%s\t%s\t%.3fs\t%s, %s", label, name, seconds, Counted(len(tests), "test"), Counted(schedules, "schedule"))
	for _, verdict := range []summary.Verdict{summary.Uncontrolled, summary.Skip, summary.Incomplete} {
		if n := counts[verdict]; n > 0 {
			line += fmt.Sprintf(", %d %s", n, strings.Replace(string(verdict), "skip", "skipped", 1))
		}
	}
	return line + "\n"
}
