package runfolder

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

// These exist only while a run is going, or after it was killed.
const (
	lockFile    = "run.lock"
	reserveFile = "run.reserve"
)

// ignoreFile keeps a run's folder out of Git.
const ignoreFile = ".gitignore"

// reserveSize is the room that is kept for a run's last words on a full disk.
const reserveSize = 256 << 10

// NotFinished is the Reason in the summary of a run that is going, or was killed.
const NotFinished = "the run has not finished"

// ErrTaken is the error, once wrapped, for a folder that belongs to another run.
var ErrTaken = errors.New("already holds a run")

// Claim takes dir for a new run, which it marks as incomplete. It refuses a
// folder that holds another run.
func Claim(dir string) (*Folder, error) {
	f, err := Hold(dir)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if err := f.Begin(); errors.Is(err, ErrTaken) {
		return nil, fmt.Errorf("%w: choose another -out", err)
	} else if err != nil {
		return nil, err
	}
	return f, nil
}

// ClaimNew takes a folder under parent, named for the time and the run.
func ClaimNew(parent, name string) (*Folder, error) {
	base := filepath.Join(parent, time.Now().Format("20060102-150405")+"-"+name)
	for n, dir := 2, base; ; n, dir = n+1, fmt.Sprint(base, "-", n) {
		if folder, err := Claim(dir); !errors.Is(err, ErrTaken) {
			return folder, err
		}
	}
}

// Hold makes dir if need be, and keeps other racehunts out of it until Close.
// The system lets go of it if the process is killed.
func Hold(dir string) (*Folder, error) {
	f := &Folder{Dir: dir}
	_, err := os.Lstat(dir)
	f.made = errors.Is(err, fs.ErrNotExist)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, unwritable(err)
	}
	for _, name := range []string{lockFile, reserveFile} {
		if !f.blank(name) {
			return nil, f.foreign(name)
		}
	}
	for {
		f.lock = flock.New(f.Path(lockFile), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
		if locked, err := f.lock.TryLock(); err != nil {
			return nil, unwritable(err)
		} else if !locked {
			return nil, fmt.Errorf("%s %w, and it is still going in another process", dir, ErrTaken)
		}
		// The previous holder may have removed the file just as it was opened.
		held, err := f.lock.Stat()
		if named, gone := os.Stat(f.Path(lockFile)); err != nil || gone == nil && os.SameFile(held, named) {
			return f, nil
		}
		_ = f.lock.Close()
	}
}

func unwritable(err error) error {
	return fmt.Errorf("cannot write the run's folder; choose another with -out (%w)", err)
}

// blank reports whether a file is absent, or holds only zeros as a lock or a reserve does.
func (f *Folder) blank(name string) bool {
	if !f.has(name) {
		return true
	}
	data, err := f.read(name, reserveSize)
	return errors.Is(err, fs.ErrNotExist) || err == nil && len(bytes.Trim(data, "\x00")) == 0
}

func (f *Folder) has(name string) bool {
	_, err := os.Lstat(f.Path(name))
	return err == nil
}

func (f *Folder) foreign(name string) error {
	return fmt.Errorf("%s is in the way, and nothing shows that racehunt wrote it: move it, or choose another -out", f.Path(name))
}

// Begin marks the folder as that of a run with no results yet. Every run does
// so first, so a file with one of a run's names and no summary beside it is someone else's.
func (f *Folder) Begin() error {
	if s, err := f.Summary(); err == nil && s.Verdict != "" {
		return fmt.Errorf("%s %w", f.Dir, ErrTaken)
	}
	if i := slices.IndexFunc(runFiles, f.has); i >= 0 {
		return f.foreign(runFiles[i])
	}
	f.begun = true
	err := f.WriteJSON(SummaryFile, summary.Summary{Version: summary.Version, Verdict: summary.Incomplete,
		Reason: NotFinished, Unfinished: true, Race: true, Tests: []summary.Test{}, Findings: []summary.Finding{}})
	if err == nil && f.made { // a folder of the user's own may hold files that Git is to see
		err = f.Write(ignoreFile, []byte("*\n"))
	}
	if err != nil {
		return unwritable(err)
	}
	return nil
}

// Reserve sets some of the disk aside, if it can, until Spend or Close.
func (f *Folder) Reserve() {
	if os.WriteFile(f.Path(reserveFile), make([]byte, reserveSize), 0o666) != nil {
		f.Spend()
	}
}

// Spend gives back what Reserve set aside.
func (f *Folder) Spend() { _ = os.Remove(f.Path(reserveFile)) } // there may be none

// Close ends a Hold. The folder can still be read and written.
func (f *Folder) Close() {
	if f.lock == nil {
		return
	}
	f.Spend()
	stillOpen := os.Remove(f.Path(lockFile)) != nil // Windows removes no open file
	_ = f.lock.Close()
	if f.lock = nil; stillOpen {
		_ = os.Remove(f.Path(lockFile))
	}
}

// Release gives up a folder whose run never got under way, and leaves it as it was found.
func (f *Folder) Release() {
	if f.begun {
		f.Remove(TransientsFile)
		f.Remove(SummaryFile)
	}
	if f.Close(); f.made {
		f.Remove(ignoreFile)
		_ = os.Remove(f.Dir) // only if it is empty
	}
}
