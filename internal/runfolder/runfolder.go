// Package runfolder writes a run's folder, so that each file in it is whole at
// every moment.
package runfolder

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/racehunt/racehunt/internal/summary"
)

// The names of the files in a folder.
const (
	SummaryFile    = "summary.json"
	TransientsFile = "transients.jsonl.gz"
)

// A Folder belongs to one run.
type Folder struct{ Dir string }

// Claim takes dir for a new run, which it marks as incomplete. It refuses a
// folder that holds another run.
func Claim(dir string) (*Folder, error) {
	err := os.MkdirAll(dir, 0o777)
	var f *os.File
	if err == nil {
		f, err = os.OpenFile(filepath.Join(dir, SummaryFile), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
		if errors.Is(err, fs.ErrExist) {
			return nil, takenError(dir)
		}
	}
	if err == nil {
		err = json.NewEncoder(f).Encode(summary.Summary{Version: summary.Version, Verdict: summary.Incomplete,
			Reason: "the run has not finished", Race: true, Tests: []summary.Test{}, Findings: []summary.Finding{}})
		err = cmp.Or(err, f.Close())
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write the run's folder; choose another with -out (%w)", err)
	}
	return &Folder{dir}, nil
}

type takenError string

func (dir takenError) Error() string {
	return string(dir) + " already holds a run: choose another -out, or add -resume to continue it"
}

// ClaimNew takes a folder under parent, named for the time and the run.
func ClaimNew(parent, name string) (*Folder, error) {
	base := filepath.Join(parent, time.Now().Format("20060102-150405")+"-"+name)
	for n, dir := 2, base; ; n, dir = n+1, fmt.Sprint(base, "-", n) {
		folder, err := Claim(dir)
		if _, taken := errors.AsType[takenError](err); !taken {
			return folder, err
		}
	}
}

// Release gives up a folder whose run never began.
func (f *Folder) Release() {
	_ = os.Remove(f.Path(SummaryFile))
	_ = os.Remove(f.Dir) // only if it is empty
}

// Path returns the path of a file in the folder, from its slash-separated name.
func (f *Folder) Path(name string) string { return filepath.Join(f.Dir, filepath.FromSlash(name)) }

// Write replaces a file in one step.
func (f *Folder) Write(name string, data []byte) error {
	path := f.Path(name)
	draft := path + ".part"
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = os.WriteFile(draft, data, 0o666)
	}
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft) // it may not exist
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
