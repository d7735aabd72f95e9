package text

import (
	"fmt"
	"regexp"
	"strings"
)

// Count writes n with commas.
func Count[N int | int64](n N) string {
	digits := fmt.Sprint(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Counted writes n and a noun, which takes an s unless n is 1.
func Counted[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

var shellSafe = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// ShellWord quotes a word of a command that the user may paste.
func ShellWord(word string) string {
	if shellSafe.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
