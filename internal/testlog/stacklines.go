package testlog

import (
	"regexp"
	"strings"
)

// The lines of Go's reports are known by how they end, so whatever syslog, a
// container or a logger has put before them needs no pattern of its own.
var (
	goroutineLine = regexp.MustCompile(`\bgoroutine \d+ (?:gp=.* )?\[.*\](?: \{.*\})?:$`)
	creatorLine   = regexp.MustCompile(`\bcreated by \S+(?: in goroutine \d+)?$`)
	fileLine      = regexp.MustCompile(`(\S+\.(?:go|s):\d+)(?: \+0x\w+)?(?: fp=.*)?$`)
	raceHeading   = regexp.MustCompile(`\b(?:(?:Previous )?(?i:(?:atomic )?(?:read|write)) at 0x\w+ by .*|Goroutine \d+ \(\w+\) created at):$`)
	crashLine     = regexp.MustCompile(`(?:^|[\s\]"=])(?:(fatal error: .*)|panic(?: serving \S+)?: (.*))`)

	// These are of pprof's goroutine?debug=1, which has a line for each frame.
	profileHeading = regexp.MustCompile(`(?:^|\s)@(?: 0x\w+)+$`)
	profileFrame   = regexp.MustCompile(`#\s+0x\w+\s+(\S+)\+0x\w+\s+(.+:\d+)$`)
)

const raceBanner = "WARNING: DATA RACE"

// heading returns the line with which a goroutine begins, if text ends in one.
func heading(text string) string {
	switch {
	case strings.HasSuffix(text, ":") && strings.Contains(text, "goroutine "):
		return goroutineLine.FindString(text)
	case strings.Contains(text, "@ 0x") && profileHeading.MatchString(text):
		return "goroutine 0 [waiting]:"
	}
	return ""
}

// frameText returns the part of a frame that text ends in, as a traceback has it, or "".
func frameText(text string) string {
	if strings.HasSuffix(text, ")") {
		open := strings.LastIndexByte(text, '(')
		if open < 1 {
			return ""
		}
		function := typeArguments.ReplaceAllString(lastName(text[:open]), "[...]")
		return function + "()"
	}
	if strings.Contains(text, "created by ") {
		return creatorLine.FindString(text)
	}
	if strings.Contains(text, "#") {
		if m := profileFrame.FindStringSubmatch(text); m != nil {
			return m[1] + "()\n\t" + m[2]
		}
	}
	if !strings.Contains(text, ".go:") && !strings.Contains(text, ".s:") {
		return ""
	}
	if m := fileLine.FindStringSubmatch(text); m != nil {
		return "\t" + m[1]
	}
	return ""
}

// lastName returns the last word of text. Spaces within type arguments do not end it.
func lastName(text string) string {
	depth := 0
	for i := len(text) - 1; i >= 0; i-- {
		switch c := text[i]; {
		case c == ']':
			depth++
		case c == '[':
			depth--
		case depth == 0 && (c == ' ' || c == '\t'):
			return text[i+1:]
		}
	}
	return text
}
