package campaign

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/turns"
	"github.com/racehunt/racehunt/internal/verdict"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A group is one package, or all the scenarios: a ledger, and the jobs that fill it.
type group struct {
	failures *verdict.Failures
	pkg      *search.Package // nil for the scenarios, and where there is nothing to hunt in
	options  search.Options
	past     past
	cached   bool // earlier runs have done enough, so it needs no hunt
	lapsed   bool // a saved replay has lost its test

	// The pool's own:
	waiting  []turns.Job // those that are not closed
	finished bool

	// These change only under the run's lock, and while none of its jobs runs:
	verdict.Package
	jobs   []*job
	byName map[string]*job

	// Under the run's lock:
	printed map[string]bool
	causes  map[string]string // the test under which each was printed
	fixed   json.RawMessage   // the plain run and the census, for checkpoints
}

func (r *run) addGroup(t *runner.Target) *group {
	g := &group{Package: verdict.Package{Target: t}, byName: map[string]*job{}, printed: map[string]bool{}, causes: map[string]string{}}
	rules := verdict.Rules{Warn: r.Warn}
	if !g.isScenarios() {
		rules.Baseline, rules.AcceptAll, rules.Since = &r.baseline, r.UpdateBaseline, r.Since != "" && r.Methods == nil
	}
	g.failures = verdict.NewFailures(rules, g.targetOf)
	r.groups = append(r.groups, g)
	return g
}

func (g *group) isScenarios() bool { return g.Target.Scenario != "" }

// huntIn has a group search a suite, once it has had its census.
func (r *run) huntIn(g *group, suite *runner.Suite, options search.Options) {
	g.Target, g.Tests, g.Planned = suite.Target, suite.Tests, false
	g.pkg = &search.Package{Suite: suite, Ledger: g.failures.Ledger}
	g.pkg.Plain = func(test string) (passed, known bool) { return g.Plain.Passed(test) }
	g.pkg.PlainCached = g.Plain != nil && g.Plain.Cached
	suite.Test.Blames = g.pkg.Blames
	g.options, g.waiting = options, []turns.Job{&censusJob{r, g}}
}

// resultOf adds up a group. The reason, if any, is why its open jobs have no verdict yet. The caller holds the lock.
func (r *run) resultOf(g *group, reason string) verdict.Result {
	if g.cached {
		return g.cachedResult()
	}
	searches := make([]verdict.Search, len(g.jobs))
	for i, j := range g.jobs {
		searches[i] = j.shown
	}
	run := verdict.Run{Plain: r.Plain && !g.isScenarios(), Shard: r.shard(), Going: reason, StoppedBy: r.stoppedBy}
	result := g.Result(run, r.report(g), searches)
	result.Package.Earlier = g.past.record.Schedules()
	return result
}

// report reads a group's ledger. Once -failfast has ended the run, what is still open makes no difference.
func (r *run) report(g *group) verdict.Report {
	report := g.failures.Report()
	if r.failedFast.Load() {
		report.Open = nil
	}
	return report
}

// targetOf returns the test that an entry belongs to.
func (g *group) targetOf(e *judge.Entry) *runner.Target {
	if j := g.byName[e.Search]; j != nil && (g.isScenarios() || e.Fault.Test == "") {
		return j.target
	}
	return g.Target.Named(wire.TopLevel(e.Fault.Test))
}

// lock is for the turns of a package that can have only one process at a time.
func (g *group) lock() any {
	if g.Target.Test.HasRealSetUp() {
		return g
	}
	return nil
}

// A censusJob runs a package once, to learn what to search.
type censusJob struct {
	run   *run
	group *group
}

func (c *censusJob) Wants() (turns.Place, bool) {
	wanted := c.run.hasTime() && (!c.run.failedFast.Load() || c.group.FailedPlainly(""))
	return turns.Place{Stage: censusStage, Time: c.group.pkg.Took, OneWorker: true, Lock: c.group.lock()}, wanted
}

func (c *censusJob) Run(ctx context.Context, _ turns.Turn) error {
	limited, cancel := c.run.until(ctx, 0)
	defer cancel()
	err := c.group.pkg.TakeCensus(limited, c.group.options, c.run.deadline)
	if trouble, _ := c.run.troubleIn(err); trouble != "" || errors.Is(err, context.DeadlineExceeded) {
		c.group.pkg.Done, err = true, nil // each test's own search goes on from here
	}
	return err
}

func (c *censusJob) String() string { return "the first run of " + c.group.Target.PackageName() }

// addSearches adds the jobs that a census calls for.
func (r *run) addSearches(g *group) {
	g.waiting = nil
	for _, s := range g.pkg.Searches(g.options) {
		r.goOnFrom(g, s)
		r.addJob(g, g.pkg.Suite.Named(s.Test.Name), s)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	g.Census, g.Planned, g.fixed = &g.pkg.Census, true, nil
}

// endTurn does what has become due in a group after one of its jobs' turns.
func (r *run) endTurn(ctx context.Context, ended turns.Job) error {
	switch j := ended.(type) {
	case *censusJob:
		if j.group.pkg.Done {
			r.addSearches(j.group)
			return r.closeIdle(ctx, j.group)
		}
	case *job:
		if j.closed {
			r.closeJob(j)
			j.group.waiting = slices.DeleteFunc(j.group.waiting, func(other turns.Job) bool { return other == ended })
			return r.finishIfIdle(ctx, j.group)
		}
	}
	return nil
}

// closeIdle closes the jobs that need no turn, and ends the group if that is all of them. None may be running.
func (r *run) closeIdle(ctx context.Context, g *group) error {
	g.waiting = slices.DeleteFunc(g.waiting, func(waiting turns.Job) bool {
		j, ok := waiting.(*job)
		idle := ok && j.search.Over() && len(j.search.Findings()) == 0 // after -resume, those may be still to explain
		if idle {
			r.closeJob(j)
		}
		return idle
	})
	return r.finishIfIdle(ctx, g)
}

func (r *run) closeJob(j *job) {
	j.closed = true
	r.show(j)
	if j.group.isScenarios() {
		r.printScenario(j)
	}
}

// finishIfIdle explains what is left, such as what only the plain run has shown, and prints a package's result.
func (r *run) finishIfIdle(ctx context.Context, g *group) error {
	if len(g.waiting) > 0 || g.finished || g.isScenarios() {
		return nil
	}
	g.finished = true
	err := cmp.Or(r.explain(ctx, g, ""), r.keepOpen(ctx, g))
	r.remember(g)
	r.tellPackage(g)
	return err
}

// testsSearched counts the group's jobs that are still searching one test.
func (g *group) testsSearched() (n int) {
	for _, waiting := range g.waiting {
		if j, ok := waiting.(*job); ok && j.search.Root != "" {
			n++
		}
	}
	return n
}

// until returns ctx, ending so long after the run's time is up.
func (r *run) until(ctx context.Context, overtime time.Duration) (context.Context, context.CancelFunc) {
	if r.deadline.IsZero() {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, r.deadline.Add(overtime))
}
