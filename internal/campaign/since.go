package campaign

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/racehunt/racehunt/internal/change"
	"github.com/racehunt/racehunt/internal/finding/replay"
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
)

// This file is -since: it spares the packages that a change cannot affect, and tries failures on the merge base.

// A mergeBase is the code as it was before the change. It is built only for a package that has a failure.
type mergeBase struct {
	*change.Change
	builder *runner.Builder

	mu       sync.Mutex
	checkOut func() error
	suites   map[*group]func() (*runner.Suite, error)
}

// On the merge base, a failure is sought for baseTime, and in at least baseSchedules, if those take less than longestOnBase.
const (
	baseTime      = 10 * time.Second
	baseSchedules = 2 * DefaultRuns
	longestOnBase = 40 * time.Second
)

func (r *run) findChange(ctx context.Context, groups []*group) error {
	if r.Since == "" {
		return nil
	}
	builder, err := runner.NewBuilder(r.builder.Flags, r.progress)
	if err != nil {
		return err
	}
	builder.Watch = func(pkg string) func() { return r.watchBuild(pkg + " at the merge base") }
	r.base = &mergeBase{builder: builder, suites: map[*group]func() (*runner.Suite, error){}}
	if r.base.Change, err = change.Since(ctx, groups[0].target.Package.Dir, r.Since, builder.Scratch()); err != nil {
		return err
	}
	r.base.checkOut = sync.OnceValue(func() error { return r.base.CheckOut(ctx) })
	for _, g := range withTests(groups) {
		g.unaffected = !r.base.Affects(g.target.Package, r.sources[g.target.PackageName()])
	}
	return nil
}

// suite returns a group's package at the merge base, or nil if it had no tests there.
func (b *mergeBase) suite(ctx context.Context, g *group) (*runner.Suite, error) {
	b.mu.Lock()
	if b.suites[g] == nil {
		b.suites[g] = sync.OnceValues(func() (*runner.Suite, error) { return b.build(ctx, g.target.Package) })
	}
	built := b.suites[g]
	b.mu.Unlock()
	return built()
}

func (b *mergeBase) build(ctx context.Context, now build.Package) (*runner.Suite, error) {
	if err := b.checkOut(); err != nil {
		return nil, err
	}
	dir := b.InBase(now.Dir)
	if _, err := os.Stat(dir); err != nil {
		return nil, nil
	}
	toolchain, err := build.Find(ctx, dir, b.workspace()...)
	if err != nil {
		return nil, err
	}
	packages, err := toolchain.List(ctx, b.builder.Options, ".")
	if err != nil || len(packages) != 1 || !packages[0].HasTests() {
		return nil, err
	}
	return b.builder.Suite(ctx, toolchain, packages[0])
}

// workspace keeps a go.work that the user has named from bringing today's code into the base.
func (b *mergeBase) workspace() []string {
	named := os.Getenv("GOWORK")
	if !filepath.IsAbs(named) {
		return nil
	}
	if inBase := b.InBase(named); inBase != "" {
		return []string{"GOWORK=" + inBase}
	}
	return []string{"GOWORK=off"}
}

// has reports whether the merge base has a replay file's failure: in that schedule or, with search, in another.
// What cannot be told is new.
func (b *mergeBase) has(ctx context.Context, g *group, file *replay.File, stalled, search bool) (bool, error) {
	suite, err := b.suite(ctx, g)
	if err != nil {
		return false, fmt.Errorf("the merge base could not be built, so every finding here counts as new: %w", err)
	}
	if suite == nil || suite.Uncontrolled != "" || file.In(suite) == nil {
		return false, nil
	}
	t := file.In(suite)
	ctx, cancel := context.WithTimeout(ctx, longestOnBase)
	defer cancel()
	outcome, err := file.Follow(ctx, t)
	if err != nil {
		return false, nil
	}
	if !stalled { // that it failed on a busy machine before does not excuse failing on any
		outcome.Fitted.Plan.Slack = 0
	}
	if !stalled && outcome.Stall > 0 {
		outcome.Likeness = replay.Unlike
	}
	if search && outcome.Likeness != replay.Same {
		enough := time.Now().Add(baseTime)
		file.SearchAround(ctx, t, outcome, func(tried int) bool { return tried >= baseSchedules && time.Now().After(enough) })
	}
	return outcome.Likeness == replay.Same && (stalled || outcome.Stall == 0), nil
}

// isOld tries a failure on the merge base. It takes the lock.
func (r *run) isOld(ctx context.Context, g *group, e *judge.Entry, file *replay.File, search bool) bool {
	if r.base == nil || file == nil {
		return false
	}
	old, err := r.base.has(ctx, g, file.Strict(&e.Fault), e.Stall > 0, search)
	if err != nil && ctx.Err() == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		g.note(err.Error())
	}
	return old && ctx.Err() == nil
}

// touches reports whether the change is in a job's test, or in code that this was seen to run.
func (j *job) touches() bool {
	if j.run.base == nil || j.search.Root == "" {
		return false
	}
	return j.touched || j.search.Suspected
}
