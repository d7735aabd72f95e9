//go:build unix

package runner

import (
	"os"
	"os/exec"
)

// inherit passes pipes to cmd, and returns the numbers that they have there.
func inherit(cmd *exec.Cmd, pipes [3]*os.File) ([3]uintptr, error) {
	cmd.ExtraFiles = pipes[:]
	return [3]uintptr{3, 4, 5}, nil
}
