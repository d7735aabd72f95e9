package text

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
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

// List joins up to most items, as in "a, b and c".
func List(items []string, most int) string {
	if len(items) > most {
		items = append(slices.Clone(items[:most]), fmt.Sprint(len(items)-most, " more"))
	}
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

// Duration writes d to two or three digits, as in "10 ms".
func Duration(d time.Duration) string {
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{time.Second, "s"}, {time.Millisecond, "ms"}, {time.Microsecond, "µs"}} {
		if n := float64(d) / float64(unit.size); n >= 9.95 {
			return fmt.Sprintf("%.0f %s", n, unit.name)
		} else if n >= 0.9995 {
			return fmt.Sprintf("%.2g %s", n, unit.name)
		}
	}
	return fmt.Sprint(int64(d), " ns")
}
