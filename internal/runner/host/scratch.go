// Package host shares the machine with others: it gives out temporary folders,
// ends whole trees of processes, and keeps the workers within its memory.
package host

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const (
	scratchPrefix = "racehunt-tmp-"
	// lockFile is held for as long as the folder is in use. Unlike a process id,
	// a lock means the same in every container that shares the folder.
	lockFile = "lock"
	// markFile is written once the lock is held, and shows that racehunt made the folder.
	markFile = "racehunt-scratch"
)

// A Scratch is a temporary folder that outlives neither Close nor, for long, its process.
type Scratch struct {
	Dir  string
	lock *flock.Flock
}

// NewScratch makes a folder where the go command makes its own. It first removes
// those of runs that were killed.
func NewScratch() (*Scratch, error) { return newScratch("") }

// NewScratchFor makes one that has the same path for the same key, unless that is
// taken. Go's build cache knows a package by its path, so what is built there stays cached.
func NewScratchFor(key string) (*Scratch, error) {
	return newScratch(fmt.Sprintf("%s%.8x", scratchPrefix, sha256.Sum256([]byte(key))))
}

func newScratch(name string) (*Scratch, error) {
	// Workers run in other folders, so a relative path would not reach it.
	parent, err := filepath.Abs(cmp.Or(os.Getenv("GOTMPDIR"), os.TempDir()))
	if err != nil {
		return nil, err
	}
	sweep(parent)
	dir := filepath.Join(parent, name)
	if name == "" || os.Mkdir(dir, 0o700) != nil {
		dir, err = os.MkdirTemp(parent, scratchPrefix)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary folder (check TMPDIR and GOTMPDIR): %w", err)
	}
	s := scratchAt(dir)
	if s.lock.Lock() == nil {
		_ = os.WriteFile(filepath.Join(dir, markFile), nil, 0o600) // without it, the folder is only never swept
	}
	return s, nil
}

func scratchAt(dir string) *Scratch {
	return &Scratch{Dir: dir, lock: flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_CREATE|os.O_RDWR))}
}

func sweep(parent string) {
	entries, _ := os.ReadDir(parent) // making the new folder says what is wrong
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), scratchPrefix) {
			continue
		}
		old := scratchAt(filepath.Join(parent, entry.Name()))
		if _, err := os.Lstat(filepath.Join(old.Dir, markFile)); err != nil {
			continue
		}
		if abandoned, _ := old.lock.TryLock(); abandoned {
			old.Close()
		}
	}
}

// Close removes the folder and all that is in it.
func (s *Scratch) Close() {
	_ = s.lock.Close()   // first, because Windows removes no open file
	_ = RemoveAll(s.Dir) // nothing depends on it
}
