// Package memory keeps what earlier runs did and found, in racehunt's cache.
//
// It only guides a run: what is missing, damaged or cannot be written counts as forgotten.
// Each file appears whole, by a rename, so several racehunts can share the folder.
package memory

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

// The bounds. What has gone unused for longest is forgotten first.
const (
	unusedFor = 30 * 24 * time.Hour
	maxBytes  = 128 << 20
	maxFiles  = 10_000
	// maxReplays is for one package. Each costs a later run about a hundred schedules.
	maxReplays = 16
)

// A Store is the folder of memories, as it was when it was opened.
type Store struct {
	folder runfolder.Folder
	files  []os.FileInfo // the latest first
}

// A Record is what runs have done with one version of a package.
type Record struct {
	Efforts map[string]Effort // by the search's name
	// Result is set once every search has had enough, and there is nothing to report.
	Result *Result `json:",omitempty"`
}

// An Effort is what one search has had in all.
type Effort struct {
	Schedules int
	Time      time.Duration
	Current   int  // those of them since go test last saw that its inputs may have changed
	Enough    bool // as much as a run with no -time would give it
	Tells     bool // of a failure, a note or a test that it cannot control, which a run that left it out would not
}

// A Result is what a run says of a package in which it has nothing left to do.
type Result struct {
	Tests    []summary.Test
	Accepted []string
	Replays  string // a digest of those that were tried
}

// Schedules adds up the efforts.
func (r Record) Schedules() (n int) {
	for _, e := range r.Efforts {
		n += e.Schedules
	}
	return n
}

var ownName = regexp.MustCompile(`^[0-9a-f]{24}(-[0-9a-f]{24})?\.memory$`)

// Open returns the store in a folder, and brings it within its bounds.
func Open(dir string) *Store {
	s := &Store{folder: runfolder.Folder{Dir: dir}}
	entries, _ := os.ReadDir(dir) // there may be none yet
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && ownName.MatchString(entry.Name()) {
			s.files = append(s.files, info)
		}
	}
	slices.SortFunc(s.files, func(a, b os.FileInfo) int {
		return cmp.Or(b.ModTime().Compare(a.ModTime()), strings.Compare(a.Name(), b.Name()))
	})
	kept, size := 0, int64(0)
	for _, file := range s.files {
		size += file.Size()
		if size <= maxBytes && kept < maxFiles && time.Since(file.ModTime()) < unusedFor {
			kept++
		} else {
			s.folder.Remove(file.Name())
		}
	}
	s.files = s.files[:kept]
	return s
}

// Digest returns a short name for some facts.
func Digest(facts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", facts))
	return fmt.Sprintf("%x", sum[:12])
}

// Record returns what is remembered under a key.
func (s *Store) Record(key string) (r Record) {
	name := Digest(key) + ".memory"
	if json.Unmarshal(s.read(name), &r) != nil {
		return Record{}
	}
	_ = os.Chtimes(s.folder.Path(name), time.Time{}, time.Now()) // a read-only cache still serves
	return r
}

// Keep remembers a record.
func (s *Store) Keep(key string, r Record) {
	if data, err := json.Marshal(r); err == nil {
		s.write(Digest(key)+".memory", data)
	}
}

// Replays returns the replay files of a package's latest findings.
func (s *Store) Replays(key string) (replays [][]byte) {
	prefix := Digest(key) + "-"
	var names []string
	for _, file := range s.files {
		if strings.HasPrefix(file.Name(), prefix) && len(names) < maxReplays {
			names = append(names, file.Name())
		}
	}
	slices.Sort(names)
	for _, name := range names {
		if data := s.read(name); data != nil {
			replays = append(replays, data)
		}
	}
	return replays
}

// KeepReplay remembers a finding, in place of an earlier one of the same fault.
func (s *Store) KeepReplay(key, fault string, replay []byte) {
	s.write(Digest(key)+"-"+Digest(fault)+".memory", replay)
}

// A file's first line is the digest of its name and of the rest.
func (s *Store) write(name string, data []byte) {
	_ = s.folder.Write(name, append([]byte(Digest(name, data)+"\n"), data...)) // else it is forgotten
}

func (s *Store) read(name string) []byte {
	file, _ := s.folder.Read(name) // likewise
	digest, data, _ := bytes.Cut(file, []byte("\n"))
	if string(digest) != Digest(name, data) {
		return nil
	}
	return data
}
