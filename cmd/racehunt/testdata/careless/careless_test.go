//go:build racehunt

// Package small edits, renames and removes files in its own folder and in $ELSEWHERE, and puts them back.
// Only workers have these tests, so that a kill never meets them in the plain run.
package small

import (
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
)

var ledger, _ = os.OpenFile("ledger", os.O_WRONLY|os.O_APPEND, 0)

func inBoth(t *testing.T, change func(name string) error) {
	var wg sync.WaitGroup
	for _, dir := range []string{"data", os.Getenv("ELSEWHERE")} {
		wg.Go(func() {
			if err := change(filepath.Join(dir, t.Name())); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	ledger.WriteString(t.Name())
	println("has changed files")
}

func TestEdit(t *testing.T) {
	inBoth(t, func(name string) error {
		defer os.WriteFile(name, []byte("dear"), 0o666)
		return os.WriteFile(name, []byte("edited"), 0o666)
	})
}

func TestRename(t *testing.T) {
	inBoth(t, func(name string) error {
		defer os.Rename(name+".aside", name)
		return syscall.Rename(name, name+".aside")
	})
}

func TestRemove(t *testing.T) {
	inBoth(t, func(name string) error {
		defer os.Rename(name+".kept", name)
		if err := os.Link(name, name+".kept"); err != nil {
			return err
		}
		return os.Remove(name)
	})
}
