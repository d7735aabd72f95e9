// Package buildtest lets the tests of a package share the workers that they build.
package buildtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// goCommand stands before the real one on PATH. go caches no test binary, but links none
// if its output is there already and has the right build ID. So the script puts the
// package's latest worker there, and go alone decides whether that will do.
const goCommand = `#!/bin/sh
go=%q
[ "$1 $2 $3" = "test -c -o" ] || exec "$go" "$@"
for package; do :; done
kept=%q/$(echo "$PWD $package" | cksum | tr ' ' -)
[ ! -f "$kept" ] || [ -d "$4" ] || cp "$kept" "$4"
"$go" "$@" || exit
[ ! -f "$4" ] || { cp "$4" "$kept.$$" && mv "$kept.$$" "$kept"; }
`

// Sharing is a [testing.M] whose tests link a worker only once for the same code in the
// same folder, whether they build it themselves or run racehunt.
type Sharing struct{ *testing.M }

// Run runs the tests, and returns their exit status.
func (s Sharing) Run() int {
	if runtime.GOOS == "windows" {
		return s.M.Run()
	}
	dir, err := os.MkdirTemp("", "racehunt-test-workers-")
	if err == nil {
		defer os.RemoveAll(dir)
		err = install(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot share workers:", err)
		return 2
	}
	return s.M.Run()
}

func install(dir string) error {
	actual, err := exec.LookPath("go")
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "go"), fmt.Appendf(nil, goCommand, actual, dir), 0o777); err != nil {
		return err
	}
	return os.Setenv("PATH", dir+string(filepath.ListSeparator)+os.Getenv("PATH"))
}
