package report

import (
	"bytes"
	"encoding/xml"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

func failing(text string) *summary.Summary {
	return &summary.Summary{Verdict: summary.Fail, Command: text,
		Tests: []summary.Test{{Package: "p", Name: text, Verdict: summary.Fail}},
		Findings: []summary.Finding{{Package: "p", Test: text, Kind: "assert", Message: text, Cause: text,
			File: "a.go", RepoFile: "svc/a,b.go", Line: 12, Replay: "findings/a/replay.json"}}}
}

func TestUsersTextStaysText(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"\n", "\r", "::error::", "::", "##[error]", "%0A", ",", "`", "```", "\n```\n", "\n# x",
		"<b>", "]]>", "&", "\x00", "\x1b[2J", "\xff", "\u202e", "\ufffe", "x", " "})
	rapid.Check(t, func(t *rapid.T) {
		s := failing(strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), ""))

		var parsed junitSuites
		require.NoError(t, xml.Unmarshal(JUnit(s, "out"), &parsed))
		require.Equal(t, 1, parsed.Failures)

		command, ok := strings.CutPrefix(Annotations(s), "::error file=svc/a%2Cb.go,line=12,title=")
		require.True(t, ok)
		title, _, _ := strings.Cut(command, "::")
		require.NotContains(t, title, ",")
		require.Equal(t, len(command)-1, strings.IndexAny(command, "\r\n\x1b"))
		require.NotContains(t, command, "##[")

		// Outside its code blocks, a step summary has the same lines whatever the text.
		require.Len(t, outsideCode(stepSummary(s)), len(outsideCode(stepSummary(failing("x")))))
	})
}

func outsideCode(markdown string) (lines []string) {
	open := ""
	for line := range strings.Lines(markdown) {
		switch trimmed := strings.TrimSpace(line); {
		case open != "" && strings.HasPrefix(trimmed, open):
			open = ""
		case open != "":
		case strings.HasPrefix(trimmed, "```"):
			open = strings.TrimSuffix(trimmed, "text")
		default:
			lines = append(lines, line)
		}
	}
	return lines
}

func TestJUnitVerdicts(t *testing.T) {
	s := &summary.Summary{Reason: "interrupted", Findings: []summary.Finding{{Test: "expected", Kind: "invariant"}}, Tests: []summary.Test{
		{Name: "passed", Verdict: summary.Pass},
		{Name: "expected", Verdict: summary.Fail, Expect: summary.Fail},
		{Name: "never failed", Verdict: summary.Pass, Expect: summary.Fail},
		{Name: "skipped", Verdict: summary.Skip},
		{Name: "uncontrolled", Verdict: summary.Uncontrolled},
		{Name: "incomplete", Verdict: summary.Incomplete},
	}}
	var parsed junitSuites
	require.NoError(t, xml.Unmarshal(JUnit(s, ""), &parsed))
	require.Equal(t, junitCounts{Name: "racehunt", Tests: 7, Failures: 1, Errors: 2, Time: "0.000"}, parsed.junitCounts)
	require.Equal(t, 2, parsed.Suites[0].Skipped)
	require.NotNil(t, parsed.Suites[0].Cases[2].Failure)
	require.NotContains(t, Annotations(s), "expected")
}

func TestJUnitFitsJenkinsSchema(t *testing.T) {
	allowed := map[string]string{"testsuites": "name time tests failures errors", "testsuite": "name time tests failures errors skipped",
		"testcase": "name time classname", "failure": "type message", "error": "type message", "skipped": "type message", "system-out": ""}
	s := failing("x")
	s.Reason, s.Tests = "interrupted", append(s.Tests, summary.Test{Name: "skipped", Verdict: summary.Skip})
	seen, d := map[string]bool{}, xml.NewDecoder(bytes.NewReader(JUnit(s, "")))
	for token, err := d.Token(); err == nil; token, err = d.Token() {
		if element, ok := token.(xml.StartElement); ok {
			seen[element.Name.Local] = true
			for _, attribute := range element.Attr {
				require.Contains(t, strings.Fields(allowed[element.Name.Local]), attribute.Name.Local, element.Name.Local)
			}
		}
	}
	require.ElementsMatch(t, slices.Collect(maps.Keys(allowed)), slices.Collect(maps.Keys(seen)))
}

func TestImportantAnnotationsAreKept(t *testing.T) {
	s := failing("x")
	plain, stalled := s.Findings[0], s.Findings[0]
	plain.Kind, stalled.Needs, s.Reason = "race", []string{"stall"}, "interrupted"
	s.Findings = append(slices.Repeat([]summary.Finding{stalled}, 12), plain)
	lines := slices.Collect(strings.Lines(Annotations(s)))
	require.Len(t, lines, maxAnnotations)
	require.Contains(t, lines[0], "interrupted")
	require.Contains(t, lines[1], "race in x")
	require.Contains(t, lines[9], "5 more")
}

func TestStepSummaryFitsGitHub(t *testing.T) {
	s := failing(strings.Repeat("\x00", 10_000))
	for range 500 {
		s.Findings = append(s.Findings, s.Findings[0])
	}
	require.Less(t, len(stepSummary(s)), 1<<20)
}

func TestScenarioNamesWhatBroke(t *testing.T) {
	for rule, want := range map[string]string{"missing-result": `pairing +BROKEN`, "tool-set-unchanged": `invariant +BROKEN`, "": `finding +FOUND.*assert`} {
		s := failing("x")
		s.Settings, s.Findings[0].Rule = map[string]string{"-scenario": "x"}, rule
		require.Regexp(t, want, Conclusion(s, ""))
	}
}
