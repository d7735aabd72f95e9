package testlog

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file compares messages with each other, and with the calls that may have printed them.

var (
	testifyError = regexp.MustCompile(`(?ms)^\s*Error:\s+(.*?)(?:^\s*(?:Diff|Test|Messages):|\z)`)
	wordPattern  = regexp.MustCompile(`[\pL\pN_]+`)
)

// essence returns a message without testify's paths and labels.
func essence(message string) string {
	if m := testifyError.FindStringSubmatch(message); m != nil {
		return m[1]
	}
	return message
}

const (
	// comparedWords is how far two messages are compared. What comes later tends to be a dump of values.
	comparedWords = 12
	// Two messages are similar if they share this much of the shorter one's words.
	sharedWords = 0.7
)

// similar reports whether two messages say the same, numbers and a few values apart.
func similar(a, b string) bool {
	shorter, longer := wordsOf(a), wordsOf(b)
	if len(shorter) > len(longer) {
		shorter, longer = longer, shorter
	}
	if len(shorter) == 0 {
		return len(longer) == 0
	}
	shared := slices.DeleteFunc(slices.Clone(shorter), func(word string) bool { return !slices.Contains(longer, word) })
	return float64(len(shared)) >= sharedWords*float64(len(shorter))
}

func wordsOf(message string) []string {
	words := slices.DeleteFunc(wordPattern.FindAllString(essence(message), -1), func(word string) bool { return strings.ContainsAny(word, "0123456789") })
	return words[:min(len(words), comparedWords)]
}

// A call is the one on a line of source that is likeliest to fail a test.
type call struct {
	name   string
	format []string // the fixed parts of what it prints, if it is one of testing's
}

var (
	callPattern = regexp.MustCompile(`(\w+)\(\s*("(?:[^"\\]|\\.)*"|` + "`[^`]*`" + `)?`)
	reports     = regexp.MustCompile(`^(Error|Fatal|Log)f?$`)
	verbs       = regexp.MustCompile(`%[-+# 0-9.*\[\]]*[a-zA-Z%]`)
)

func readCall(code string) (c call) {
	for _, m := range callPattern.FindAllStringSubmatch(code, -1) {
		if literal, err := strconv.Unquote(m[2]); err == nil && reports.MatchString(m[1]) {
			return call{m[1], verbs.Split(literal, -1)}
		}
		if c.name == "" {
			c.name = m[1]
		}
	}
	return c
}

// hasWords reports whether c's own words are enough to know it by. Those of "err: %v" are not.
func (c call) hasWords() bool { return len(wordsOf(strings.Join(c.format, " "))) > 1 }

// canPrint reports whether the first line of a message goes as c's format does.
func (c call) canPrint(message string) bool {
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	firstLine, _, goesOn := strings.Cut(strings.TrimSpace(message), "\n")
	rest := squeeze(firstLine)
	for i, part := range c.format {
		part, _, ends := strings.Cut(part, "\n")
		before, after, found := strings.Cut(rest, squeeze(part))
		switch {
		case !found || i == 0 && before != "": // a value can have run past the end of the line
			return i > 0 && (goesOn || len(message) >= MaxMessage)
		case ends:
			return true
		}
		rest = after
	}
	return true
}
