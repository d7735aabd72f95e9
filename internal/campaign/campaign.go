// Package campaign is one run of racehunt. It gives the packages their plain run, builds
// the targets, shares the workers and the time among their searches, and writes the results.
package campaign

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/racehunt/racehunt/internal/change"
	"github.com/racehunt/racehunt/internal/finding"
	"github.com/racehunt/racehunt/internal/finding/baseline"
	"github.com/racehunt/racehunt/internal/memory"
	"github.com/racehunt/racehunt/internal/methods"
	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/report"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/search"
)

// What a run does when it is given no count and no time.
const (
	DefaultRuns     = 1000
	DefaultTime     = 2 * time.Minute
	DefaultIters    = 1_000_000
	exhaustiveIters = 2
	DefaultSlack    = 50 * time.Millisecond
	DefaultTimeout  = 10 * time.Minute
)

// Config describes a run. It has scenarios, packages or both.
type Config struct {
	Search search.Options // its Workload is for the scenarios
	Flags  runner.Flags

	Variants []Variant
	Matrix   bool // judge each variant by what is expected of it
	Packages []string
	Methods  *methods.Options // if set, tests are made up for the packages, in place of their own
	Dir      string           // in which the packages are named

	Time    time.Duration
	Workers int    // 0 for one per core
	Out     string // empty for a new folder under Results
	Results string // empty for ./results
	Save    bool   // keep replays in the packages' testdata
	Prove   int    // how many findings to try under plain go test; ProveNone, the zero value, tries none
	Command string // that repeats the run
	Resume  bool   // go on with the run in Out
	Seeded  bool   // the seed was asked for, so it is not for Resume to replace

	Plain      bool         // begin with the user's own go test -race
	PlainFlags []build.Flag // which takes these, besides the build flags
	Since      string       // the Git revision whose merge base tells new findings from old
	Warn       []string     // the needs that make a finding advice

	FailFast       bool   // start nothing after the first finding
	Baseline       string // the file of accepted findings: empty for the module's own, or NoBaseline
	UpdateBaseline bool   // accept all that is found, and write that file

	Stdout, Stderr io.Writer
	Events         *report.Events // if set, it gets the packages' results in place of Stdout
}

// A Variant is one version of a built-in scenario.
type Variant struct {
	Scenario, Name string
	Fails          bool
}

type run struct {
	Config
	toolchain     *build.Toolchain // for the packages
	builder       *runner.Builder
	progress      *report.Progress
	start         time.Time
	deadline      time.Time     // zero for none
	tookEarly     time.Duration // of its time, before the start
	defaultBudget bool          // no count or time was asked for, so saturated tests may stop early
	resumed       bool          // -resume has found a run to go on with
	groups        []*group
	imports       []string                   // the packages, as the go command resolved them
	sources       map[string][]*build.Source // of each one's tests
	change        *change.Change             // nil without -since, like base
	base          *change.Trial
	cleanups      []func()
	memory        *memory.Store // nil if the run has no use for it
	identity      summary.Identity
	typeless      []summary.Package // those in which Methods has nothing to check

	baseline     baseline.File
	baselinePath string
	failedFast   atomic.Bool
	owesProofs   atomic.Bool
	tried        []*finding.Explained // under plain go test
	heldProofs   string               // what there is to say of them
	stoppedBy    string               // what ended the whole run early, which is not worth a line for each test

	news         chan struct{} // asks for a checkpoint now
	workerHashes map[string]string

	mu        sync.Mutex // for the rest, and for what each job shows
	folder    *runfolder.Folder
	log       *runfolder.TransientLog
	problems  []string
	current   []string // what is being built, or is running
	announced map[string]bool
	built     int // packages

	began      bool // the hunt has, so that a checkpoint can say what code it is of
	unfinished bool // it was stopped, or could not write its files
}

// Run hunts, and prints what it finds as it goes. It returns an error only if
// it could not begin; later trouble makes the summary incomplete.
func Run(ctx context.Context, cfg Config) (*summary.Summary, error) {
	r := &run{Config: cfg, news: make(chan struct{}, 1), announced: map[string]bool{}}
	r.Workers = cmp.Or(r.Workers, runtime.GOMAXPROCS(0))
	r.defaultBudget = r.Time == 0 && r.Search.Runs == 0 && len(r.Variants) == 0
	r.Plain = r.Plain && len(r.Packages) > 0 && r.Methods == nil
	r.progress = report.NewProgress(r.Stderr)
	var err error
	if r.builder, err = runner.NewBuilder(r.Flags, r.progress); err != nil {
		return nil, err
	}
	r.builder.Watch = r.watchBuild
	defer r.close()
	// A folder that cannot be used is better known before the build than after.
	var before *earlier
	if r.Out != "" {
		if before, err = r.openFolder(); err != nil {
			return nil, err
		}
	}
	r.resumed = before != nil
	r.settleDate(before)
	r.progress.Start(r.preparing)
	err = r.prepare(ctx, before)
	r.progress.Stop()
	if err != nil {
		return r.abandon(ctx, err, before)
	}
	if before != nil && before.checkpoint == nil {
		r.dropCheckpoint()
		r.recap(before.summary)
		return before.summary, nil
	}

	r.progress.Start(r.status)
	err = r.search(ctx)
	r.progress.Stop()
	if ctx.Err() != nil {
		err = errInterrupted
	}
	return r.conclude(ctx, err), nil
}

func (r *run) close() {
	for _, cleanup := range slices.Backward(r.cleanups) {
		cleanup()
	}
	if r.folder != nil {
		r.folder.Close()
	}
	r.builder.Close()
}

// abandon ends a run whose hunt could not begin. What has failed in the plain run by then still counts.
func (r *run) abandon(ctx context.Context, why error, before *earlier) (*summary.Summary, error) {
	if ctx.Err() != nil {
		why = errInterrupted
	}
	if before == nil && slices.ContainsFunc(r.groups, func(g *group) bool { return len(g.failures.Ledger.Entries()) > 0 }) {
		r.start, r.identity.Settings = time.Now(), r.settings()
		return r.conclude(ctx, why), nil
	}
	if r.folder != nil && before == nil {
		r.folder.Release()
	}
	return nil, why
}

var errInterrupted = errors.New("interrupted")

// search shares out the time while checkpoints are kept. If they cannot be, it stops.
func (r *run) search(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	sharing, done := context.WithCancel(ctx)
	defer done()
	group.Go(func() error { return r.keepCheckpoints(sharing) })
	group.Go(func() error {
		defer done()
		return r.share(ctx)
	})
	return group.Wait()
}

func (r *run) prepare(ctx context.Context, before *earlier) (err error) {
	if err := r.addScenarios(ctx); err != nil {
		return err
	}
	if err := r.addPackages(ctx, before); err != nil {
		return err
	}
	r.identity.Settings = r.settings()
	if r.hashesCode() {
		if r.identity.Code, err = r.sourceHash(); err != nil {
			return err
		}
		if _, err := r.ensureFolder(); err != nil {
			return err
		}
	}
	var elapsed time.Duration
	if before != nil {
		if err = r.sameRun(before); err == nil && before.checkpoint != nil {
			elapsed, err = before.checkpoint.Elapsed, r.restore(before.checkpoint)
		}
		if err != nil {
			return r.cannotResume(err)
		}
	} else if len(r.Variants) > 0 {
		if r.log, err = r.folder.NewTransientLog(); err != nil {
			return err
		}
	}
	r.start = time.Now().Add(-elapsed)
	if r.defaultBudget {
		r.Time = DefaultTime
	}
	if r.Time > 0 {
		r.deadline = r.start.Add(r.Time - r.tookEarly)
	}
	if before != nil && r.Time > 0 && len(r.summarize("", true).Open) > 0 && time.Until(r.deadline) < r.Time/judgeShare {
		r.deadline = time.Now().Add(r.Time) // else they could never be judged
	}
	r.began = true
	return nil
}

// hashesCode reports whether the run may be resumed or merged, and so has a folder from the start.
func (r *run) hashesCode() bool { return len(r.Variants) > 0 || r.Search.Shards > 0 || r.Out != "" }

func (r *run) shard() summary.Shard { return summary.Shard{Index: r.Search.Shard, Of: r.Search.Shards} }

// ensureFolder returns the run's folder, which a clean run of tests never needs.
func (r *run) ensureFolder() (folder *runfolder.Folder, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.folder == nil {
		name := "test"
		if r.Methods != nil {
			name = "methods"
		} else if r.Matrix {
			name = "all"
		} else if len(r.Variants) > 0 {
			name = r.Variants[0].Scenario
		}
		if folder, err = runfolder.ClaimNew(cmp.Or(r.Results, "results"), name); err == nil {
			r.folder, err = runfolder.Hold(folder.Dir)
		}
		if err == nil {
			r.folder.Reserve()
		}
	}
	return r.folder, err
}

// jobs returns those of all groups. The caller holds the lock, or is alone.
func (r *run) jobs() (all []*job) {
	for _, g := range r.groups {
		all = append(all, g.jobs...)
	}
	return all
}
