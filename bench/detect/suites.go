package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/racehunt/racehunt"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/scenarios"
)

// A workshop is a temporary module with a package of tests for each suite.
type workshop struct {
	config
	dir       string
	builder   *runner.Builder
	toolchain *build.Toolchain
}

func newWorkshop(ctx context.Context, c config) (w *workshop, err error) {
	w = &workshop{config: c}
	if w.root, err = filepath.Abs(c.root); err != nil {
		return nil, err
	}
	if w.dir, err = os.MkdirTemp("", "detect"); err != nil {
		return nil, err
	}
	// racehunt's own module has every dependency that the suites need.
	for _, name := range []string{"go.mod", "go.sum"} {
		text, readErr := os.ReadFile(filepath.Join(w.root, name))
		err = errors.Join(err, readErr, os.WriteFile(filepath.Join(w.dir, name), text, 0o666))
	}
	if err == nil {
		_, err = w.goCommand(ctx, "mod", "edit", "-module=bugs", "-require="+racehunt.Module+"@v0.0.0", "-replace="+racehunt.Module+"="+w.root)
	}
	if err == nil {
		w.toolchain, err = build.Find(ctx, w.dir)
	}
	if err == nil {
		w.builder, err = runner.NewBuilder(runner.Flags{Timeout: 10 * time.Minute}, c.progress)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(w.dir))
	}
	return w, nil
}

func (w *workshop) close() {
	w.builder.Close()
	_ = os.RemoveAll(w.dir) // it is in the system's temporary folder
}

func (w *workshop) goCommand(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Stderr = w.dir, w.progress
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}

// build writes a suite's package, and builds it for racehunt and for go test.
func (w *workshop) build(ctx context.Context, suite string) (bugs []*bug, err error) {
	dir, pkg, suffix := filepath.Join(w.dir, suite), suite, ""
	switch suite {
	case "deep", "data", "firstuse":
		err = os.CopyFS(dir, os.DirFS(filepath.Join(w.root, "bench", "detect", "testdata", suite)))
	case "corpus":
		pkg, suffix = "pairs", "Faulty"
		err = os.CopyFS(dir, os.DirFS(filepath.Join(w.root, "internal", "corpus", "testdata", pkg)))
	case "scenarios":
		err = write(dir, "scenarios_test.go", scenarioTests())
	case "goker":
		err = w.wrapGoKer(ctx, dir)
	default:
		err = errors.New("there is no such suite")
	}
	if err != nil {
		return nil, err
	}
	packages, err := w.toolchain.List(ctx, build.Options{}, "./"+suite)
	if err != nil {
		return nil, err
	}
	built, err := w.builder.Suite(ctx, w.toolchain, packages[0])
	if err != nil {
		return nil, err
	}
	native := filepath.Join(w.dir, suite+".exe")
	checked := fmt.Sprintf(checkedHeader, pkg)
	for _, t := range built.Targets() {
		if name, ok := strings.CutSuffix(t.Name(), suffix); ok {
			bugs = append(bugs, &bug{suite + "/" + strings.TrimPrefix(name, "Test"), t.Test, suite == "goker", suite == "firstuse", native})
			checked += fmt.Sprintf("func %s%s(t *testing.T) { checkLeaks(t); %[1]s(t) }\n", t.Name(), checkedSuffix)
		}
	}
	if !slices.Contains(w.columns, goTest) {
		return bugs, nil
	}
	if err = write(dir, "checked_test.go", checked); err == nil {
		_, err = w.goCommand(ctx, "test", "-c", "-race", "-vet=off", "-tags=gotest", "-o", native, "./"+suite)
	}
	return bugs, err
}

// checkedSuffix names the version of a test that ends with goleak.
const checkedSuffix = "Checked"

const checkedHeader = `package %s

import (
	"testing"

	"go.uber.org/goleak"
)

func checkLeaks(t *testing.T) { t.Cleanup(func() { goleak.VerifyNone(t) }) }
`

func write(dir, name, text string) error {
	return errors.Join(os.MkdirAll(dir, 0o777), os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
}

// scenarioTests gives both sides the same conversation of each faulty variant.
func scenarioTests() string {
	text := `package scenarios

import (
	"testing"

	"github.com/racehunt/racehunt/scenarios"
)

var workload = scenarios.Workload{Schedule: 1, FirstIter: 1, Calls: 16, Subagents: 4, Batch: 4}
`
	for _, s := range scenarios.All() {
		name := ""
		for word := range strings.SplitSeq(s.Name, "-") {
			name += strings.ToUpper(word[:1]) + word[1:]
		}
		text += fmt.Sprintf("func Test%s(t *testing.T) { scenarios.Run(t, %q, \"faulty\", workload) }\n", name, s.Name)
	}
	return text
}
