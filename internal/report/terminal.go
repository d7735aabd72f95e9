package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/racehunt/racehunt/internal/plain"
	"github.com/racehunt/racehunt/internal/summary"
)

// TestResult returns one test's lines, as go test would write them. A test
// that simply passed has none, unless verbose is set.
func TestResult(t summary.Test, explanations []string, verbose bool) string {
	label := strings.ToUpper(string(t.Verdict))
	if t.Verdict == summary.Pass || t.Verdict == summary.Skip {
		if !verbose && len(t.Notes) == 0 && t.Reason == "" {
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

// Closing returns the last lines of racehunt test.
func Closing(s *summary.Summary, folder string) string {
	var b strings.Builder
	growing := 0
	for _, t := range s.Tests {
		if t.Verdict == summary.Pass && t.Schedules > 1 && !t.Saturated && !t.Exhausted && !s.Native {
			growing++
		}
	}
	fmt.Fprintf(&b, "racehunt: %s, %s, %s, seed %d\n", s.Verdict, Counted(len(s.Findings), "finding"), Counted(s.Schedules, "schedule"), s.Seed)
	if growing > 0 {
		fmt.Fprintf(&b, "racehunt: more runs may help: coverage had not levelled off in %s\n", Counted(growing, "test"))
	}
	if folder != "" {
		fmt.Fprintf(&b, "racehunt: files are in %s\n", folder)
	}
	return b.String()
}

// Scenario returns the closing summary of one scenario.
func Scenario(s *summary.Summary, folder string) string {
	var b strings.Builder
	t := s.Tests[0]
	fmt.Fprintf(&b, "%s: %s\n", t.Name, strings.ToUpper(string(s.Verdict)))
	row := func(label, format string, args ...any) {
		fmt.Fprintf(&b, "  %-11s %s\n", label, plain.Line(fmt.Sprintf(format, args...)))
	}
	work := fmt.Sprintf("%s, %s", Counted(s.Iters, "tool call"), Counted(s.Schedules, "conversation"))
	switch {
	case len(s.Findings) > 0:
		f := s.Findings[0]
		row("pairing", "BROKEN in conversation %s: %s (%s)", Count(f.Schedule), cmp.Or(f.Rule, f.Kind), work)
	case s.Schedules == 0:
		row("pairing", "not checked")
	default:
		row("pairing", "held: %s", work)
	}
	if s.Transients == 0 {
		row("transients", "none: no lookup missed a loaded tool (%s)", Counted(s.Windows, "window"))
	} else {
		row("transients", "%s missed a loaded tool, 1 in %s calls (%s)", Counted(s.Transients, "lookup"),
			Count(max(s.Iters/s.Transients, 1)), Counted(s.Windows, "window"))
	}
	if m := s.Misses; m != nil && s.Transients > 0 {
		row("tools", "%s", shares(m.ByTool))
		row("removed by", "%s", shares(m.ByRemover))
		row("removed at", "%s", shares(m.ByPlace))
	}
	if s.Native {
		row("search", "none: Go's own scheduler, under -race, %.1fs", s.Seconds)
	} else {
		row("search", "%s under -race, %s, %.1fs", Counted(s.Steps, "step"), coverage(t), s.Seconds)
		row("digest", "%s", s.Digest)
	}
	if t.Reason != "" {
		row("covered", "%s", t.Reason)
	}
	for _, note := range t.Notes {
		row("note", "%s", note)
	}
	row("files", "%s", folder)
	row("run again", "%s", s.Command)
	return b.String()
}

// shares lists the largest few counts as percentages.
func shares(counts map[string]int64) string {
	const shown = 4
	var total int64
	for _, n := range counts {
		total += n
	}
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	var parts []string
	for _, name := range names[:min(len(names), shown)] {
		parts = append(parts, fmt.Sprintf("%s (%.0f%%)", name, 100*float64(counts[name])/float64(total)))
	}
	if len(names) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(names)-shown))
	}
	return strings.Join(parts, ", ")
}

// Matrix returns every variant beside what is expected of it.
func Matrix(s *summary.Summary, folder string) string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "scenario\tvariant\texpected\tresult\tschedules\titerations\tfinding")
	surprises := 0
	for _, t := range s.Tests {
		scenario, variant, _ := strings.Cut(t.Name, "/")
		var found []string
		for _, f := range s.Findings {
			if f.Test == t.Name {
				found = append(found, cmp.Or(f.Rule, f.Kind))
			}
		}
		result := string(t.Verdict)
		if s.Surprise(t) {
			result, surprises = result+" (SURPRISE)", surprises+1
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", scenario, variant, t.Expect, result,
			Count(t.Schedules), Count(t.Iters), cmp.Or(strings.Join(found, ", "), "-"))
	}
	_ = table.Flush() // to memory
	fmt.Fprintf(&b, "\n%s, %s, seed %d, %.1fs\nfiles are in %s\n",
		Counted(len(s.Tests), "variant"), Counted(surprises, "surprise"), s.Seed, s.Seconds, folder)
	return b.String()
}
