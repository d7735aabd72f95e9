package testlog

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/racehunt/racehunt/internal/text"
)

// This file compares messages with each other, and with the calls that may have printed them.

var (
	testifyError = regexp.MustCompile(`(?ms)^\s*Error:\s+(.*?)(?:^\s*(?:Diff|Test|Messages):|\z)`)
	causeMark    = regexp.MustCompile(`:\s`)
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
	words := allWords(message)
	return words[:min(len(words), comparedWords)]
}

// allWords leaves out numbers, addresses and paths.
func allWords(message string) (words []string) {
	for field := range strings.FieldsSeq(essence(message)) {
		if strings.Count(field, "/")+strings.Count(field, `\`) < 2 {
			words = append(words, wordPattern.FindAllString(field, -1)...)
		}
	}
	return slices.DeleteFunc(words, func(word string) bool { return strings.ContainsAny(word, "0123456789") })
}

func sameWords(a, b string) bool { return a == b || slices.Equal(allWords(a), allWords(b)) }

// sameError reports whether two errors say the same. Wrapping puts the cause last, and that must agree too.
func sameError(a, b string) bool { return similar(a, b) && similar(causeOf(a), causeOf(b)) }

func causeOf(message string) string {
	parts := causeMark.Split(strings.TrimSpace(essence(message)), -1)
	for _, part := range slices.Backward(parts) {
		if len(wordsOf(part)) > 0 {
			return part
		}
	}
	return ""
}

// A call is the one on a line of source that is likeliest to fail a test.
type call struct {
	name   string
	format []string // the fixed parts of what it prints, if it is one of testing's
	errors []bool   // for each value after those, whether it seems to be an error
}

var (
	callPattern = regexp.MustCompile(`(\w+)\(\s*("(?:[^"\\]|\\.)*"|` + "`[^`]*`" + `)?`)
	reports     = regexp.MustCompile(`^(Error|Fatal|Log)f?$`)
	verbs       = regexp.MustCompile(`%[-+# 0-9.*\[\]]*[a-zA-Z%]`)
)

func readCall(code string) (c call) {
	for _, at := range callPattern.FindAllStringSubmatchIndex(code, -1) {
		name, rest := code[at[2]:at[3]], code[at[1]:]
		if literal, err := strconv.Unquote(code[max(at[4], 0):max(at[5], 0)]); err == nil && reports.MatchString(name) {
			c = call{name: name, format: verbs.Split(literal, -1)}
			for _, argument := range arguments(rest) {
				c.errors = append(c.errors, errorName.MatchString(argument))
			}
			return c
		}
		if c.name == "" {
			c.name = name
			c.errors = []bool{errorName.MatchString(rest) || strings.HasSuffix(name, "NoError")}
		}
	}
	return c
}

var errorName = regexp.MustCompile(`\berr|Err`)

// arguments splits the rest of a call, which follows its first argument.
func arguments(code string) (all []string) {
	depth := 0
	for _, c := range code {
		switch {
		case strings.ContainsRune("([{", c):
			depth++
		case strings.ContainsRune(")]}", c):
			depth--
		}
		switch {
		case depth < 0:
			return all
		case c == ',' && depth == 0:
			all = append(all, "")
		case len(all) > 0:
			all[len(all)-1] += string(c)
		}
	}
	return all
}

// agrees reports whether two messages that c can print tell of the same errors. Other values may differ.
func (c call) agrees(a, b string) bool {
	if c.format == nil {
		return similar(a, b) && (!slices.Contains(c.errors, true) || sameError(a, b))
	}
	as, bs := c.values(a), c.values(b)
	for i := range min(len(as), len(bs)) {
		isError := i < len(c.errors) && c.errors[i] || i == len(c.format)-1 && slices.Contains(c.errors[min(i, len(c.errors)):], true)
		if isError && !sameError(as[i], bs[i]) {
			return false
		}
	}
	return c.hasWords() || similar(a, b)
}

// values returns what follows each fixed part of a message, as far as it goes by c's format.
func (c call) values(message string) (values []string) {
	rest := text.Squeeze(message)
	for i, part := range c.format {
		part = text.Squeeze(part)
		if part == "" && i > 0 && i == len(c.format)-1 {
			break
		}
		value, after, found := strings.Cut(rest, part)
		if !found {
			break
		}
		if rest = after; i > 0 {
			values = append(values, value)
		}
	}
	return append(values, rest)
}

// hasWords reports whether c's own words are enough to know it by. Those of "err: %v" are not.
func (c call) hasWords() bool { return len(wordsOf(strings.Join(c.format, " "))) > 1 }

// canPrint reports whether the first line of a message goes as c's format does.
func (c call) canPrint(message string) bool {
	firstLine, _, goesOn := strings.Cut(strings.TrimSpace(message), "\n")
	rest := text.Squeeze(firstLine)
	for i, part := range c.format {
		part, _, ends := strings.Cut(part, "\n")
		before, after, found := strings.Cut(rest, text.Squeeze(part))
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
