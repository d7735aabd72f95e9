package replay

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

const sample = `{
  "format": "racehunt replay", "version": 1,
  "package": "example.com/m/cache", "test": "TestGet", "run": "TestGet/hot",
  "failure": {"kind": "assert", "identity": "assert cache.TestGet", "message": "got 1"},
  "data": "18446744073709551615",
  "limits": {"slack_ns": 0, "fair_from": 100000, "max_steps": 300000, "drain": 64},
  "goroutines": {"TestGet": "ff", "fill": "a0"},
  "choices": [{"after": "TestGet", "step": 2, "run": "fill"}],
  "steps": [{"n": 1, "by": "TestGet", "op": "start"}]
}`

const scenarioSample = `{
  "format": "racehunt replay", "version": 1, "scenario": "subagent", "variant": "faulty",
  "workload": {"calls": 1, "subagents": 1, "batch": 1},
  "failure": {"kind": "invariant"}, "data": "0",
  "limits": {"fair_from": 1, "max_steps": 1}
}`

func TestRead(t *testing.T) {
	f, err := Read(strings.NewReader(sample))
	require.NoError(t, err)
	s := f.Schedule()
	assert.Equal(t, []sched.Choice{{After: 0xff, Step: 2, Run: 0xa0}}, s.Plan.Choices)
	assert.Equal(t, ^uint64(0), s.Plan.Data)

	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + sample)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, saved := range []string{"\ufeff" + sample, strings.ReplaceAll(sample, "\n", "\r\n") + "\r\n", string(wide)} {
		same, err := Read(strings.NewReader(saved))
		require.NoError(t, err)
		assert.Equal(t, f, same)
	}
}

func TestRefusals(t *testing.T) {
	with := func(old, replacement string) string {
		require.Contains(t, sample+scenarioSample, old)
		if strings.Contains(sample, old) {
			return strings.Replace(sample, old, replacement, 1)
		}
		return strings.Replace(scenarioSample, old, replacement, 1)
	}
	cases := map[string]string{
		"":                             "empty",
		sample[:len(sample)/2]:         "truncated",
		"package main":                 "not a racehunt replay file",
		`[1]`:                          "not a racehunt replay file",
		`{"version": 1, "tests": []}`:  "not a racehunt replay file",
		sample + sample:                "more after",
		with(`"version": 1,`, "<<<<<"): "damaged",

		with(`"version": 1`, `"version": 4, "novelty": {}`): "newer racehunt",
		with(`"version": 1`, `"version": 0`):                "no version 0",
		with(`"run": "TestGet/hot"`, `"tags": "x"`):         `unknown field "tags"`,
		with(`"run": "TestGet/hot"`, `"env": ["A=1"]`):      `unknown field "env"`,
		with(`TestGet/hot`, `TestGet/(`):                    "no pattern",
		with(`TestGet/hot`, `a\u0000`):                      "patterns",
		with(`"test": "TestGet"`, `"test": "-test.x"`):      "no test's name",
		with(`300000`, `60000001`):                          "max_steps",
		with(`"drain": 64`, `"drain": -1`):                  "drain",
		with(`"run": "fill"`, `"run": "other"`):             "choice 1",
		with(`"a0"`, `"xyz"`):                               "choice 1",
		with(`"kind": "assert"`, `"kind": "boom"`):          "no kind",
		with(`"n": 1`, `"n": 0`):                            "out of order",
		with(`"calls": 1`, `"calls": 1000000000`):           "calls must be",
		with(`"calls": 1`, `"calls": 1, "x": 1`):            `no "x"`,
		with(`"variant": "faulty"`, `"test": "TestX"`):      "must name",
	}
	cases[with(`"run": "TestGet/hot"`, `"only": ["T`+strings.Repeat(`", "T`, maxTests)+`"]`)] = "at most"
	cases[with(`"run": "TestGet/hot"`, `"without": ["T`+strings.Repeat("/a", 2*maxDepth)+`"]`)] = "at most"
	for _, pkg := range []string{"", "-toolexec=x", "../x", "./x", "/etc", "a/../b", "a/...", "a@v1", "a b", `C:\\x`, "a//b", "a/"} {
		cases[with("example.com/m/cache", pkg)] = "no import path"
	}
	for text, want := range cases {
		_, err := Read(strings.NewReader(text))
		assert.ErrorContains(t, err, want, text)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestEndlessInputIsRefused(t *testing.T) {
	_, err := Read(io.MultiReader(strings.NewReader(sample), endless{}))
	assert.ErrorContains(t, err, "larger than")
}

func TestRunsAreBounded(t *testing.T) {
	f, err := Read(strings.NewReader(strings.Replace(sample, `"run":`, `"count": 1000000, "cpu": "1,2", "run":`, 1)))
	require.NoError(t, err)
	assert.Equal(t, maxRuns/2, f.Schedule().Scope.Count)
}

func TestALongListIsRefusedBeforeItIsDecoded(t *testing.T) {
	text := strings.Replace(sample, `"choices": [`, `"choices": [`+strings.Repeat("{},", 10*maxChoices), 1)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Read(strings.NewReader(text))
	runtime.ReadMemStats(&after)
	require.ErrorContains(t, err, "more than 200000 choices")
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(12*len(text)))
}

func TestWrittenSchedulesReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		key := rapid.Uint64Min(1)
		s := runner.Schedule{Plan: runner.WarmUp(0)}
		s.Plan.Data, s.Plan.Cold = rapid.Uint64().Draw(t, "data"), rapid.Bool().Draw(t, "cold")
		s.Plan.Timeout, s.Plan.Procs = rapid.Int64Min(1).Draw(t, "timeout"), rapid.IntRange(1, 64).Draw(t, "procs")
		for range rapid.IntRange(0, 5).Draw(t, "choices") {
			s.Plan.Choices = append(s.Plan.Choices, sched.Choice{After: key.Draw(t, "after"), Step: rapid.Uint32().Draw(t, "step"),
				Run: rapid.Uint64().Draw(t, "run"), Value: rapid.Int32Min(0).Draw(t, "value")})
		}
		test := &runner.Target{Package: build.Package{ImportPath: "m/p"}, Test: runner.Test{Name: "TestX"}}
		message := rapid.String().Draw(t, "message") + ` "choices": null open /home/ada/tmp/f.txt`
		failed := &runner.Result{Schedule: s, Fault: &wire.Fault{Kind: sched.Panic}}
		data := New(test, failed, message, &trace.Trace{}).Bytes()
		require.NotContains(t, string(data), "/home/ada")
		f, err := Read(bytes.NewReader(data))
		require.NoError(t, err)
		require.Equal(t, s, f.Schedule())
	})
}

func TestPackageStaysInTheModule(t *testing.T) {
	module := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(module, "go.mod"), []byte("module example.com/m\n"), 0o666))
	require.NoError(t, os.Mkdir(filepath.Join(module, "cache"), 0o777))
	toolchain, err := build.Find(t.Context(), module)
	require.NoError(t, err)
	folder := func(pkg string) (string, error) {
		return (&File{Package: pkg}).folder(t.Context(), toolchain, build.Options{})
	}

	dir, err := folder("example.com/m/cache")
	require.NoError(t, err)
	assert.Equal(t, "cache", filepath.Base(dir))
	for _, pkg := range []string{"os/exec", "all", "example.com/mm"} {
		_, err = folder(pkg)
		assert.ErrorContains(t, err, "not in the module")
	}
	if os.Symlink(t.TempDir(), filepath.Join(module, "link")) == nil {
		_, err = folder("example.com/m/link")
		assert.ErrorContains(t, err, "has no package")
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte(scenarioSample))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Read(bytes.NewReader(data))
		if err != nil {
			return
		}
		if file.Scenario == "" {
			require.True(t, filepath.IsLocal(file.Package) || filepath.Separator != '/', file.Package)
			require.NotContains(t, file.Package, "..")
			require.NotEqual(t, byte('-'), file.Package[0])
		}
		s := file.Schedule()
		require.LessOrEqual(t, s.Plan.MaxSteps, int64(runner.MaxSteps))
		again, err := Read(bytes.NewReader(file.Bytes()))
		require.NoError(t, err)
		require.Equal(t, s.Plan, again.Schedule().Plan)
	})
}
