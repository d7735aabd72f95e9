package change

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/racehunt/racehunt/internal/finding/replay"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
)

// A Trial tries failures on the merge base. It builds only the packages that have one, and is safe for concurrent use.
type Trial struct {
	change   *Change
	builder  *runner.Builder
	checkOut func() error

	mu     sync.Mutex
	suites map[string]func() (*runner.Suite, error) // by the package's folder
}

// A failure is sought for searchTime, and in at least fewestSchedules, if those take less than longestSearch.
const (
	searchTime      = 10 * time.Second
	fewestSchedules = 2000
	longestSearch   = 40 * time.Second
)

// NewTrial returns one that builds with builder.
func NewTrial(ctx context.Context, c *Change, builder *runner.Builder) *Trial {
	checkOut := sync.OnceValue(func() error { return c.checkOut(ctx) })
	return &Trial{change: c, builder: builder, checkOut: checkOut, suites: map[string]func() (*runner.Suite, error){}}
}

// Has reports whether the merge base has a replay file's failure: in that schedule or, with search, in another.
// What cannot be told is new.
func (b *Trial) Has(ctx context.Context, pkg build.Package, file *replay.File, stalled, search bool) (bool, error) {
	suite, err := b.suite(ctx, pkg)
	if err != nil {
		return false, fmt.Errorf("the merge base could not be built, so every finding here counts as new: %w", err)
	}
	if suite == nil || suite.Uncontrolled != "" || file.In(suite) == nil {
		return false, nil
	}
	t := file.In(suite)
	ctx, cancel := context.WithTimeout(ctx, longestSearch)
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
		enough := time.Now().Add(searchTime)
		file.SearchAround(ctx, t, outcome, func(tried int) bool { return tried >= fewestSchedules && time.Now().After(enough) })
	}
	return outcome.Likeness == replay.Same && (stalled || outcome.Stall == 0), nil
}

// suite returns a package at the merge base, or nil if it had no tests there.
func (b *Trial) suite(ctx context.Context, pkg build.Package) (*runner.Suite, error) {
	b.mu.Lock()
	if b.suites[pkg.Dir] == nil {
		b.suites[pkg.Dir] = sync.OnceValues(func() (*runner.Suite, error) { return b.build(ctx, pkg) })
	}
	built := b.suites[pkg.Dir]
	b.mu.Unlock()
	return built()
}

func (b *Trial) build(ctx context.Context, now build.Package) (*runner.Suite, error) {
	if err := b.checkOut(); err != nil {
		return nil, err
	}
	dir := b.change.inBase(now.Dir)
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
func (b *Trial) workspace() []string {
	named := os.Getenv("GOWORK")
	if !filepath.IsAbs(named) {
		return nil
	}
	if inBase := b.change.inBase(named); inBase != "" {
		return []string{"GOWORK=" + inBase}
	}
	return []string{"GOWORK=off"}
}
