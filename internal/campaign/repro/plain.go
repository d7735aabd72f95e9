package repro

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/runner/host"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/testlog"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A plainBinary is a package's tests as go test builds them, with no hooks and no race detector.
type plainBinary struct {
	*host.Scratch
	suite *runner.Suite
}

func (r *run) buildPlain(ctx context.Context, suite *runner.Suite, flags ...build.Flag) (*plainBinary, error) {
	scratch, err := host.NewScratch()
	if err != nil {
		return nil, err
	}
	b := &plainBinary{scratch, suite}
	flags = append(flags, build.Flag{Name: "c", Value: "true"}, build.Flag{Name: "o", Value: b.path()}, build.Flag{Name: "vet", Value: "off"})
	if _, err := r.toolchain.GoTest(ctx, r.Flags.Options, flags, []string{suite.Package.ImportPath}, nil); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func (b *plainBinary) path() string { return filepath.Join(b.Dir, "plain.exe") }

// output runs the tests in a private view, from which nothing else comes back. If the guard stops them, it says for what.
func (b *plainBinary) output(ctx context.Context, args ...string) (printed, stopped string) {
	flags := b.suite.Flags
	cmd := exec.CommandContext(ctx, b.path(), slices.Concat(args, []string{fmt.Sprint("-test.short=", flags.Short)}, flags.Args)...)
	var out bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stdout = b.suite.Package.Dir, append(os.Environ(), probe.PlainEnv+"=1"), &out
	host.Isolate(cmd)
	cmd.Cancel = func() error { host.KillTree(cmd.Process); return nil }
	stopped, _ = b.suite.Test.RunInView(cmd) // the output tells whether they failed
	return out.String(), stopped
}

// withoutRace returns a binary that has a test which the suite lacks, or nil if -race is not why.
func (r *run) withoutRace(ctx context.Context, suite *runner.Suite, test string) *plainBinary {
	if !suite.Test.HasView() || r.Flags.Run != "" || r.Flags.Skip != "" {
		return nil
	}
	b, err := r.buildPlain(ctx, suite)
	if err != nil {
		return nil
	}
	if listed, _ := b.output(ctx, "-test.list="+runner.Pattern(test)); !slices.Contains(strings.Fields(listed), test) {
		b.Close()
		return nil
	}
	return b
}

// natively runs a hunt's test as Natively would. Only failed checks are read.
func (b *plainBinary) natively(ctx context.Context, h *hunt, request runner.Native) *runner.NativeRun {
	top := wire.TopLevel(h.Test)
	run := &runner.NativeRun{}
	run.Output, run.Stopped = b.output(ctx, "-test.v", "-test.failfast", "-test.run="+runner.Pattern(top),
		fmt.Sprint("-test.count=", request.Count), "-test.cpu="+request.CPU)
	run.Cut = ctx.Err() != nil
	state := sched.Skipped
	if strings.Contains(run.Output, "--- PASS: "+top+" ") {
		state = sched.Passed
	}
	log, _ := testlog.Read(strings.NewReader(run.Output)) // reading a string cannot fail
	for _, f := range log.Failures {
		if fault := b.faultOf(f, h); fault != nil {
			state, run.Faults = sched.Failed, append(run.Faults, fault)
		}
	}
	run.Tests = []*runner.NativeTest{{Name: top, State: state}}
	return run
}

// faultOf returns one of a failure's messages. Output does not tell t.Log from t.Error,
// so it is one that the log lacks, if there is any: only then is a match sure to be a failed check.
func (b *plainBinary) faultOf(f *testlog.Failure, h *hunt) (fault *wire.Fault) {
	for _, sign := range f.Signs {
		if sign.Kind != sched.Assert {
			continue
		}
		fault = &wire.Fault{Kind: sched.Assert, Test: f.Test, Message: sign.Message}
		for _, frame := range sign.Stack {
			fault.Where = append(fault.Where, wire.Frame{File: filepath.Join(b.suite.Package.Dir, filepath.Base(frame.File)), Line: frame.Line})
		}
		if !h.Matches((&runner.NativeRun{}).Result(fault)) {
			break
		}
	}
	return fault
}
