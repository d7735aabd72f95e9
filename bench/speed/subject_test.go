//go:build linux

package speed

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A subject is one package, built for go test -race too. Its costs are in CPU
// time on one core, and leave out both sleeps and builds.
type subject struct {
	testing.TB
	racehunt, stock string
	dir, pkg        string
	source          string // the package's folder
	shim            string // the folder of timedGo
	env             []string
}

// timedGo stands in for the go command, and logs its CPU time. That of a cached
// build is more than a pass over a small suite takes, and varies by as much.
const timedGo = `#!/usr/bin/env bash
"$REAL_GO" "$@"
status=$?
times >>"${0%/*}/times"
exit $status
`

func newSubject(t testing.TB, racehunt, dir, pkg string) subject {
	s := subject{TB: t, racehunt: racehunt, stock: filepath.Join(t.TempDir(), "stock.test"), dir: dir, pkg: pkg, shim: t.TempDir()}
	must(t, dir, nil, "go", "test", "-race", "-vet=off", "-c", "-o", s.stock, pkg)
	source, err := command(t, dir, nil, "go", "list", "-f", "{{.Dir}}", pkg).Output()
	require.NoError(t, err)
	realGo, err := exec.LookPath("go")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(s.shim, "go"), []byte(timedGo), 0o777))
	s.source, s.env = strings.TrimSpace(string(source)), []string{"REAL_GO=" + realGo, "PATH=" + s.shim + ":" + os.Getenv("PATH")}
	s.preparing()
	return s
}

func onOneCore(words ...string) []string { return append([]string{"taskset", "-c", "0"}, words...) }

// spentInGo returns the go command's CPU time since the last call.
func (s subject) spentInGo() (sum time.Duration) {
	log := filepath.Join(s.shim, "times")
	times, err := os.ReadFile(log)
	require.NoError(s, err)
	require.NoError(s, os.Remove(log))
	for field := range strings.FieldsSeq(string(times)) {
		spent, err := time.ParseDuration(field)
		require.NoError(s, err)
		sum += spent
	}
	return sum
}

// preparing returns what racehunt itself spends before its first schedule.
func (s subject) preparing() time.Duration {
	cmd := command(s, s.dir, s.env, onOneCore(s.racehunt, "test", "-plain=false", "-vet=off", "-out", s.TempDir(), "-run", "^$", s.pkg)...)
	out, _ := cmd.CombinedOutput() // it is refused, once built
	require.Contains(s, string(out), "no test matches")
	return cpuOf(cmd) - s.spentInGo()
}

// plain returns the cost under go test -race, with one processor, where that is cheapest.
func (s subject) plain(flags ...string) time.Duration {
	cmd := command(s, s.source, []string{"GORACE=atexit_sleep_ms=0"}, append(onOneCore(s.stock), flags...)...)
	out, err := cmd.CombinedOutput()
	require.NoError(s, err, "%s", out)
	return cpuOf(cmd)
}

// hunted runs the hunt, without the plain run. Findings are accepted, so that the search goes on.
func (s subject) hunted(flags ...string) run {
	words := onOneCore(s.racehunt, "test", "-plain=false", "-vet=off", "-seed", "1", "-workers", "1", "-update-baseline", "-baseline", filepath.Join(s.TempDir(), "baseline"), s.pkg)
	r := hunt(s, s.dir, s.env, append(words, flags...)...)
	r.cpu -= s.spentInGo()
	r.cpu -= s.preparing()
	return r
}
