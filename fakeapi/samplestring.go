package fakeapi

import (
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode/utf8"
)

// formatSamples use names and addresses that are reserved for examples, or loopback.
var formatSamples = map[string]string{
	"date-time": "2026-01-01T00:00:00Z", "date": "2026-01-01", "time": "00:00:00Z", "duration": "P1D",
	"email": "user@example.com", "idn-email": "user@example.com", "hostname": "example.com", "idn-hostname": "example.com",
	"uri": "https://example.com/", "url": "https://example.com/", "iri": "https://example.com/", "uri-reference": "https://example.com/",
	"ipv4": "127.0.0.1", "ipv6": "::1", "uuid": exampleUUID, "uuid4": exampleUUID, "guid": exampleUUID,
	"json-pointer": "/example", "byte": "ZXhhbXBsZQ==", "base64": "ZXhhbXBsZQ==",
}

const (
	exampleUUID = "123e4567-e89b-42d3-a456-426614174000"
	// longestSample bounds what a schema's minLength or counted repeats can ask for.
	longestSample = 1 << 14
)

func sampleString(fields object) string { return nthString(fields, 0) }

// nthString makes a string that fits a schema's format, pattern and lengths.
func nthString(fields object, nth int) string {
	least, _ := fields["minLength"].(float64)
	most, limited := fields["maxLength"].(float64)
	if !limited {
		most = longestSample
	}
	shortest, longest := int(min(max(least, 0), longestSample)), int(min(max(most, 0), longestSample))

	s, formatted := formatSamples[text(fields["format"])]
	if !formatted {
		if s = "example"; nth > 0 {
			s = strconv.Itoa(nth) + s
		}
		s = s[:min(len(s), longest)]
	}
	s += strings.Repeat("x", max(shortest-len(s), 0))

	// A pattern beyond Go's syntax, such as one that looks ahead, is passed over.
	pattern, err := regexp.Compile(text(fields["pattern"]))
	if err != nil || pattern.MatchString(s) {
		return s
	}
	parsed, _ := syntax.Parse(pattern.String(), syntax.Perl) // it has just compiled
	var w matchWriter
	w.write(parsed)
	// Write it again, with repeats to make up the length.
	w = matchWriter{wanted: shortest - utf8.RuneCount(w.text)}
	w.write(parsed)
	return string(w.text) + strings.Repeat("x", max(w.wanted, 0))
}

// matchWriter writes a text that matches a regular expression.
type matchWriter struct {
	text   []byte
	wanted int // characters still to be added by optional repeats
}

func (w *matchWriter) write(re *syntax.Regexp) {
	if len(w.text) > longestSample {
		return
	}
	switch re.Op {
	case syntax.OpLiteral:
		w.text = append(w.text, string(re.Rune)...)
	case syntax.OpCharClass:
		w.text = utf8.AppendRune(w.text, plainestIn(re.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		w.text = append(w.text, 'x')
	case syntax.OpCapture, syntax.OpAlternate:
		w.write(re.Sub[0])
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			w.write(sub)
		}
	case syntax.OpQuest:
		w.repeat(re.Sub[0], 0, 1)
	case syntax.OpStar:
		w.repeat(re.Sub[0], 0, -1)
	case syntax.OpPlus:
		w.repeat(re.Sub[0], 1, -1)
	case syntax.OpRepeat:
		w.repeat(re.Sub[0], re.Min, re.Max)
	}
}

// repeat takes -1 for no upper limit.
func (w *matchWriter) repeat(re *syntax.Regexp, least, most int) {
	for range least {
		w.write(re)
	}
	for n := least; w.wanted > 0 && n != most; n++ {
		var once matchWriter
		if once.write(re); len(once.text) == 0 {
			return
		}
		w.text, w.wanted = append(w.text, once.text...), w.wanted-utf8.RuneCount(once.text)
	}
}

// plainestIn picks from a character class, given as the ends of its ranges.
func plainestIn(ranges []rune) rune {
	for _, r := range "aA1-_. " {
		for i := 0; i < len(ranges); i += 2 {
			if ranges[i] <= r && r <= ranges[i+1] {
				return r
			}
		}
	}
	if len(ranges) == 0 {
		return 'x' // nothing can match
	}
	return ranges[0]
}
