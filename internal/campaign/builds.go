package campaign

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/racehunt/racehunt/internal/runner"
)

// The hunt must not disturb the plain run. So while that goes on, workers are
// only compiled, at the lowest priority, and none is started unless a test hangs.

// builds are the compilations of a run's packages.
type builds struct {
	run *run
	of  map[*group]*compilation
	ctx context.Context
	// meanwhile ends with the plain run.
	meanwhile    context.Context
	endMeanwhile context.CancelFunc
	background   errgroup.Group

	hangs   sync.Mutex      // one search for a hang at a time
	hanging map[string]bool // the tests whose hang has been told
}

// A compilation is one package's. Its fields are set once done is closed, or finish has returned.
type compilation struct {
	done  chan struct{}
	suite *runner.Suite
	err   error
}

// startBuilds begins to compile, if there is a plain run to overlap with.
func (r *run) startBuilds(ctx context.Context, groups []*group, plainly bool) *builds {
	b := &builds{run: r, ctx: ctx, of: map[*group]*compilation{}, hanging: map[string]bool{}}
	b.meanwhile, b.endMeanwhile = context.WithCancel(ctx)
	for _, g := range groups {
		b.of[g] = &compilation{done: make(chan struct{})}
	}
	if !plainly {
		return b
	}
	b.background.Go(func() error {
		for _, g := range withTests(groups) {
			if g.Unaffected || r.mayBeCached(g) {
				continue
			}
			suite, err := r.builder.Compile(b.meanwhile, r.toolchain.Gentle(), g.Target.Package)
			if b.meanwhile.Err() != nil { // Go's cache keeps what it has got to
				break
			}
			b.of[g].suite, b.of[g].err = suite, err
			close(b.of[g].done)
		}
		return nil
	})
	return b
}

func withTests(groups []*group) []*group {
	return slices.DeleteFunc(slices.Clone(groups), func(g *group) bool { return g.Target.Package.Error != nil || !g.Target.Package.HasTests() })
}

// seekHang starts a search for the hang of a test that the plain run is waiting for.
func (b *builds) seekHang(g *group, test string, waited time.Duration) {
	c, began := b.of[g], time.Now().Add(-waited)
	if c == nil || b.run.Flags.Native {
		return
	}
	b.background.Go(func() error {
		select {
		case <-c.done:
		case <-b.meanwhile.Done():
			return nil
		}
		b.hangs.Lock()
		defer b.hangs.Unlock()
		if key := g.Target.PackageName() + " " + test; c.err == nil && !b.hanging[key] {
			b.hanging[key] = b.run.seekHang(b.meanwhile, g, c.suite, test, time.Since(began))
		}
		return nil
	})
}

// stop ends all that runs beside the plain run.
func (b *builds) stop() {
	b.endMeanwhile()
	_ = b.background.Wait() // errors are kept by package
}

// finish compiles what is left, and has each worker name its tests.
func (b *builds) finish() error {
	b.stop()
	var group errgroup.Group
	group.SetLimit(b.run.Workers)
	first := true
	for _, g := range withTests(b.run.groups) {
		c := b.of[g]
		if c == nil || g.Unbuilt || g.cached || g.Unaffected {
			continue
		}
		if first { // it makes the hooked standard library for all the others
			b.complete(g, c)
			first = false
			continue
		}
		group.Go(func() error { b.complete(g, c); return nil })
	}
	_ = group.Wait() // likewise
	return b.ctx.Err()
}

func (b *builds) complete(g *group, c *compilation) {
	if c.suite == nil && c.err == nil {
		c.suite, c.err = b.run.builder.Compile(b.ctx, b.run.toolchain, g.Target.Package)
	}
	if c.err == nil {
		c.err = c.suite.Greet(b.ctx)
	}
}
