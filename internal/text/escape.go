// Package text words counts and commands, and keeps other people's text from
// acting on a terminal or a CI log.
package text

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Line writes out whatever a terminal would obey or hide, such as control
// characters and changes of direction, as a Go escape.
func Line(s string) string { return escape(s, "") }

// Text is Line for text whose line breaks and tabs are to stay.
func Text(s string) string {
	lines := strings.Split(escape(strings.ReplaceAll(s, "\r\n", "\n"), "\n\t"), "\n")
	for i, line := range lines {
		// GitHub's runner obeys "::command::" at the start of a line, however indented.
		if strings.HasPrefix(strings.TrimSpace(line), "::") {
			lines[i] = strings.Replace(line, "::", `\x3a:`, 1)
		}
	}
	return strings.Join(lines, "\n")
}

// Indent returns Text(s) with prefix before each line and a newline after it.
func Indent(s, prefix string) string {
	var b strings.Builder
	for line := range strings.Lines(Text(strings.TrimRight(s, "\n"))) {
		b.WriteString(strings.TrimRight(prefix+line, " \t\n") + "\n")
	}
	return b.String()
}

func escape(s, kept string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) || strings.ContainsRune(kept, r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	// CI runners obey "##[command]" anywhere in a line.
	return strings.ReplaceAll(b.String(), "##[", `##\x5b`)
}

var colour = regexp.MustCompile(`\x1b\[[0-9;:]*m`)

// Uncoloured drops the codes by which a program colours its output.
func Uncoloured(s string) string { return colour.ReplaceAllString(s, "") }

// Clip shortens s to at most width characters, of which the last then is an ellipsis.
func Clip(s string, width int) string {
	seen, last := 0, 0
	for i := range s {
		if seen == width {
			return s[:last] + "…"
		}
		seen, last = seen+1, i
	}
	return s
}

// ClipLine is Clip for a line that goes to a terminal.
func ClipLine(s string, width int) string { return Line(Clip(s, width)) }

// Squeeze puts s on one line, with single spaces.
func Squeeze(s string) string { return strings.Join(strings.Fields(s), " ") }
