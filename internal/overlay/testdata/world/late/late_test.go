// Package late has a TestMain that cannot be controlled, and a test that can.
package late

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestMain(m *testing.M) {
	if err := exec.Command("true").Run(); err != nil {
		panic(err)
	}
	m.Run()
}

// want: assert
func TestAfterSubprocess(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "dir")
	done := make(chan error)
	go func() { done <- os.Mkdir(dir, 0o700) }()
	err := os.Mkdir(dir, 0o700)
	if <-done; err != nil {
		t.Error(err)
	}
}
