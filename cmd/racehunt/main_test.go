package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/runner/build/buildtest"
)

func TestMain(m *testing.M) {
	testscript.Main(buildtest.Sharing{M: m}, map[string]func(){"racehunt": main})
}

func TestScript(t *testing.T) { testscript.Run(t, scriptParams(t, "testdata/script")) }

func scriptParams(t *testing.T, dir string) testscript.Params {
	env := goEnvironment(t)
	return testscript.Params{
		Dir: dir,
		Condition: func(name string) (bool, error) {
			if name != "vendor" { // which TestCasesVendored turns on
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return false, nil
		},
		Setup: func(e *testscript.Env) error { e.Vars = append(e.Vars, env...); return nil },
		Cmds:  map[string]func(*testscript.TestScript, bool, []string){"status": status, "same": same, "replace": replace},
	}
}

// goEnvironment lets scripts, which have no home folder, share the caches.
// REPO is this checkout.
func goEnvironment(t *testing.T) (env []string) {
	out, err := exec.Command("go", "env", "-json", "GOCACHE", "GOMODCACHE", "GOPROXY", "GOSUMDB", "GOFLAGS", "GOTOOLCHAIN").Output()
	require.NoError(t, err)
	var settings map[string]string
	require.NoError(t, json.Unmarshal(out, &settings))
	settings["REPO"], err = filepath.Abs("../..")
	require.NoError(t, err)
	settings["GOFLAGS"] += " -vet=off"       // goflags.txtar has it on
	settings["GORACE"] = "atexit_sleep_ms=0" // else each plain run that passes lingers for a second
	if settings["RACEHUNT_CACHE"] = os.Getenv("RACEHUNT_CACHE"); settings["RACEHUNT_CACHE"] == "" {
		cache, err := os.UserCacheDir()
		require.NoError(t, err)
		settings["RACEHUNT_CACHE"] = filepath.Join(cache, "racehunt")
	}
	for name, value := range settings {
		env = append(env, name+"="+value)
	}
	return env
}

// status runs a command that must exit with exactly the given status:
//
//	status 2 racehunt -iters 0
func status(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := err.(*exec.ExitError) //nolint:errorlint // Exec does not wrap it
		if !ok {
			ts.Fatalf("%v", err)
		}
		got = exit.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("%s: exit status %d, want %s", strings.Join(args[1:], " "), got, args[0])
	}
}

// same compares one key of the summaries in two folders:
//
//	same digest one two
func same(ts *testscript.TestScript, negated bool, args []string) {
	var a, b map[string]json.RawMessage
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[1]+"/summary.json")), &a))
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[2]+"/summary.json")), &b))
	if key := args[0]; a[key] == nil || (string(a[key]) == string(b[key])) == negated {
		ts.Fatalf("%s is %s and %s", key, a[key], b[key])
	}
}

// replace edits a file. The new text may hold \n and \t:
//
//	replace cart.go 'old' 'new'
func replace(ts *testscript.TestScript, _ bool, args []string) {
	before, after, found := strings.Cut(ts.ReadFile(args[0]), args[1])
	if !found {
		ts.Fatalf("%s does not hold %s", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(before+strings.NewReplacer(`\n`, "\n", `\t`, "\t").Replace(args[2])+after), 0o666))
}
