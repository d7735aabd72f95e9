package testlog

import (
	"regexp"
	"strconv"
	"strings"
)

// This file reads a stack that a logger has folded into one line.

const quotedText = `"(?:[^"\\]|\\.)*"`

var (
	quoted = regexp.MustCompile(quotedText)
	// panicValue matches the member in which a structured log has what recover gave.
	panicValue = regexp.MustCompile(`(?i)\b(?:err|error|panic|recover|recovered)"?[:=] ?(` + quotedText + `)`)
)

// unfold reads the lines within text, and reports whether it has a stack that way.
func (s *stream) unfold(text string) bool {
	lines := unfolded(text)
	if lines == "" {
		return false
	}
	s.endMessage()
	for line := range strings.Lines(lines) {
		if line = strings.TrimSpace(line); s.report == nil || !s.continueReport(line) {
			s.beginReport(line)
		}
	}
	s.endReport()
	return true
}

func unfolded(text string) string {
	switch {
	case !strings.Contains(text, "goroutine "):
	case strings.Contains(text, "]:#012"): // as syslog escapes a line break
		return strings.ReplaceAll(text, "#012", "\n")
	case strings.Contains(text, `]:\n`):
		for _, value := range quoted.FindAllString(text, -1) {
			if stack, _ := strconv.Unquote(value); strings.Contains(stack, "]:\n") && strings.Contains(stack, "\npanic(") {
				return recoveredLine(text, value) + stack
			}
		}
	}
	return ""
}

// recoveredLine returns a panic's first line, if a member other than that with the stack has its message.
func recoveredLine(text, stack string) string {
	m := panicValue.FindStringSubmatch(text)
	if m == nil || m[1] == stack {
		return ""
	}
	message, _ := strconv.Unquote(m[1]) // with none, any message matches
	return "recovered panic: " + message + "\n"
}
