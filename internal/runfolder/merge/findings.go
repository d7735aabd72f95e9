package merge

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

// A sighting is a finding as one shard has it.
type sighting struct {
	summary.Finding
	from *shard
}

// findings makes one of each fault's sightings, in the order that one run would have.
func (m *merger) findings(tests []summary.Test) []summary.Finding {
	type fault struct {
		testKey
		subtest, signature string
	}
	var faults []fault
	sightings := map[fault][]sighting{}
	for _, part := range m.shards {
		for _, f := range part.Unfolded() {
			key := fault{testKey{f.Package, f.Test}, f.Subtest, f.Signature}
			if sightings[key] == nil {
				faults = append(faults, key)
			}
			sightings[key] = append(sightings[key], sighting{f, part})
		}
	}
	findings := []summary.Finding{}
	for _, key := range faults {
		findings = append(findings, m.unite(sightings[key]))
	}
	place := func(f summary.Finding) int {
		return slices.IndexFunc(tests, func(t summary.Test) bool { return t.Package == f.Package && t.Name == f.Test })
	}
	slices.SortStableFunc(findings, func(a, b summary.Finding) int {
		return cmp.Or(cmp.Compare(a.StallNS, b.StallNS), cmp.Compare(place(a), place(b)), cmp.Compare(a.Schedule, b.Schedule))
	})
	return summary.Fold(findings)
}

// unite returns the sighting with the smallest replay, as if it had been the first.
func (m *merger) unite(sightings []sighting) summary.Finding {
	unusable := func(s sighting) int {
		if s.Replayable && s.Replay != "" {
			return 0
		}
		return 1
	}
	unproved := func(s sighting) int {
		if s.Confirmed {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(sightings, func(a, b sighting) int {
		return cmp.Or(cmp.Compare(unusable(a), unusable(b)), cmp.Compare(a.StallNS, b.StallNS), cmp.Compare(unproved(a), unproved(b)), cmp.Compare(a.Preemptions, b.Preemptions),
			cmp.Compare(a.Steps, b.Steps), cmp.Compare(a.Schedule, b.Schedule))
	})
	f := sightings[0].Finding
	f.Replay, f.Trace, f.Patch, f.Files, f.Replayable, f.Caveat = "", "", "", nil, false, "its files could not be copied"
	for _, s := range sightings {
		copied, err := m.copyFiles(s)
		if err == nil {
			f = copied
			break
		}
		m.problem("the files of the finding in %s cannot be copied from %s: %v", s.Test, s.from, err)
	}
	f.Repeats = 0
	for _, s := range sightings {
		f.Schedule, f.Repeats = min(f.Schedule, s.Schedule), f.Repeats+s.Repeats
		f.Plain, f.Advice, f.Old = f.Plain || s.Plain, f.Advice && s.Advice, f.Old && s.Old
	}
	return f
}

// copyFiles copies the directory that a finding has to itself, and returns the
// finding with its paths in the new folder.
func (m *merger) copyFiles(s sighting) (summary.Finding, error) {
	f := s.Finding
	f.Files = slices.Clone(f.Files)
	paths := []*string{&f.Replay, &f.Trace, &f.Patch}
	for i := range f.Files {
		paths = append(paths, &f.Files[i])
	}
	if paths = slices.DeleteFunc(paths, func(p *string) bool { return *p == "" }); len(paths) == 0 {
		return f, nil
	}
	from := path.Dir(*paths[0])
	to := from
	for n := 2; m.copied[strings.ToLower(to)]; n++ { // some file systems ignore case
		to = fmt.Sprint(from, "-", n)
	}
	root, err := os.OpenRoot(s.from.folder.Dir)
	if err != nil {
		return f, err
	}
	defer root.Close()
	for _, p := range paths {
		below, inside := strings.CutPrefix(*p, from+"/")
		if !inside || !fs.ValidPath(*p) || !strings.HasPrefix(from, runfolder.FindingsDir+"/") {
			return f, fmt.Errorf("%q is not in a directory of the finding's own", *p)
		}
		if _, err := root.Stat(*p); err != nil {
			return f, err
		}
		*p = path.Join(to, below)
	}
	m.copied[strings.ToLower(to)] = true
	return f, fs.WalkDir(root.FS(), from, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if !entry.Type().IsRegular() {
			return fmt.Errorf("%s is not a plain file", name)
		}
		data, err := s.from.folder.Read(name)
		if err != nil {
			return err
		}
		return m.out.Write(to+strings.TrimPrefix(name, from), data)
	})
}
