// Package runfolder writes a run's folder, so that each file in it is whole at
// every moment.
package runfolder

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

// The names of the files in a folder.
const (
	SummaryFile    = "summary.json"
	JUnitFile      = "junit.xml"
	TransientsFile = "transients.jsonl.gz"
	CheckpointFile = "checkpoint.json"
	OrdersFile     = "orders.json"
	PageFile       = "report.html"
	FindingsDir    = "findings"
)

// runFiles are all the names that a run writes under, apart from its lock and reserve.
var runFiles = []string{SummaryFile, JUnitFile, TransientsFile, CheckpointFile, OrdersFile, PageFile, FindingsDir}

// draftSuffix marks a file that is being written as racehunt's.
const draftSuffix = "~racehunt"

// maxFile is the most that is read of a file. The summary of 100,000 tests is an eighth of it.
const maxFile = 256 << 20

// Orders is a shard's OrdersFile: the cross-goroutine orders that it saw, by
// package and then by test.
type Orders map[string]map[string][]uint64

// A Folder belongs to one run.
type Folder struct {
	Dir  string
	lock *flock.Flock

	made, begun bool // by this process: the folder, and the run in it
}

// Path returns the path of a file in the folder, from its slash-separated name.
func (f *Folder) Path(name string) string { return filepath.Join(f.Dir, filepath.FromSlash(name)) }

// Write replaces a file in one step, once its content is on the disk.
func (f *Folder) Write(name string, data []byte) error {
	path := f.Path(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	draft, err := os.Create(path + draftSuffix)
	if err != nil {
		return err
	}
	_, err = draft.Write(data)
	if err = cmp.Or(err, draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
	}
	return err
}

// WriteJSON is Write for an indented value.
func (f *Folder) WriteJSON(name string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return f.Write(name, append(data, '\n'))
}

// Remove removes a file, and any draft of it that a killed run left.
func (f *Folder) Remove(name string) {
	for _, path := range []string{f.Path(name), f.Path(name) + draftSuffix} {
		_ = os.Remove(path) // there may be none
	}
}

// Open opens a plain file. No name, and no link, leads out of the folder.
func (f *Folder) Open(name string) (*os.File, error) {
	// Opening a pipe would wait for ever.
	if info, err := os.Stat(f.Path(name)); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file", f.Path(name))
	}
	return os.OpenInRoot(f.Dir, name)
}

// Read returns what Open opens, unless it is larger than any that a run writes.
func (f *Folder) Read(name string) ([]byte, error) { return f.read(name, maxFile) }

func (f *Folder) read(name string, limit int64) ([]byte, error) {
	file, err := f.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > limit {
		return nil, fmt.Errorf("%s is too large: it has %d MiB, and the limit is %d", f.Path(name), info.Size()>>20, limit>>20)
	}
	return io.ReadAll(io.LimitReader(file, limit))
}

// ReadJSON reads a file whose "version" key must be the given one.
func (f *Folder) ReadJSON(name string, version int, value any) error {
	data, err := f.Read(name)
	if err != nil {
		return err
	}
	var format struct{ Version int }
	if err = json.Unmarshal(data, &format); err == nil && format.Version != version {
		return fmt.Errorf("%s has format version %d, and this racehunt reads version %d", f.Path(name), format.Version, version)
	}
	if err = cmp.Or(err, json.Unmarshal(data, value)); err != nil {
		return fmt.Errorf("%s is damaged: %w", f.Path(name), err)
	}
	return nil
}

// Summary reads the folder's summary.
func (f *Folder) Summary() (*summary.Summary, error) {
	s := new(summary.Summary)
	if err := f.ReadJSON(SummaryFile, summary.Version, s); err != nil {
		return nil, err
	}
	return s, nil
}
