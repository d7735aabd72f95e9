package summary

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/text"
)

// ReplayCommand returns the shell command that replays f, whose replay file is at the given path.
func (f Finding) ReplayCommand(file string, flags ...string) string {
	if strings.HasPrefix(file, "-") {
		file = "./" + file
	}
	words := slices.Concat([]string{"racehunt", "replay"}, flags, []string{filepath.ToSlash(file)}, f.ReplayWith)
	for i, word := range words {
		words[i] = text.ShellWord(word)
	}
	return strings.Join(words, " ")
}
