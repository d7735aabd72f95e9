package proof

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/racehunt/racehunt/internal/ginkgo"
	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/runner/host"
)

// A bench builds and runs a case's tests with nothing of racehunt in them.
type bench struct {
	*Case
	target    *runner.Target
	toolchain *build.Toolchain
	dir       string
	blank     patch         // what every patch starts from
	longest   time.Duration // of the runs with no patch, once that is known
	repeated  bool          // each run goes on until the test fails, luckyCount times at most
	real      bool          // the runs have no private view
	stopped   string        // what a run in the view was kept from
}

// build compiles the tests as go test -race would under a patch, which stays in an overlay.
func (b *bench) build(ctx context.Context, p *patch) (binary string, err error) {
	dir, err := os.MkdirTemp(b.dir, "")
	if err != nil {
		return "", err
	}
	replace := map[string]string{}
	for name, data := range p.files {
		actual := filepath.Join(dir, fmt.Sprint(len(replace), filepath.Ext(name)))
		replace[filepath.Join(p.root, name)], err = actual, errors.Join(err, os.WriteFile(actual, data, 0o666))
	}
	spec, _ := json.Marshal(map[string]any{"Replace": replace}) // of strings
	overlay, binary := filepath.Join(dir, "overlay.json"), filepath.Join(b.dir, "plain.test.exe")
	if err := errors.Join(err, os.WriteFile(overlay, spec, 0o666)); err != nil {
		return "", err
	}
	flags := []build.Flag{{Name: "c", Value: "true"}, {Name: "o", Value: binary}, {Name: "race", Value: "true"},
		{Name: "vet", Value: "off"}, {Name: "overlay", Value: overlay}}
	_, err = b.toolchain.GoTest(ctx, b.target.Flags.Options, flags, []string{b.target.Package.ImportPath}, nil)
	return binary, err
}

// args returns the test binary's own arguments.
func (b *bench) args() []string { return ginkgo.Focus(b.Schedule.Scope.Specs, b.target.Flags.Args) }

// testFlags returns go test's flags for the case, without their prefix.
func (b *bench) testFlags() (flags []build.Flag) {
	scope := b.Schedule.Scope
	add := func(name string, value any, given bool) {
		if given {
			flags = append(flags, build.Flag{Name: name, Value: fmt.Sprint(value)})
		}
	}
	add("run", b.Run, true)
	add("skip", b.Skip, b.Skip != "")
	add("short", true, b.target.Flags.Short)
	add("count", scope.Count, scope.Count > 1 && !b.repeated)
	add("count", luckyCount, b.repeated)
	add("failfast", true, b.repeated)
	add("cpu", scope.CPU, scope.CPU != "")
	add("parallel", scope.Parallel, scope.Parallel > 0)
	add("shuffle", scope.Shuffle, scope.Shuffle != "")
	add("timeout", b.timeout(), b.Symptom.Hangs)
	return flags
}

const (
	// A test hangs if it takes this much longer than it should.
	hangMargin = 2 * time.Second
	// Any other gets this long on top, for a machine that is busy.
	runMargin = 20 * time.Second
	// Runs that take longer than this mostly sleep, so several go at once.
	sleepy, atOnce = 200 * time.Millisecond, 5
)

func (b *bench) timeout() time.Duration {
	switch {
	case b.Symptom.Hangs:
		return b.Elapsed.Round(time.Second) + hangMargin
	case b.longest > 0: // a patch that hangs the test must not use up the time for the next
		return 3*max(b.longest, b.Elapsed) + allowances[0] + hangMargin
	}
	return 2*b.Elapsed + runMargin
}

// run runs the binary once, and reports whether it failed with the symptom, and whether at all,
// or else what the private view has kept it from.
func (b *bench) run(ctx context.Context, binary string, p *patch) (same, failed bool, stopped string) {
	args := []string{"-test.paniconexit0", "-test.timeout=" + b.timeout().String()}
	for _, f := range b.testFlags() {
		args = append(args, "-test."+f.Name+"="+f.Value)
	}
	if b.real {
		ctx = withoutDeadline(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, b.timeout()+runMargin)
	defer cancel()
	cmd := exec.CommandContext(ctx, binary, slices.Concat(args, b.args())...)
	cmd.Dir, cmd.WaitDelay = b.target.Package.Dir, time.Second/2
	cmd.Env = append(cmd.Environ(), probe.PlainEnv+"=1")
	if !b.Symptom.Late { // then nothing happens in the second for which a passing run lives on
		cmd.Env = append(cmd.Env, "GORACE="+os.Getenv("GORACE")+" atexit_sleep_ms=0")
	}
	host.Isolate(cmd)
	cmd.Cancel = func() error { host.KillTree(cmd.Process); return nil }
	output := &head{}
	cmd.Stdout, cmd.Stderr = output, output
	stopped, err := b.runGuarded(cmd)
	return err != nil && b.Symptom.in(string(*output), p), err != nil, stopped
}

// A head keeps the start of what is written to it.
type head []byte

const maxOutput = 16 << 20

func (h *head) Write(data []byte) (int, error) {
	*h = append(*h, data[:min(len(data), maxOutput-len(*h))]...)
	return len(data), nil
}

// A tally counts runs.
type tally struct {
	same, failed, missed int
	longest              time.Duration
}

func (t *tally) add(same, failed bool, took time.Duration) {
	if same {
		t.same++
	} else {
		t.missed++
	}
	if failed {
		t.failed++
	}
	t.longest = max(t.longest, took)
}

// measure builds and runs the tests under a patch. It gives up on one that has already missed too often.
func (b *bench) measure(ctx context.Context, p *patch) (tally, error) {
	binary, err := b.build(ctx, p)
	if err != nil {
		return tally{}, err
	}
	var mu sync.Mutex
	var t tally
	var group errgroup.Group
	if group.SetLimit(1); !b.real && (b.Elapsed > sleepy || b.Symptom.Hangs || b.Symptom.Late) {
		group.SetLimit(atOnce)
	}
	for range runs {
		group.Go(func() error {
			mu.Lock()
			hopeless := (len(p.files) > 0 || b.repeated) && t.missed > runs-enough || b.needsReal()
			mu.Unlock()
			if ctx.Err() != nil || hopeless {
				return ctx.Err()
			}
			start := time.Now()
			same, failed, stopped := b.run(ctx, binary, p)
			mu.Lock()
			defer mu.Unlock()
			b.stopped = cmp.Or(b.stopped, stopped)
			t.add(same, failed, time.Since(start))
			return ctx.Err()
		})
	}
	switch err = group.Wait(); {
	case err != nil || !b.needsReal():
		return t, err
	case !b.target.Flags.RealProofs:
		return tally{}, errors.New(b.stopped)
	}
	b.real = true
	return b.measure(ctx, p)
}
