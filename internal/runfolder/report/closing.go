package report

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/racehunt/racehunt/internal/text"

	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/pairing"
)

// Conclusion returns the last lines of a run, whose files are in folder unless that is empty.
func Conclusion(s *summary.Summary, folder string) string {
	switch name := s.Settings["-scenario"]; {
	case len(s.Tests)+len(s.Findings) == 0:
		return ""
	case name == "all":
		return matrix(s) + closing(s, folder)
	case name != "":
		return scenario(s, folder)
	}
	return closing(s, folder)
}

// Recap returns all that a run has to say, from its summary alone.
func Recap(s *summary.Summary, folder string) string {
	var b strings.Builder
	for _, tests := range byPackage(s.Cases()) {
		builtIn, failed := isScenario(s, tests[0]), false
		for _, t := range tests {
			var explanations []string
			for _, f := range findingsOf(s, t) {
				explanations, failed = append(explanations, describe(f, folder)), true
			}
			if t.Verdict == summary.Fail && s.Surprise(t) {
				b.WriteString(TestResult(t, explanations, false))
			}
		}
		if !builtIn {
			pkg := summary.Package{Name: tests[0].Package}
			if i := slices.IndexFunc(s.Packages, func(p summary.Package) bool { return p.Name == pkg.Name }); i >= 0 {
				pkg = s.Packages[i]
			}
			b.WriteString(PackageEnd(pkg, slices.DeleteFunc(slices.Clone(s.Tests), func(t summary.Test) bool { return t.Package != pkg.Name }), failed, false, ""))
		}
	}
	return b.String() + Conclusion(s, folder)
}

func isScenario(s *summary.Summary, t summary.Test) bool {
	name := s.Settings["-scenario"]
	return name != "" && (name != "all" || t.Expect != "")
}

// byPackage splits a summary's tests, which come a package at a time.
func byPackage(tests []summary.Test) (packages [][]summary.Test) {
	for len(tests) > 0 {
		n := 1
		for n < len(tests) && tests[n].Package == tests[0].Package {
			n++
		}
		packages, tests = append(packages, tests[:n]), tests[n:]
	}
	return packages
}

func findingsOf(s *summary.Summary, t summary.Test) []summary.Finding {
	return slices.DeleteFunc(s.Failures(), func(f summary.Finding) bool { return f.Test != t.Name || f.Package != t.Package })
}

// describe returns a finding in a few lines. They are not escaped.
func describe(f summary.Finding, folder string) string {
	lines := []string{f.Kind + ": " + strings.TrimSpace(f.Message), f.Cause, f.Caveat, f.Proof}
	seen := "first seen in schedule " + text.Count(f.Schedule)
	if f.Repeats > 1 {
		seen += ", and in " + text.Count(f.Repeats) + " in all"
	}
	if f.File != "" {
		seen = fmt.Sprintf("at %s:%d; %s", f.File, f.Line, seen)
	}
	if f.Subtest != "" {
		seen = "in " + f.Subtest + ", " + seen
	}
	lines = append(lines, seen)
	if f.Replay != "" {
		lines = append(lines, f.ReplayCommand(filepath.Join(folder, f.Replay)))
	}
	if f.Patch != "" {
		lines = append(lines, "Patch: "+filepath.Join(folder, f.Patch))
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n") + "\n"
}

// headline returns the verdict, and how much it rests on.
func headline(s *summary.Summary) string {
	findings := summary.Fold(unexpected(s))
	found := text.Counted(len(findings), "finding")
	switch stalls := len(slices.DeleteFunc(findings, func(f summary.Finding) bool { return f.StallNS == 0 })); stalls {
	case 0:
	case 1:
		found += " (1 needs a stall)"
	default:
		found += fmt.Sprintf(" (%s need a stall)", text.Count(stalls))
	}
	excused := slices.DeleteFunc(slices.Clone(s.Findings), summary.Finding.Fails)
	advice := len(slices.DeleteFunc(slices.Clone(excused), func(f summary.Finding) bool { return f.Old }))
	if advice > 0 {
		found += ", " + text.Count(advice) + " as advice"
	}
	if old := len(excused) - advice; old > 0 {
		found += ", " + text.Count(old) + " old"
	}
	if len(s.Open) > 0 {
		found += ", " + text.Counted(len(s.Open), "failure") + " still to be judged"
	}
	schedules, earlier := text.Counted(s.Schedules, "schedule"), 0
	for _, p := range s.Packages {
		earlier += p.Earlier
	}
	if earlier > 0 {
		schedules += fmt.Sprintf(" (and %s in earlier runs)", text.Count(earlier))
	}
	words := fmt.Sprintf("%s, %s, %s, seed %d", s.Verdict, found, schedules, s.Seed)
	if s.Shard.Of > 0 {
		words += ", shard " + s.Shard.String()
	}
	return text.Line(words)
}

// unexpected returns the findings, less those that a faulty variant is there to give.
func unexpected(s *summary.Summary) (findings []summary.Finding) {
	for _, t := range s.Cases() {
		if t.Verdict == summary.Fail && s.Surprise(t) {
			findings = append(findings, findingsOf(s, t)...)
		}
	}
	return findings
}

// growing reports whether the search of t ended before new orders were seen to stop coming.
func growing(s *summary.Summary, t summary.Test) bool {
	return t.Verdict == summary.Pass && t.Schedules > 1 && t.Checked != summary.Unsearched && !t.Saturated && !t.Exhausted && !s.Native
}

func closing(s *summary.Summary, folder string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "racehunt: %s\n", headline(s))
	b.WriteString(worth(s))
	if n := len(slices.DeleteFunc(slices.Clone(s.Tests), func(t summary.Test) bool { return !growing(s, t) })); n > 0 {
		budget := "-time"
		if s.Settings["-runs"] != "" {
			budget = "-runs"
		}
		fmt.Fprintf(&b, "racehunt: %s may have orders that were not tried; to search further, give more %s\n", text.Counted(n, "test"), budget)
	}
	if folder != "" {
		fmt.Fprintf(&b, "racehunt: the full report is %s\n", text.Line(filepath.Join(folder, runfolder.PageFile)))
	}
	return b.String()
}

// pairingRules are those that make a provider reject a request.
var pairingRules = []pairing.Rule{pairing.MissingResult, pairing.OrphanResult, pairing.DuplicateResult, pairing.DuplicateCall,
	pairing.ResultNotFirst, pairing.BadID, pairing.ServerToolMismatch, pairing.CallNotAfterUser, pairing.RunningNotAllowed}

// scenario returns the closing summary of one scenario.
func scenario(s *summary.Summary, folder string) string {
	var b strings.Builder
	t := s.Tests[0]
	fmt.Fprintf(&b, "%s\n", text.Line(t.Name+": "+strings.ToUpper(string(s.Verdict))))
	row := func(label, format string, args ...any) {
		fmt.Fprintf(&b, "  %-11s %s\n", label, text.Line(fmt.Sprintf(format, args...)))
	}
	work := fmt.Sprintf("%s, %s", text.Counted(s.Iters, "tool call"), text.Counted(s.Schedules, "conversation"))
	switch {
	case len(s.Findings) > 0:
		f, label, what := s.Findings[0], "finding", "FOUND"
		if slices.Contains(pairingRules, pairing.Rule(f.Rule)) {
			label, what = "pairing", "BROKEN"
		} else if f.Rule != "" {
			label, what = "invariant", "BROKEN"
		}
		row(label, "%s in conversation %s: %s (%s)", what, text.Count(f.Schedule), cmp.Or(f.Rule, f.Kind), work)
	case s.Schedules == 0:
		row("pairing", "not checked")
	default:
		row("pairing", "held: %s", work)
	}
	if s.Transients == 0 {
		row("transients", "none: no lookup missed a loaded tool (%s)", text.Counted(s.Windows, "window"))
	} else {
		row("transients", "%s missed a loaded tool, 1 in %s calls (%s)", text.Counted(s.Transients, "lookup"),
			text.Count(max(s.Iters/s.Transients, 1)), text.Counted(s.Windows, "window"))
	}
	if m := s.Misses; m != nil && s.Transients > 0 {
		row("tools", "%s", shares(m.ByTool))
		row("removed by", "%s", shares(m.ByRemover))
		row("removed at", "%s", shares(m.ByPlace))
	}
	if s.Native {
		row("search", "none: Go's own scheduler, under -race, %.1fs", s.Seconds)
	} else {
		row("search", "%s under -race, %s, %.1fs", text.Counted(s.Steps, "step"), coverage(t), s.Seconds)
		row("digest", "%s", s.Digest)
	}
	if t.Reason != "" {
		row("covered", "%s", t.Reason)
	}
	for _, note := range t.Notes {
		row("note", "%s", note)
	}
	if s.Shard.Of > 0 {
		row("shard", "%s: join them all with racehunt merge", s.Shard)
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

// matrix returns every variant beside what is expected of it.
func matrix(s *summary.Summary) string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "scenario\tvariant\texpected\tresult\tschedules\titerations\tfinding")
	variants, surprises := 0, 0
	for _, t := range s.Tests {
		if !isScenario(s, t) {
			continue
		}
		scenario, variant, _ := strings.Cut(text.Line(t.Name), "/")
		var found []string
		for _, f := range findingsOf(s, t) {
			found = append(found, cmp.Or(f.Rule, f.Kind))
		}
		result := string(t.Verdict)
		if variants++; s.Surprise(t) {
			result, surprises = result+" (SURPRISE)", surprises+1
		} else if t.Expect == summary.Fail && t.Verdict == summary.Pass {
			result = "not in this shard"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", scenario, variant, text.Line(string(t.Expect)), text.Line(result),
			text.Count(t.Schedules), text.Count(t.Iters), text.Line(cmp.Or(strings.Join(found, ", "), "-")))
	}
	_ = table.Flush() // to memory
	fmt.Fprintf(&b, "\n%s, %s, %s, %.1fs\n", text.Counted(variants, "variant"), text.Counted(surprises, "surprise"), text.Counted(s.Iters, "iteration"), s.Seconds)
	return b.String()
}
