package merge

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

// A shard is one folder to be merged. That of a whole run counts as the only shard of one.
type shard struct {
	*summary.Summary
	folder *runfolder.Folder
	digest uint64
	orders runfolder.Orders
}

func (s *shard) String() string {
	if s.Shard.Of == 0 {
		return s.folder.Dir
	}
	return fmt.Sprintf("shard %s (%s)", s.Shard, s.folder.Dir)
}

func read(dir string) (*shard, error) {
	folder := &runfolder.Folder{Dir: dir}
	whole, err := folder.Summary()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s holds no run: it has no %s", dir, runfolder.SummaryFile)
	} else if err != nil {
		return nil, err
	}
	s := &shard{Summary: whole, folder: folder}
	if s.Unfinished && s.Digest == "" {
		return nil, fmt.Errorf("the run in %s ended before it had any result", dir)
	}
	s.digest, err = strconv.ParseUint(s.Digest, 16, 64)
	if err != nil || s.Shard.Index < 0 || s.Shard.Of < 0 || s.Shard.Index >= max(s.Shard.Of, 1) ||
		!slices.Contains([]summary.Verdict{summary.Pass, summary.Fail, summary.Incomplete}, s.Verdict) {
		return nil, fmt.Errorf("the %s in %s is damaged: its verdict, digest or shard makes no sense", runfolder.SummaryFile, dir)
	}
	// Without this file, the largest count of any shard stands for all.
	if data, err := folder.Read(runfolder.OrdersFile); err == nil {
		_ = json.Unmarshal(data, &s.orders)
	}
	return s, nil
}

// contradiction says how the summary disagrees with itself, or returns "".
func (s *shard) contradiction() string {
	failed := map[testKey]bool{}
	for _, t := range s.Tests {
		if !slices.Contains(precedence, t.Verdict) || t.Schedules < 0 {
			return fmt.Sprintf("the result of %s makes no sense", t.Name)
		}
		if t.Verdict == summary.Fail {
			failed[testKey{t.Package, t.Name}] = true
		}
	}
	for _, f := range s.Failures() {
		if s.Verdict != summary.Fail && !failed[testKey{f.Package, f.Test}] {
			return fmt.Sprintf("it has a finding in %s, which it does not count as failed", f.Test)
		}
	}
	again := *s.Summary
	again.Tests = slices.Clone(s.Tests)
	switch again.Conclude(); {
	case again.Verdict != s.Verdict:
		return fmt.Sprintf("its verdict is %s, but its tests make it %s", s.Verdict, again.Verdict)
	case min(int64(s.Schedules), s.Steps, s.Iters, s.Windows, s.Transients) < 0:
		return "a count is below zero"
	}
	return ""
}

// difference says how s is not a part of the same run as other, or returns "".
func (s *shard) difference(other *shard) string {
	if s.Shard.Of != other.Shard.Of {
		count := func(s *shard) string { return strings.TrimPrefix(fmt.Sprint("I/", s.Shard.Of), "I/0") }
		return summary.Differs("-shard", count(s), count(other))
	}
	if (s.Code == "") != (other.Code == "") {
		return summary.Differs("code", s.Code, other.Code)
	}
	return s.Difference(other.Summary)
}

// choose keeps the shards of the run that most of the folders belong to, and
// names all that is missing, repeated or out of place.
func (m *merger) choose(dirs []string) {
	var runs [][]*shard
	for _, dir := range dirs {
		s, err := read(dir)
		if err != nil {
			m.problem("%v", err)
		} else if i := slices.IndexFunc(runs, func(run []*shard) bool { return s.difference(run[0]) == "" }); i >= 0 {
			runs[i] = append(runs[i], s)
		} else {
			runs = append(runs, []*shard{s})
		}
	}
	if len(runs) == 0 {
		return
	}
	slices.SortStableFunc(runs, func(a, b []*shard) int { return cmp.Compare(len(b), len(a)) })
	run := runs[0]
	for _, s := range slices.Concat(runs[1:]...) {
		m.problem("%s does not match the others, and is left out: it has %s", s, s.difference(run[0]))
	}
	// Of two copies, the one that got further counts.
	slices.SortStableFunc(run, func(a, b *shard) int {
		return cmp.Or(cmp.Compare(a.Shard.Index, b.Shard.Index), cmp.Compare(b.Schedules, a.Schedules))
	})
	for _, s := range run {
		if n := len(m.shards); n > 0 && m.shards[n-1].Shard == s.Shard {
			m.problem("%s is repeated in %s, and counts once", m.shards[n-1], s.folder.Dir)
			continue
		}
		if m.shards = append(m.shards, s); s.Unfinished || s.Reason != "" || s.Verdict == summary.Incomplete {
			m.problem("%s is incomplete: %s", s, cmp.Or(s.Reason, runfolder.NotFinished))
		}
		// It still counts, so that no finding is lost.
		if why := s.contradiction(); why != "" {
			m.problem("the %s of %s is damaged: %s", runfolder.SummaryFile, s, why)
		}
	}
	m.nameMissing()
}

// maxNamed is how many missing shards are named one by one.
const maxNamed = 20

func (m *merger) nameMissing() {
	of := m.shards[0].Shard.Of
	missing := of - len(m.shards)
	for index, named := 0, 0; named < min(missing, maxNamed); index++ {
		if !slices.ContainsFunc(m.shards, func(s *shard) bool { return s.Shard.Index == index }) {
			m.problem("shard %d/%d is missing", index, of)
			named++
		}
	}
	if missing > maxNamed {
		m.problem("%d more shards are missing", missing-maxNamed)
	}
}
