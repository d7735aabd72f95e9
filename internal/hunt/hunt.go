// Package hunt is one run of racehunt: it builds the targets, shares the workers
// and the time among their searches, and writes the results.
package hunt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"time"

	"github.com/racehunt/racehunt/internal/report"
	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/summary"
	"github.com/racehunt/racehunt/internal/target"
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
	Flags  target.Flags

	Variants []Variant
	Matrix   bool // judge each variant by what is expected of it
	Packages []string
	Dir      string // in which the packages are named

	Time    time.Duration
	Workers int    // 0 for one per core
	Out     string // empty for a new folder under Results
	Results string // empty for ./results
	Save    bool   // keep replays in the packages' testdata
	Command string // that repeats the run

	Stdout, Stderr io.Writer
}

// A Variant is one version of a built-in scenario.
type Variant struct {
	Scenario, Name string
	Fails          bool
}

type run struct {
	Config
	builder  *target.Builder
	progress *report.Progress
	start    time.Time
	deadline time.Time // zero for none
	thrifty  bool      // no count was asked for, so saturated tests may stop early
	jobs     []*job

	mu       sync.Mutex // for the rest, and for each job's snapshot
	folder   *runfolder.Folder
	log      *runfolder.TransientLog
	problems []string
}

// Run hunts, and prints what it finds as it goes. It returns an error only if
// it could not begin; later trouble makes the summary incomplete.
func Run(ctx context.Context, cfg Config) (*summary.Summary, error) {
	r := &run{Config: cfg}
	r.Workers = cmp.Or(r.Workers, runtime.GOMAXPROCS(0))
	var err error
	if r.builder, err = target.NewBuilder(r.Flags, r.Stderr); err != nil {
		return nil, err
	}
	defer r.builder.Close()
	// A folder that cannot be used is better known before the build than after.
	if r.Out != "" {
		if r.folder, err = runfolder.Claim(r.Out); err != nil {
			return nil, err
		}
	}
	if err := r.prepare(ctx); err != nil {
		if r.folder != nil {
			r.folder.Release()
		}
		if ctx.Err() != nil {
			err = errors.New("interrupted")
		}
		return nil, err
	}

	r.progress = report.NewProgress(r.Stderr, r.status)
	err = r.share(ctx)
	r.progress.Stop()
	switch {
	case ctx.Err() != nil:
		r.problems = append(r.problems, "interrupted")
	case err != nil:
		r.problems = append(r.problems, err.Error())
	}
	return r.conclude(), nil
}

func (r *run) prepare(ctx context.Context) error {
	if err := r.addScenarios(ctx); err != nil {
		return err
	}
	if err := r.addPackages(ctx); err != nil {
		return err
	}
	if len(r.Variants) > 0 {
		folder, err := r.ensureFolder()
		if err != nil {
			return err
		}
		if r.log, err = folder.NewTransientLog(); err != nil {
			return err
		}
	}
	r.start = time.Now()
	if r.thrifty = r.Time == 0 && r.Search.Runs == 0 && len(r.Variants) == 0; r.thrifty {
		r.Time = DefaultTime
	}
	if r.Time > 0 {
		r.deadline = r.start.Add(r.Time)
	}
	return nil
}

// ensureFolder returns the run's folder, which a clean run of tests never needs.
func (r *run) ensureFolder() (folder *runfolder.Folder, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.folder == nil {
		name := "test"
		if r.Matrix {
			name = "all"
		} else if len(r.Variants) > 0 {
			name = r.Variants[0].Scenario
		}
		r.folder, err = runfolder.ClaimNew(cmp.Or(r.Results, "results"), name)
	}
	return r.folder, err
}

func (r *run) status() report.Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	status := report.Status{Unit: "schedules"}
	var iters, transients int64
	finished := 0
	for _, j := range r.jobs {
		status.Count += int64(j.totals.Schedules)
		iters, transients = iters+j.totals.Iters, transients+j.totals.Transients
		status.Share += j.share / float64(len(r.jobs))
		if j.share == 1 {
			finished++
		}
	}
	if r.Time > 0 {
		status.Share = max(status.Share, float64(time.Since(r.start))/float64(r.Time))
	}
	if len(r.Packages) == 0 {
		status.Count, status.Unit, status.Extra = iters, "iterations", report.Counted(transients, "transient")
	}
	if len(r.jobs) > 1 {
		status.Extra = fmt.Sprintf("%d of %d done", finished, len(r.jobs))
	}
	return status
}
