package summary

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Identity is what, besides the seed, makes a run the one that it is. The
// shards of a run share it, and so do its parts before and after -resume.
type Identity struct {
	// Settings holds the flags that bear on the result, by name, and "packages".
	Settings map[string]string `json:"settings,omitempty"`
	// Code is a hash of the sources, their testdata, Go and racehunt, wherever they lie.
	Code string `json:"code,omitempty"`
}

// A Shard is one part of a run.
type Shard struct {
	Index int `json:"index"` // from 0
	Of    int `json:"of"`
}

// String returns "I/N", or "" for a whole run.
func (s Shard) String() string {
	if s.Of == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Of)
}

// Elsewhere is the Reason of a test that a shard skips.
const Elsewhere = "its schedules belong to other shards"

// Difference says how s is not the same run as other, or returns "". It does
// not compare their shards.
func (s *Summary) Difference(other *Summary) string {
	var differences []string
	compare := func(name, have, want string) {
		if have != want {
			differences = append(differences, Differs(name, have, want))
		}
	}
	compare("-seed", fmt.Sprint(s.Seed), fmt.Sprint(other.Seed))
	names := slices.AppendSeq(slices.Collect(maps.Keys(s.Settings)), maps.Keys(other.Settings))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		compare(name, s.Settings[name], other.Settings[name])
	}
	if len(differences) == 0 && s.Code != other.Code && s.Code != "" && other.Code != "" {
		return "other code (a source file, testdata, Go or racehunt differs)"
	}
	return strings.Join(differences, " and ")
}

// Differs words one difference, to follow "has". An empty value is a flag that was not given.
func Differs(name, have, want string) string {
	word := func(value string) string {
		switch value {
		case "":
			return "no " + name
		case "true":
			return name
		}
		return name + " " + value
	}
	return word(have) + " instead of " + word(want)
}
