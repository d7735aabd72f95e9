//go:build unix

package corpus

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/racehunt/racehunt/internal/campaign"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

// TestCorpusAsUsersRunIt gives the corpus to whole campaigns, with their census, their turns and their explanations.
func TestCorpusAsUsersRunIt(t *testing.T) {
	names := []string{"pairs"}
	if os.Getenv("CORPUS_SLOW") != "" {
		names = append(names, "planted", "traps", "boot")
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join("testdata", name)
			expected := expectations(t, dir)
			byRuns := map[int][]string{}
			for _, test := range slices.Sorted(maps.Keys(expected)) {
				if strings.HasPrefix(test, "Test") && test != "TestMain" {
					byRuns[expected[test].runs] = append(byRuns[expected[test].runs], test)
				}
			}
			for runs, tests := range byRuns {
				s, _ := hunt(t, dir, func(cfg *campaign.Config) {
					cfg.Search.Runs, cfg.Flags.Run = runs, "^("+strings.Join(tests, "|")+")$"
				})
				assert.NotEmpty(t, s.Tests)
				for _, test := range s.Tests {
					assert.Contains(t, outcomes(s, test), expected[test.Name].want, "%s: %s", test.Name, test.Reason)
				}
			}
		})
	}
}

// outcomes returns the words in which an expectation may name what became of a test.
func outcomes(s *summary.Summary, test summary.Test) []string {
	words := []string{string(test.Verdict)}
	if test.Verdict == summary.Pass && len(test.Notes) > 0 {
		words = append(words, "note")
	}
	for _, f := range s.Unfolded() {
		if f.Test != test.Name || !f.Fails() {
			continue
		}
		words = append(append(words, f.Kind), f.Needs...)
		if !f.Replayable || f.Kind == "assert" {
			words = append(words, "hint")
		}
	}
	return words
}
