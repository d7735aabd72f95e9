package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/runner/host"
	"github.com/racehunt/racehunt/internal/runner/view"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// Preserve notes how the packages' files are now. The workers of each program that
// b makes from then on see them so, whatever a plain run does to them meanwhile.
func (b *Builder) Preserve(ctx context.Context, pkgs []build.Package) (err error) {
	if !view.Available() {
		return ctx.Err()
	}
	var folders, modules []string
	for _, pkg := range pkgs {
		if pkg.HasTests() {
			folders = append(folders, pkg.Dir)
		}
		if pkg.Module.Dir != "" && !slices.Contains(modules, pkg.Module.Dir) {
			modules = append(modules, pkg.Module.Dir)
		}
	}
	if b.files, err = view.Preserve(b.scratch.Dir, append(folders, modules...)); err != nil {
		return fmt.Errorf("noting the files that the tests start from: %w", err)
	}
	return ctx.Err()
}

// HasView reports whether the program's workers get a private view of the files.
func (p Program) HasView() bool { return !p.NoView && view.Available() }

// startInView starts cmd, which must run the program's binary, in a view whose copies go into dir.
func (p Program) startInView(cmd *exec.Cmd, dir string, o view.Options, launch bool) (*view.View, error) {
	if o.Dir = filepath.Join(dir, "view"); p.Mode != wire.Late { // whose set-up makes real files
		o.Snapshot = p.files
	}
	v, err := view.New(o)
	if err != nil {
		return nil, err
	}
	cmd.ExtraFiles = append(cmd.ExtraFiles, v.Socket())
	cmd.Env = append(cmd.Environ(), wire.GuardEnv(2+len(cmd.ExtraFiles), launch, o.Snapshot.SocketTables()))
	if err := cmd.Start(); err != nil {
		v.Close()
		return nil, err
	}
	v.Serve(cmd.Process.Pid)
	return v, nil
}

// startGuarded starts the worker's process. With no view, temp is the one folder that it may change.
func (w *Worker) startGuarded(temp string) (err error) {
	if w.program.Invented || !w.program.HasView() {
		w.cmd.Env = append(w.cmd.Env, "TMPDIR="+temp, "TMP="+temp, "GOTMPDIR="+temp)
	}
	if !w.program.HasView() {
		return w.cmd.Start()
	}
	options := view.Options{Output: w.outputPath(), Native: w.program.Mode == wire.Native}
	w.view, err = w.program.startInView(w.cmd, w.dir, options, false)
	return err
}

// KeepFiles has each later schedule start from the worker's files as they are now.
func (w *Worker) KeepFiles() {
	if w.view != nil {
		w.view.Keep()
	}
}

func (w *Worker) allow(subprocesses bool) {
	w.real = subprocesses || w.program.Mode == wire.Late
	if w.view != nil {
		w.view.AllowSubprocesses(subprocesses)
	}
}

// heedGuard makes an escape of a crash or a failure that is the guard's own doing.
func (w *Worker) heedGuard(request *wire.Request, reply *wire.Reply, err error) (*wire.Reply, error) {
	var why string
	native := w.program.Mode == wire.Native
	crash, crashed := errors.AsType[*Crash](err)
	switch run := reply.Run; {
	case crashed && native && request.Scope.Whole: // it never replies
	case crashed && (native || len(request.Indexes) <= 1): // else it is not known which schedule it was
		if why, _ = crash.GaveUp(); why != "" {
			reply, err = &wire.Reply{Run: &wire.Run{}}, nil
		}
	case run != nil && len(run.Faults) > 0 && !slices.ContainsFunc(run.Faults, isRace) && len(run.Choices) == 0 && w.view != nil:
		// The plain run may have left a file so that the test fails in any order.
		why = w.view.Unsure()
	}
	if why != "" {
		reply.Run.End, reply.Run.Escape.Text, reply.Run.Faults, reply.Retire = sched.Escaped, why, nil, true
	}
	return reply, err
}

// RunInView runs a command that is no worker, but sees the files as a worker would, and leaves
// no trace either. If it is stopped, the result says for what, and completes "the test ...".
func (p Program) RunInView(cmd *exec.Cmd) (stopped string, err error) {
	dir, err := os.MkdirTemp(p.Scratch, "")
	if err != nil {
		return "", err
	}
	defer host.RemoveAll(dir) //nolint:errcheck // the scratch folder's removal tries again
	// The worker's runtime knows how to enter a view.
	cmd.Path, cmd.Args = p.Binary, append([]string{p.Binary, cmd.Path}, cmd.Args[1:]...)
	v, err := p.startInView(cmd, dir, view.Options{Native: true}, true)
	if err != nil {
		return "", err
	}
	defer v.Close()
	err = cmd.Wait()
	return v.Stopped(), err
}
