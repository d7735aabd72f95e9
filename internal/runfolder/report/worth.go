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

// What can have been done with a test, in words that follow a count.
const (
	failed     = "failed"
	searched   = "searched"
	cutShort   = "searched in part"
	oneOrder   = "with only one order"
	unsearched = "not searched"
	onlyPlain  = "run only by go test"
	natively   = "run only natively"
	skipped    = "skipped"
	notRun     = "not run"
)

var depths = map[summary.Checked]string{
	summary.OnlyPlain: onlyPlain, summary.Unsearched: unsearched, summary.OneOrder: oneOrder, summary.Searched: searched, summary.Exhausted: searched,
}

// Depth says what was done with a test, in words that follow a count.
func Depth(t summary.Test, native bool) string {
	switch {
	case t.Verdict == summary.Fail:
		return failed
	case t.Verdict == summary.Skip:
		return skipped
	case native && t.Schedules > 0:
		return natively
	case t.Verdict == summary.Incomplete && t.Checked == summary.Searched:
		return cutShort
	case t.Checked != "":
		return depths[t.Checked]
	case t.Schedules == 0 || t.Verdict == summary.Uncontrolled:
		return notRun
	case t.Schedules == 1 && !t.Exhausted: // an older summary does not say why
		return unsearched
	}
	return searched
}

// maxUnsearched is how many tests are named for that.
const maxUnsearched = 8

// worth returns the lines that say what a pass rests on.
func worth(s *summary.Summary) string {
	labels := []string{failed, searched, cutShort, oneOrder, unsearched, onlyPlain, natively, skipped, notRun}
	tests, subtests := newTally(labels...), newTally(labels...)
	var short []string
	for _, t := range s.Tests {
		if isScenario(s, t) {
			continue
		}
		depth := Depth(t, s.Native)
		tests.counts[depth]++
		if depth == unsearched && t.Verdict != summary.Incomplete { // else it has a reason of its own
			short = append(short, t.Name)
		}
		for _, sub := range t.Subtests {
			part := summary.Test{Verdict: sub.Verdict, Checked: sub.Checked, Exhausted: t.Exhausted}
			if sub.Verdict != summary.Incomplete {
				part.Schedules = t.Schedules
			}
			subtests.counts[Depth(part, s.Native)]++
		}
	}
	lines := tests.line("test") + subtests.line("subtest")
	if len(short) > 0 && s.Settings["-runs"] != "1" && s.Shard.Of <= 1 {
		lines += fmt.Sprintf("racehunt: the time ran out before these were searched: %s; give more -time\n",
			text.Line(text.List(short, maxUnsearched)))
	}
	if s.Settings["-plain"] == "false" {
		lines += "racehunt: go test -race itself was not run (-plain=false)\n"
	}
	if slices.ContainsFunc(s.Failures(), func(f summary.Finding) bool { return f.StallNS > 0 && f.Package != "scenarios" }) {
		lines += "racehunt: a stall is a goroutine being held up, as on a busy machine; with -warn stall such findings do not fail the run\n"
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
