package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/text"
)

// maxStale is how many entries of the baseline are named; summary.json has them all.
const maxStale = 10

// A tally counts tests by what was done with them, in the order of its first use.
type tally struct {
	labels []string
	counts map[string]int
}

func newTally(labels ...string) *tally { return &tally{labels, map[string]int{}} }

func (t *tally) line(noun string) string {
	var parts []string
	total := 0
	for _, label := range t.labels {
		if n := t.counts[label]; n > 0 {
			parts, total = append(parts, text.Count(n)+" "+label), total+n
		}
	}
	if total == 0 {
		return ""
	}
	return fmt.Sprintf("racehunt: of %s, %s\n", text.Counted(total, noun), strings.Join(parts, ", "))
}

// Depth says what was done with a test, in words that follow a count.
func Depth(t summary.Test, native bool) string {
	switch {
	case t.Verdict == summary.Fail:
		return "failed"
	case t.Verdict == summary.Skip:
		return "skipped"
	case t.Verdict == summary.Incomplete && t.Schedules == 0:
		return "did not run"
	case t.Verdict == summary.Uncontrolled || native:
		return "ran only natively"
	case t.Schedules == 1 && !t.Exhausted:
		return "ran once"
	}
	return "explored"
}

// worth returns the lines that say what a pass rests on.
func worth(s *summary.Summary) string {
	labels := []string{"failed", "explored", "ran once", "ran only natively", "skipped", "did not run"}
	tests, subtests := newTally(labels...), newTally(labels...)
	for _, t := range s.Tests {
		if isScenario(s, t) {
			continue
		}
		tests.counts[Depth(t, s.Native)]++
		for _, sub := range t.Subtests {
			part := summary.Test{Verdict: sub.Verdict, Exhausted: t.Exhausted}
			if sub.Verdict != summary.Incomplete {
				part.Schedules = t.Schedules
			}
			subtests.counts[Depth(part, s.Native)]++
		}
	}
	lines := tests.line("test") + subtests.line("subtest")
	if s.Unraced > 0 {
		lines += fmt.Sprintf("racehunt: %s ran under -race: the first of each test, all that did something new, and a sample\n", text.Counted(s.Schedules-s.Unraced, "schedule"))
	}
	if slices.ContainsFunc(s.Findings, func(f summary.Finding) bool { return f.StallNS > 0 }) {
		lines += "racehunt: a stall is a hold-up such as a busy machine has; -slack 0 rules them out\n"
	}
	if len(s.Accepted) > 0 && s.Settings["-update-baseline"] == "" {
		lines += fmt.Sprintf("racehunt: the baseline accepted %s\n", text.Counted(len(s.Accepted), "finding"))
	}
	if s.Shard.Of > 1 { // another shard may have seen them
		return lines
	}
	for _, entry := range s.Stale[:min(len(s.Stale), maxStale)] {
		lines += "racehunt: in the baseline, but not seen: " + text.Line(entry) + "\n"
	}
	if more := len(s.Stale) - maxStale; more > 0 {
		lines += fmt.Sprintf("racehunt: and %s more\n", text.Count(more))
	}
	return lines
}
