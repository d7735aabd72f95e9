package campaign

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/plain"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/turns"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A group is one package, or all the scenarios: a ledger, and the jobs that fill it.
type group struct {
	target  *runner.Target // it has a worker once the package is built
	ledger  *judge.Ledger
	pkg     *search.Package // nil for the scenarios, and where there is nothing to hunt in
	options search.Options
	past    past

	// These need no hunt: earlier runs have done enough, or the change that -since names cannot bear on them.
	cached, unaffected bool
	lapsed             bool // a saved replay has lost its test

	// The pool's own:
	waiting  []turns.Job // those that are not closed
	finished bool

	// Under the run's lock:
	plain    *plain.Package // once it has ended
	notes    []string
	unbuilt  bool
	greeted  bool           // its worker, if it has one, has named its tests
	census   *search.Census // once it is done
	jobs     []*job
	byName   map[string]*job
	states   map[int]*entryState    // by the entry's ID
	matchers map[int]*plain.Matcher // so too, for the plain run's
	printed  map[string]bool
	causes   map[string]string // the test under which each was printed
	fixed    json.RawMessage   // the plain run and the census, for checkpoints
}

func (r *run) addGroup(t *runner.Target) *group {
	g := &group{target: t, ledger: &judge.Ledger{}, byName: map[string]*job{}, states: map[int]*entryState{},
		matchers: map[int]*plain.Matcher{}, printed: map[string]bool{}, causes: map[string]string{}}
	r.groups = append(r.groups, g)
	return g
}

func (g *group) isScenarios() bool { return g.target.Scenario != "" }

// note adds a remark on the package, once. The caller holds the lock.
func (g *group) note(remark string) {
	if !slices.Contains(g.notes, remark) {
		g.notes = append(g.notes, remark)
	}
}

// huntIn has a group search a suite, once it has had its census.
func (r *run) huntIn(g *group, suite *runner.Suite, options search.Options) {
	g.target, g.pkg = suite.Target, &search.Package{Suite: suite, Ledger: g.ledger}
	g.pkg.Plain = func(test string) (passed, known bool) { return g.plain.Passed(test) }
	g.options, g.waiting = options, []turns.Job{&censusJob{run: r, group: g}}
}

// targetOf returns the test that an entry belongs to.
func (g *group) targetOf(e *judge.Entry) *runner.Target {
	if j := g.byName[e.Search]; j != nil && (g.isScenarios() || e.Fault.Test == "") {
		return j.target
	}
	return g.target.Named(wire.TopLevel(e.Fault.Test))
}

// lock is for the turns of a package that can have only one process at a time.
func (g *group) lock() any {
	if g.target.Test.HasRealSetUp() {
		return g
	}
	return nil
}

// A censusJob runs a package once, to learn what to search.
type censusJob struct {
	run    *run
	group  *group
	census search.Census
}

func (c *censusJob) Wants() (turns.Place, bool) {
	wanted := c.run.hasTime() && (!c.run.failsFast() || c.group.failedPlainly(""))
	return turns.Place{Stage: censusStage, Time: c.census.Took, OneWorker: true, Lock: c.group.lock()}, wanted
}

func (c *censusJob) Run(ctx context.Context, _ turns.Turn) error {
	limited, cancel := c.run.until(ctx, 0)
	defer cancel()
	err := c.group.pkg.TakeCensus(limited, &c.census, c.group.options, c.run.deadline)
	if trouble, _ := c.run.troubleIn(err); trouble != "" || errors.Is(err, context.DeadlineExceeded) {
		c.census.Done, err = true, nil // each test's own search goes on from here
	}
	return err
}

func (c *censusJob) String() string { return "the first run of " + c.group.target.PackageName() }

// addSearches adds the jobs that a census calls for.
func (r *run) addSearches(g *group, census *search.Census) {
	searches := g.pkg.Searches(census, g.options)
	g.waiting = nil
	for _, s := range searches {
		r.goOnFrom(g, s)
		r.addJob(g, g.pkg.Suite.Named(s.Test.Name), s)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	g.census, g.fixed = census, nil
}

// endTurn does what has become due in a group after one of its jobs' turns.
func (r *run) endTurn(ctx context.Context, ended turns.Job) error {
	if c, ok := ended.(*censusJob); ok {
		if c.census.Done {
			r.addSearches(c.group, &c.census)
			return r.closeIdle(ctx, c.group)
		}
		return nil
	}
	if j := ended.(*job); j.closed {
		j.group.waiting = slices.DeleteFunc(j.group.waiting, func(other turns.Job) bool { return other == ended })
		return r.tellClosed(ctx, j)
	}
	return nil
}

// closeIdle closes the jobs that need no turn, and ends the group if that is all of them. None may be running.
func (r *run) closeIdle(ctx context.Context, g *group) (err error) {
	g.waiting = slices.DeleteFunc(g.waiting, func(waiting turns.Job) bool {
		j, ok := waiting.(*job)
		if !ok || !j.search.Over() || r.nextToExplain(g, j.search.Name(), false) != nil {
			return false
		}
		j.closed = true
		r.show(j)
		if g.isScenarios() {
			r.printScenario(j)
		}
		return true
	})
	if len(g.waiting) == 0 {
		err = r.finish(ctx, g)
	}
	return err
}

func (r *run) tellClosed(ctx context.Context, j *job) error {
	if j.group.isScenarios() {
		r.printScenario(j)
	}
	if len(j.group.waiting) > 0 {
		return nil
	}
	return r.finish(ctx, j.group)
}

// finish explains what only the plain run has shown, and prints a package's result.
func (r *run) finish(ctx context.Context, g *group) error {
	if g.finished || g.isScenarios() {
		return nil
	}
	g.finished, g.waiting = true, nil
	err := cmp.Or(r.explain(ctx, g, plainSearch), r.keepOpen(ctx, g))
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
