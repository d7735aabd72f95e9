// Package build compiles workers: test binaries with the race detector on and
// the standard library hooked, made with the user's own Go.
package build

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/racehunt/racehunt/internal/overlay"
	"github.com/racehunt/racehunt/internal/runner/host"
)

// Supported names the versions of Go that racehunt can build workers with.
var Supported = fmt.Sprintf("Go 1.%d or 1.%d", overlay.OldestGo, overlay.NewestGo)

// A Toolchain is the go command as it behaves in one directory.
type Toolchain struct {
	dir     string
	command string
	env     []string
	goEnv   goEnv
	goFlags []Flag
	minor   int
	gentle  bool
	hooks   []overlay.Hook
	hooked  func() (map[string][]byte, error) // HookedFiles, made once for all packages
}

// goEnv holds the settings that decide what a build produces.
type goEnv struct {
	GOVERSION, GOROOT, GOMODCACHE, GOFLAGS string
	GOOS, GOARCH, GOEXE, GOEXPERIMENT, CC  string
	GOAMD64, GOARM64, GOFIPS140            string

	CFlags   string `json:"CGO_CFLAGS"`
	CPPFlags string `json:"CGO_CPPFLAGS"`
	CXXFlags string `json:"CGO_CXXFLAGS"`
	LDFlags  string `json:"CGO_LDFLAGS"`
}

// Find returns the toolchain that the go command on PATH selects in dir.
func Find(ctx context.Context, dir string, env ...string) (*Toolchain, error) {
	command, err := exec.LookPath("go")
	if err != nil {
		return nil, fmt.Errorf("no go command on PATH: install %s, which racehunt builds its worker with", Supported)
	}
	t := &Toolchain{dir: dir, command: command, env: append(env, "CGO_ENABLED=1"), hooks: overlay.Hooks()}
	out, err := t.run(ctx, "env", "-json")
	if err == nil {
		err = json.Unmarshal(out, &t.goEnv)
	}
	if err != nil {
		return nil, fmt.Errorf("the go command does not work here, and racehunt needs %s: %s", Supported, lastLine(err.Error()))
	}
	release, _, _ := strings.Cut(t.goEnv.GOVERSION, " ")
	t.minor, _ = strconv.Atoi(strings.TrimPrefix(version.Lang(release), "go1."))
	if t.minor < overlay.OldestGo || t.minor > overlay.NewestGo {
		return nil, fmt.Errorf("%s is not supported: install %s, or set GOTOOLCHAIN=go1.%d.0",
			cmp.Or(t.goEnv.GOVERSION, "this version of Go"), Supported, overlay.NewestGo)
	}
	if t.goFlags, err = splitGOFLAGS(t.goEnv.GOFLAGS); err != nil {
		return nil, err
	}
	t.hooked = sync.OnceValues(func() (map[string][]byte, error) { return overlay.Files(t.goEnv.GOROOT, t.minor, t.hooks) })
	return t, t.leaveModuleCache()
}

// Version returns the version of Go, such as go1.26.8.
func (t *Toolchain) Version() string { return t.goEnv.GOVERSION }

// Root returns GOROOT.
func (t *Toolchain) Root() string { return t.goEnv.GOROOT }

// HookedFiles returns the new content of each file that racehunt changes or
// adds, by its slash-separated path under GOROOT/src.
func (t *Toolchain) HookedFiles() (map[string][]byte, error) { return t.hooked() }

// Gentle returns t with commands that get only the processor time that nothing else wants.
func (t *Toolchain) Gentle() *Toolchain {
	gentle := *t
	gentle.gentle = true
	return &gentle
}

// Omit leaves one hook out, to show that it is needed. It must come before any build.
func (t *Toolchain) Omit(name string) {
	kept := t.hooks[:0]
	for _, hook := range t.hooks {
		if hook.Name != name {
			kept = append(kept, hook)
		}
	}
	t.hooks = kept
}

// leaveModuleCache reaches a downloaded toolchain through a link, because go
// refuses an overlay for files in the module cache.
func (t *Toolchain) leaveModuleCache() error {
	root := t.goEnv.GOROOT
	if rel, err := filepath.Rel(t.goEnv.GOMODCACHE, root); err != nil || !filepath.IsLocal(rel) {
		return nil
	}
	entry, err := cached("toolchain", digest(nil, root), func(dir string) error {
		return os.Symlink(root, filepath.Join(dir, "go"))
	})
	if err != nil {
		return err
	}
	t.goEnv.GOROOT = filepath.Join(entry, "go")
	t.command = filepath.Join(t.goEnv.GOROOT, "bin", "go")
	t.env = append(t.env, "GOROOT="+t.goEnv.GOROOT, "GOTOOLCHAIN=local")
	return nil
}

// NeedCompiler returns an error if the race detector cannot be built for want of a C compiler.
func (t *Toolchain) NeedCompiler() error {
	if t.goEnv.GOOS == "darwin" { // the only system whose race detector does without
		return nil
	}
	compiler, _, _ := strings.Cut(strings.TrimSpace(t.goEnv.CC), " ")
	if _, err := exec.LookPath(compiler); err != nil {
		return fmt.Errorf("no C compiler (%s) on PATH: the race detector needs one, so install gcc or clang, or set CC", compiler)
	}
	return nil
}

// downloading matches the go command's progress, which would hide the cause of an error.
var downloading = regexp.MustCompile(`(?m)^go: downloading .*\n`)

// run returns the go command's output, or its complaint as the error. When ctx
// ends, so do the compilers that it started, and their files are removed.
func (t *Toolchain) run(ctx context.Context, args ...string) ([]byte, error) {
	scratch, err := host.NewScratch()
	if err != nil {
		return nil, err
	}
	defer scratch.Close()
	cmd := exec.CommandContext(ctx, t.command, args...)
	cmd.Dir = t.dir
	cmd.Env = slices.Concat(cmd.Environ(), t.env, []string{"GOTMPDIR=" + scratch.Dir, "TMPDIR=" + scratch.Dir, "TMP=" + scratch.Dir})
	host.Isolate(cmd)
	cmd.Cancel = func() error { host.KillTree(cmd.Process); return nil }
	cmd.WaitDelay = time.Second // for a child that has left the tree, and holds the pipes
	var out, complaint bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &complaint
	if err = cmd.Start(); err == nil {
		if t.gentle {
			host.Yield(cmd.Process)
		}
		err = cmd.Wait()
	}
	switch text := strings.TrimSpace(downloading.ReplaceAllString(complaint.String(), "")); {
	case ctx.Err() != nil:
		err = ctx.Err()
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		err = nil
	case text != "":
		err = errors.New(text)
	}
	return out.Bytes(), err
}

func lastLine(text string) string {
	return strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:])
}
