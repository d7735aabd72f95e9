// Package runfolder writes a run's folder, so that each file in it is whole at
// every moment.
package runfolder

import (
	"cmp"
	"encoding/json"
	"fmt"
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
)

// Orders is a shard's OrdersFile: the cross-goroutine orders that it saw, by
// package and then by test.
type Orders map[string]map[string][]uint64

// A Folder belongs to one run.
type Folder struct {
	Dir  string
	lock *flock.Flock
}

// Path returns the path of a file in the folder, from its slash-separated name.
func (f *Folder) Path(name string) string { return filepath.Join(f.Dir, filepath.FromSlash(name)) }

// Write replaces a file in one step, once its content is on the disk.
func (f *Folder) Write(name string, data []byte) error {
	path := f.Path(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	draft, err := os.Create(path + ".part")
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

// ReadJSON reads a file whose "version" key must be the given one.
func (f *Folder) ReadJSON(name string, version int, value any) error {
	data, err := os.ReadFile(f.Path(name))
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
