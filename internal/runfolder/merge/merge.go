// Package merge joins the folders of a sharded run into that of a whole one.
package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/report"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

type merger struct {
	out      *runfolder.Folder
	shards   []*shard // in order, each once
	problems []string
	copied   map[string]bool // the directories that findings have in out
}

func (m *merger) problem(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(m.problems, text) {
		m.problems = append(m.problems, text)
	}
}

// Folders joins dirs into the new folder out. Whatever is wrong with some of
// them makes the summary incomplete; it is an error only if none can be used.
func Folders(ctx context.Context, out string, dirs []string) (*summary.Summary, error) {
	m := &merger{copied: map[string]bool{}}
	if m.choose(dirs); len(m.shards) == 0 {
		return nil, errors.New("there is no shard to merge: " + strings.Join(m.problems, "; "))
	}
	var err error
	if m.out, err = runfolder.Claim(out); err != nil {
		return nil, err
	}
	s := m.totals()
	s.Tests = m.tests()
	s.Findings = m.findings(s.Tests)
	m.joinPackages(s)
	if s.Settings["-scenario"] != "" {
		if s.Misses, err = m.joinLogs(ctx); err != nil {
			m.problem("%v", err)
		}
	}
	s.Reason = strings.Join(m.problems, "; ")
	s.Conclude()
	failed := slices.IndexFunc(m.shards, func(part *shard) bool { return part.Verdict == summary.Fail })
	if failed >= 0 && s.Verdict == summary.Pass {
		s.Reason = fmt.Sprintf("%s failed, but the shards disagree about what is expected", m.shards[failed])
		s.Conclude()
	}
	return s, report.WriteFiles(m.out, s)
}

var shardFlag = regexp.MustCompile(` --?shard[ =]\d+/\d+`)

func (m *merger) totals() *summary.Summary {
	first := m.shards[0]
	s := &summary.Summary{Version: summary.Version, Seed: first.Seed, Race: first.Race, Native: first.Native, Plain: first.Plain,
		Identity: first.Identity, Command: shardFlag.ReplaceAllString(first.Command, "")}
	var digest uint64
	for _, part := range m.shards {
		digest += part.digest
		s.Schedules += part.Schedules
		s.Unraced += part.Unraced
		s.Steps += part.Steps
		s.Iters += part.Iters
		s.Windows += part.Windows
		s.Transients += part.Transients
		s.Seconds = max(s.Seconds, part.Seconds)
	}
	s.Digest = fmt.Sprintf("%016x", digest)
	return s
}

type testKey struct{ pkg, name string }

// precedence lists the verdicts that shards may give one test, weakest first.
var precedence = []summary.Verdict{summary.Skip, summary.Pass, summary.Uncontrolled, summary.Incomplete, summary.Fail}

func (m *merger) tests() []summary.Test {
	var keys []testKey
	parts := map[testKey][]summary.Test{}
	reporting := map[testKey]map[*shard]bool{}
	for _, part := range m.shards {
		for _, t := range part.Tests {
			key := testKey{t.Package, t.Name}
			if parts[key] == nil {
				keys, reporting[key] = append(keys, key), map[*shard]bool{}
			}
			parts[key], reporting[key][part] = append(parts[key], t), true
		}
	}
	tests := []summary.Test{}
	for _, key := range keys {
		t := join(parts[key])
		t.Orders = max(t.Orders, m.orders(key))
		lacking := len(reporting[key]) < max(m.shards[0].Shard.Of, 1)
		if lacking && t.Verdict == summary.Pass || t.Reason == summary.Elsewhere {
			t.Verdict, t.Reason = summary.Incomplete, "some shard has no result for it"
		}
		tests = append(tests, t)
	}
	return tests
}

// join adds up what each shard did for one test.
func join(parts []summary.Test) summary.Test {
	decisive := slices.MaxFunc(parts, func(a, b summary.Test) int {
		return cmp.Or(cmp.Compare(slices.Index(precedence, a.Verdict), slices.Index(precedence, b.Verdict)),
			cmp.Compare(min(a.Schedules, 1), min(b.Schedules, 1)))
	})
	t := summary.Test{Package: decisive.Package, Name: decisive.Name, Verdict: decisive.Verdict, Reason: decisive.Reason,
		Expect: decisive.Expect, Exhausted: decisive.Exhausted, Subtests: slices.Clone(decisive.Subtests), Saturated: true}
	for _, part := range parts {
		t.Schedules += part.Schedules
		t.Iters += part.Iters
		t.Checked, t.Subtests = deeper(t.Checked, part.Checked), joinSubtests(t.Subtests, part.Subtests)
		t.Seconds += part.Seconds
		t.Orders = max(t.Orders, part.Orders)
		t.Saturated = t.Saturated && part.Saturated
		for _, note := range part.Notes {
			if !slices.Contains(t.Notes, note) {
				t.Notes = append(t.Notes, note)
			}
		}
	}
	return t
}

func deeper(a, b summary.Checked) summary.Checked {
	return summary.Degrees[max(slices.Index(summary.Degrees, a), slices.Index(summary.Degrees, b), 0)]
}

// joinSubtests adds what another shard knows of them. One that failed anywhere has failed.
func joinSubtests(subtests, more []summary.Subtest) []summary.Subtest {
	places := map[string]int{}
	for i, sub := range subtests {
		places[sub.Name] = i
	}
	for _, sub := range more {
		i, known := places[sub.Name]
		if !known {
			subtests = append(subtests, sub)
			continue
		}
		subtests[i].Checked = deeper(subtests[i].Checked, sub.Checked)
		if sub.Verdict == summary.Fail {
			subtests[i].Verdict = summary.Fail
		}
	}
	return subtests
}

// orders counts the distinct orders that the shards saw in one test.
func (m *merger) orders(key testKey) int {
	seen := map[uint64]bool{}
	for _, part := range m.shards {
		for _, order := range part.orders[key.pkg][key.name] {
			seen[order] = true
		}
	}
	return len(seen)
}

// joinPackages adds up how each package ran as a whole, and what became of the baseline.
func (m *merger) joinPackages(s *summary.Summary) {
	if len(m.problems) == 0 { // else a shard that is missing may have seen them
		s.Stale = m.shards[0].Stale
	}
	for _, part := range m.shards {
		s.Accepted = append(s.Accepted, part.Accepted...)
		s.Stale = slices.DeleteFunc(slices.Clone(s.Stale), func(entry string) bool { return !slices.Contains(part.Stale, entry) })
		for _, pkg := range part.Packages {
			i := slices.IndexFunc(s.Packages, func(p summary.Package) bool { return p.Name == pkg.Name })
			if i < 0 {
				s.Packages = append(s.Packages, pkg) // the first shard runs it first, so its notes stand
				continue
			}
			s.Packages[i].Schedules += pkg.Schedules
		}
	}
	slices.Sort(s.Accepted)
	s.Accepted = slices.Compact(s.Accepted)
}
