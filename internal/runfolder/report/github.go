package report

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/text"

	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

// GitHub drops a step summary of more than 1 MiB, so each part has a limit.
const (
	maxListed  = 50
	maxMessage = 2000
)

var (
	commandData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	commandProperty = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

// maxAnnotations is how many errors GitHub keeps of one step.
const maxAnnotations = 10

// Annotations returns the workflow commands that make GitHub Actions show each
// finding at its decisive line. If there are too many, the last says so.
func Annotations(s *summary.Summary) string {
	var lines []string
	annotate := func(place, title, message string) {
		lines = append(lines, fmt.Sprintf("::error %stitle=%s::%s\n", place, commandProperty.Replace(text.Line("racehunt: "+title)),
			commandData.Replace(text.Text(strings.TrimSpace(message)))))
	}
	if s.Reason != "" { // first, since nothing else says that findings may be missing
		annotate("", "incomplete", text.Clip(s.Reason, maxMessage))
	}
	for _, f := range byImportance(unexpected(s)) {
		place := ""
		if f.File != "" {
			place = fmt.Sprintf("file=%s,line=%d,", commandProperty.Replace(text.Line(cmp.Or(f.RepoFile, f.File))), max(f.Line, 1))
		}
		annotate(place, f.Kind+" in "+f.Test, brief(f))
	}
	for _, t := range s.Tests {
		if t.Verdict == summary.Pass && s.Surprise(t) {
			annotate("", t.Name, neverFailed)
		}
	}
	if all := len(lines); all > maxAnnotations {
		lines = lines[:maxAnnotations-1]
		annotate("", "more", fmt.Sprintf("%d more are in the log and in summary.json.", all-len(lines)))
	}
	return strings.Join(lines, "")
}

// byImportance puts first the findings that need no stall, which any machine can
// have. Among equals, one that replays comes first, and then the more frequent.
func byImportance(findings []summary.Finding) []summary.Finding {
	doubt := func(f summary.Finding) (points int) {
		if slices.Contains(f.Needs, "stall") {
			points += 2
		}
		if !f.Replayable {
			points++
		}
		return points
	}
	return slices.SortedStableFunc(slices.Values(findings), func(a, b summary.Finding) int {
		return cmp.Or(cmp.Compare(doubt(a), doubt(b)), cmp.Compare(b.Repeats, a.Repeats))
	})
}

// brief describes f to someone who has the run's folder as an artifact.
func brief(f summary.Finding) string {
	f.Message, f.Cause = text.Clip(f.Message, maxMessage), text.Clip(f.Cause, maxMessage)
	return describe(f, "")
}

// AppendStepSummary adds the run to a GitHub Actions step summary. A shard that
// passed adds nothing, since the merge speaks for it.
func AppendStepSummary(file string, s *summary.Summary) error {
	if s.Shard.Of > 1 && s.Verdict == summary.Pass {
		return nil
	}
	f, err := os.OpenFile(file, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
	if err != nil {
		return err
	}
	_, err = f.WriteString(stepSummary(s))
	return cmp.Or(err, f.Close())
}

// stepSummary keeps all that users wrote inside code, where Markdown has no say.
func stepSummary(s *summary.Summary) string {
	var b strings.Builder
	fmt.Fprintf(&b, "## racehunt: %s\n\n", headline(s))
	if s.Reason != "" {
		b.WriteString("The run is incomplete:\n\n" + codeBlock(text.Clip(s.Reason, maxMessage)))
	}
	findings := byImportance(unexpected(s))
	for _, f := range findings[:min(len(findings), maxListed)] {
		fmt.Fprintf(&b, "### %s\n\n%s", codeSpan(f.Package+" "+f.Test), codeBlock(brief(f)))
	}
	if len(findings) > maxListed {
		fmt.Fprintf(&b, "The other %d are in summary.json.\n\n", len(findings)-maxListed)
	}

	var explored, levelled, orders int
	var remarks []string
	for _, t := range s.Tests {
		remark := func(words string) {
			remarks = append(remarks, fmt.Sprintf("- %s: %s\n", codeSpan(t.Package+" "+t.Name), words))
		}
		switch orders += t.Orders; {
		case t.Verdict == summary.Pass && s.Surprise(t):
			remark(neverFailed)
		case t.Verdict == summary.Incomplete || t.Verdict == summary.Uncontrolled:
			remark(string(t.Verdict) + ", " + codeSpan(t.Reason))
		case t.Verdict == summary.Pass:
			if explored++; t.Saturated || t.Exhausted || t.Schedules == 1 {
				levelled++
			}
		}
	}
	b.WriteString("| Tests | Passed | Of those, coverage levelled off | Schedules | Steps | Iterations | Cross-goroutine orders |\n" +
		"| --: | --: | --: | --: | --: | --: | --: |\n")
	fmt.Fprintf(&b, "| %s | %s | %s | %s | %s | %s | %s |\n\n", text.Count(len(s.Tests)), text.Count(explored), text.Count(levelled),
		text.Count(s.Schedules), text.Count(s.Steps), text.Count(s.Iters), text.Count(orders))
	if len(remarks) > maxListed {
		remarks = append(remarks[:maxListed], fmt.Sprintf("- and %d more\n", len(remarks)-maxListed))
	}
	if len(remarks) > 0 {
		b.WriteString(strings.Join(remarks, "") + "\n")
	}
	return b.String() + "To repeat the run:\n\n" + codeBlock(text.Clip(s.Command, maxMessage))
}

func codeSpan(words string) string {
	words = text.Line(text.Clip(words, 300))
	ticks := fence(words, "`")
	return ticks + " " + words + " " + ticks
}

func codeBlock(words string) string {
	words = text.Text(strings.TrimSpace(words))
	ticks := fence(words, "```")
	return ticks + "text\n" + words + "\n" + ticks + "\n\n"
}

// fence returns a run of backticks that text does not hold.
func fence(text, ticks string) string {
	for strings.Contains(text, ticks) {
		ticks += "`"
	}
	return ticks
}
