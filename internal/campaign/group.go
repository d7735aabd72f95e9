package campaign

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runfolder/report"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/text"
)

// A group is the jobs of one package, or those of all the scenarios.
type group struct {
	target  *runner.Target  // one of its jobs'
	pkg     *search.Package // nil for the scenarios
	options search.Options
	notes   []string                     // on the package
	saved   map[string][]runner.Schedule // by test

	surveyor, native *job
	open             []*job        // the pool's own
	earned           time.Duration // so too: the workers' time that the whole package's search has yet to use
	quiet            atomic.Bool
	finished         bool

	// Under the run's lock:
	census  *search.Census // once it is finished
	jobs    []*job
	claims  map[string]*claim
	printed map[string]bool
	causes  map[string]string // the test under which each was printed
}

func (r *run) addGroup(t *runner.Target, pkg *search.Package, options search.Options) *group {
	g := &group{target: t, pkg: pkg, options: options, claims: map[string]*claim{}, printed: map[string]bool{}, causes: map[string]string{}}
	r.groups = append(r.groups, g)
	if pkg != nil {
		surveyor, native := pkg.Begin(options)
		g.surveyor, g.native = r.addJob(g, pkg.Suite.Target, surveyor), r.addJob(g, pkg.Suite.Target, native)
	}
	return g
}

// hasQuietJobs reports whether some job needs the package to itself, so that no idle process may linger.
func (g *group) hasQuietJobs() bool { return g.quiet.Load() }

// searchesTests reports whether the search of some one test is still going.
func (g *group) searchesTests() bool {
	return slices.ContainsFunc(g.open, func(j *job) bool { return j.search.Root != "" && (j.running || !j.closed && !j.search.Waits()) })
}

// follow does what has become due in a group between turns: it adds the searches
// that the census calls for, and prints the result once all are over.
func (r *run) follow(ctx context.Context, g *group) error {
	if g.pkg != nil && g.census == nil && !g.surveyor.running && (g.surveyor.search.Done || g.surveyor.closed) {
		r.addSearches(g)
	}
	for _, j := range g.open {
		if r.thrifty && !j.running && j.search.Role == search.WholePackage && j.search.Next > 0 && j.spent > thriftyTime && !g.searchesTests() {
			j.search.Done = true // a default run does not wait for the slowest kind of schedule
		}
		// These need no process, or have only their explanations left from before -resume.
		if !j.running && !j.closed && (j.search.Settled() || j.search.Over() && !j.unexplained()) {
			j.settled = j.search.Settled()
			if err := r.advance(ctx, j, search.Budget{Alone: true}, false); err != nil {
				return err
			}
		}
		if !j.running && j.search.NeedsQuiet() {
			g.quiet.Store(true)
		}
		if !j.running && j.closed && g.pkg == nil {
			r.printScenario(j)
		}
	}
	g.open = slices.DeleteFunc(g.open, func(j *job) bool { return !j.running && j.closed })
	if g.pkg == nil || g.census == nil || slices.ContainsFunc(g.open, func(j *job) bool { return j != g.native || j.running || !j.search.Waits() }) {
		return nil
	}
	return r.finish(ctx, g)
}

// verdictLine matches the lines in which one schedule's output judges a top-level test or the package.
var verdictLine = regexp.MustCompile(`(?m)^(--- [A-Z]+: .*|PASS|FAIL)\n`)

func (r *run) addSearches(g *group) {
	census := cmp.Or(g.surveyor.search.Census, &search.Census{})
	if r.Flags.Verbose {
		r.say(g.target.PackageName(), text.Indent(verdictLine.ReplaceAllString(census.Output, ""), ""))
	}
	g.native.search.Solo = census.Solo
	searches := g.pkg.Searches(census, g.options)
	for _, s := range searches {
		if s.Role == search.OwnTest || s.Role == search.WholePackage {
			s.Recall(g.saved[s.Test.Name])
		}
		r.addJob(g, g.pkg.Suite.Named(s.Test.Name), s)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	g.census = census
}

func (r *run) printScenario(j *job) {
	r.mu.Lock()
	result := j.group.resultOf([]*job{j}, "")
	r.mu.Unlock()
	t := result.tests[0]
	alone := summary.Summary{Findings: result.summaries()}
	if t.Verdict == summary.Fail && alone.Surprise(t) || j.trouble != "" && j.trouble != r.stoppedBy {
		var explanations []string
		for _, s := range result.findings {
			explanations = append(explanations, s.explanation())
		}
		r.progress.Print(r.Stdout, report.TestResult(t, explanations, false)+"\n")
	}
}

func (s sighting) explanation() string {
	if s.Repeats > 1 && s.StallNS == 0 {
		return s.text + fmt.Sprintf("seen in %d schedules\n", s.Repeats)
	}
	return s.text
}

// finish explains what only a native run has shown, and prints the package's result.
func (r *run) finish(ctx context.Context, g *group) (err error) {
	if g.finished {
		return nil
	}
	g.finished, g.native.closed, g.open = true, true, nil
	r.show(g.native)
	for _, f := range g.native.search.Findings {
		if g.native.explained[f] == nil && r.standsAlone(g, f) {
			trouble, failed := r.explainOne(ctx, g.native, f)
			err = cmp.Or(err, failed, trouble)
		}
	}
	err = cmp.Or(err, r.save(g.native))
	r.mu.Lock()
	result := g.resultOf(g.jobs, "")
	r.mu.Unlock()
	outcome := report.Outcome{Package: result.pkg.Name, Tests: result.tests, Shared: result.pkg.Shared, Trouble: result.trouble != "" || r.unfinished,
		Closing: report.PackageEnd(result.pkg, result.tests, len(result.findings) > 0, r.Flags.Verbose && r.Events == nil, r.stoppedBy)}
	for _, s := range result.findings {
		var test summary.Test
		if i := slices.IndexFunc(result.tests, func(t summary.Test) bool { return t.Name == s.Test }); i >= 0 {
			test = result.tests[i]
		}
		s.text = s.explanation()
		outcome.Findings = append(outcome.Findings, report.Explanation{Finding: s.Finding, Text: s.text})
		r.print(g, s, max(test.Schedules, s.Schedule), time.Duration(test.Seconds*float64(time.Second)))
	}
	r.tellEnd(outcome)
	return err
}

// standsAlone reports whether a finding of a native run is among the package's findings.
func (r *run) standsAlone(g *group, f *judge.Finding) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(g.findingsOf(g.jobs), func(s sighting) bool {
		return s.native && s.Test == g.native.targetOf(f).Name() && s.Signature == f.Fault.Signature()
	})
}
