package runner

import (
	"fmt"
	"os"
	"path/filepath"
)

// NewScratch makes a folder for one run's workers and binaries, which the
// caller removes. It first removes those of runs that were killed.
func NewScratch() (string, error) {
	const pattern = "racehunt-pid%d-"
	old, _ := filepath.Glob(filepath.Join(os.TempDir(), "racehunt-pid*")) // the pattern is well formed
	for _, dir := range old {
		var pid int
		if _, err := fmt.Sscanf(filepath.Base(dir), pattern, &pid); err == nil && ended(pid) {
			_ = os.RemoveAll(dir) // it may be another user's
		}
	}
	dir, err := os.MkdirTemp("", fmt.Sprintf(pattern, os.Getpid()))
	if err != nil {
		return "", fmt.Errorf("cannot make a temporary folder (check TMPDIR): %w", err)
	}
	return dir, nil
}
