package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/racehunt/racehunt/internal/text"

	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

// The elements have only the attributes that Jenkins' schema allows.

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Time     string `xml:"time,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	Skipped int         `xml:"skipped,attr"`
	Cases   []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// JUnit returns junit.xml: a suite for each package, and a case for each test.
// A run that did not do all that was asked has one more case, with an error.
func JUnit(s *summary.Summary, folder string) []byte {
	all := junitSuites{junitCounts: junitCounts{Name: "racehunt", Time: junitTime(s.Seconds)}}
	add := func(name string, seconds float64, cases ...junitCase) {
		suite := junitSuite{junitCounts: junitCounts{Name: name, Time: junitTime(seconds)}, Cases: cases}
		for _, c := range cases {
			suite.count(c)
			all.count(c)
			if c.Skipped != nil {
				suite.Skipped++
			}
		}
		all.Suites = append(all.Suites, suite)
	}
	for _, tests := range byPackage(s.Cases()) {
		var cases []junitCase
		var seconds float64
		for _, t := range tests {
			cases, seconds = append(cases, junitCaseOf(s, t, folder)), seconds+t.Seconds
		}
		add(text.Line(tests[0].Package), seconds, cases...)
	}
	if s.Reason != "" {
		add("racehunt", 0, junitCase{Name: "run", Class: "racehunt", Time: junitTime(0), Error: problem("incomplete", s.Reason, s.Reason)})
	}
	words, _ := xml.MarshalIndent(all, "", "  ") // these types cannot fail
	return fmt.Appendf(nil, "%s%s\n", xml.Header, words)
}

func (n *junitCounts) count(c junitCase) {
	switch n.Tests++; {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	}
}

func junitCaseOf(s *summary.Summary, t summary.Test, folder string) junitCase {
	c := junitCase{Name: text.Line(t.Name), Class: text.Line(t.Package), Time: junitTime(t.Seconds)}
	output := append([]string{text.Counted(t.Schedules, "schedule") + ", " + coverage(t)}, t.Notes...)
	findings := findingsOf(s, t)
	var descriptions []string
	for _, f := range findings {
		descriptions = append(descriptions, describe(f, folder))
	}
	switch {
	case s.Surprise(t) && len(findings) > 0:
		f := findings[0]
		c.Failure = problem(f.Kind, f.Message, strings.Join(descriptions, "\n"))
	case s.Surprise(t):
		c.Failure = problem("surprise", neverFailed, neverFailed)
	case t.Verdict == summary.Incomplete:
		c.Error = problem("incomplete", t.Reason, t.Reason)
	case t.Verdict == summary.Uncontrolled:
		c.Skipped = problem("", "not explored, because "+t.Reason, "")
	case t.Verdict == summary.Skip:
		c.Skipped = problem("", cmp.Or(t.Reason, "the test skipped itself"), "")
	case len(findings) > 0:
		output = append(append(output, "failed, as it should:"), descriptions...)
	}
	c.Output = text.Text(strings.Join(output, "\n"))
	return c
}

const neverFailed = "this variant is faulty, but no schedule showed it"

func problem(kind, message, words string) *junitProblem {
	firstLine, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	return &junitProblem{Message: text.Line(text.Clip(firstLine, 300)), Type: text.Line(kind), Text: text.Text(words)}
}

func junitTime(seconds float64) string { return fmt.Sprintf("%.3f", seconds) }
