package runner

import (
	"context"
	"errors"
	"sync"

	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A realSetUp stands for an init or TestMain that has real effects, such as starting a database.
// Each gets its teardown before the next begins, so its program has one process at a time.
type realSetUp struct {
	mu     sync.Mutex
	holder *Runner // whose process that is
}

// HasRealSetUp reports whether the program can have only one process at a time.
func (p Program) HasRealSetUp() bool { return p.setUp != nil }

// lock keeps other runners of the program from closing r's process meanwhile.
func (r *Runner) lock() (unlock func()) {
	if r.setUp == nil {
		return func() {}
	}
	r.setUp.mu.Lock()
	return r.setUp.mu.Unlock
}

// makeRoom ends any other runner's process. The caller holds the lock.
func (r *Runner) makeRoom() {
	if r.setUp == nil {
		return
	}
	if other := r.setUp.holder; other != nil && other != r {
		other.close()
	}
	r.setUp.holder = r
}

// sparing returns the context of a request. One with real effects is not killed in mid-test
// to keep to a time limit, and one with a teardown to come is not killed at all.
func (r *Runner) sparing(ctx context.Context, request *wire.Request) (context.Context, func()) {
	if r.setUp == nil && !request.Plan.Subprocesses {
		return ctx, func() {}
	}
	spared, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		if r.setUp == nil && errors.Is(ctx.Err(), context.Canceled) {
			cancel()
		}
	})
	return spared, func() { stop(); cancel() }
}
