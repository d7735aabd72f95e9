package campaign

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/finding"
	"github.com/racehunt/racehunt/internal/finding/replay"
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/memory"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/verdict"
)

// This file lets a run go on from earlier ones. One with a seed adds its findings, and reads nothing.

// A past is what is remembered of a group's package.
type past struct {
	findingsKey string // it outlasts edits
	recordKey   string // it does not
	record      memory.Record
	replays     [][]byte
}

// The settings that only say how long to hunt, and those that only choose among the findings.
var (
	budgetSettings   = []string{"-time", "-runs", "-date", "-plain", "-failfast", "-since", "packages"}
	choosingSettings = []string{"-run", "-skip", "-v", "-warn", "-baseline", "-update-baseline", "-strategy", "-bound", "-keep-going"}
)

func (r *run) remembers() bool { return !r.Flags.Native && r.Methods == nil }

func (r *run) goesOn() bool {
	return r.remembers() && !r.Seeded && !r.resumed && !r.Search.Exhaustive && !r.UpdateBaseline
}

// recall reads what is remembered of the packages.
func (r *run) recall(groups []*group) {
	root, err := build.CacheRoot()
	if err != nil || !r.remembers() {
		return // the build says what is wrong with the cache
	}
	r.memory = memory.Open(filepath.Join(root, "memory"))
	settings := r.settings()
	without := func(names ...string) string {
		rest := maps.Clone(settings)
		maps.DeleteFunc(rest, func(name, _ string) bool { return slices.Contains(names, name) })
		return fmt.Sprint(rest)
	}
	forFindings, forRecord := without(slices.Concat(budgetSettings, choosingSettings)...), without(budgetSettings...)
	for _, g := range withTests(groups) {
		pkg := g.Target.Package
		g.past.findingsKey = memory.Digest(pkg.ImportPath, pkg.Dir, forFindings)
		if len(r.sources[pkg.ImportPath]) == 0 {
			continue
		}
		code := r.newSum()
		code.AddSources(r.sources[pkg.ImportPath])
		code.AddTestdata(pkg)
		code.AddTree(finding.SavedDir(pkg))
		g.past.recordKey = memory.Digest(pkg.Dir, code.String(), forRecord, r.Flags.Date.String(), os.Getenv("GOMAXPROCS"))
		if r.goesOn() {
			g.past.record, g.past.replays = r.memory.Record(g.past.recordKey), r.memory.Replays(g.past.findingsKey)
		}
	}
}

// mayBeCached reports whether a group needs no hunt, provided that go test calls it cached.
func (r *run) mayBeCached(g *group) bool {
	result := g.past.record.Result
	return r.Plain && r.defaultBudget && result != nil && result.Replays == memory.Digest(g.past.replays)
}

// heedPlainRun decides how far the memory holds. Only go test knows which files and variables a test reads.
func (r *run) heedPlainRun(g *group) {
	if g.Plain != nil && g.Plain.Cached {
		g.cached = r.mayBeCached(g)
		return
	}
	if g.past.recordKey == "" {
		return
	}
	record := r.memory.Record(g.past.recordKey) // even in a run that goes by none, since go test will now call it cached
	for name, effort := range record.Efforts {
		effort.Current, effort.Enough = 0, false
		record.Efforts[name] = effort
	}
	record.Result = nil
	if len(record.Efforts) > 0 {
		r.memory.Keep(g.past.recordKey, record)
	}
	if r.goesOn() {
		g.past.record = record
	}
}

// Earlier findings are fitted to today's code before the hunt's time begins. That gets a tenth as much, or leastFitTime.
const (
	fitShare     = 10
	leastFitTime = 5 * time.Second
)

// addRemembered has the packages try their earlier findings first: as they were, if there is no time to fit them.
func (r *run) addRemembered(ctx context.Context, groups []*group) {
	ctx, cancel := context.WithTimeout(ctx, max(cmp.Or(r.Time, DefaultTime)/fitShare, leastFitTime))
	defer cancel()
	for _, g := range groups {
		if g.pkg != nil {
			g.addRemembered(ctx, g.pkg.Suite)
		}
	}
}

func (g *group) addRemembered(ctx context.Context, suite *runner.Suite) {
	for _, data := range g.past.replays {
		file, err := replay.Read(bytes.NewReader(data))
		if err != nil { // a later racehunt wrote it
			continue
		}
		if t := file.In(suite); t != nil {
			g.pkg.Saved[t.Test.Name] = append(g.pkg.Saved[t.Test.Name], finding.Fitted(ctx, t, file))
		}
	}
}

// goOnFrom spares a search what earlier runs have done of its default number of schedules.
func (r *run) goOnFrom(g *group, s *search.Search) {
	had := g.past.record.Efforts[s.Name()]
	if !r.defaultBudget || g.Plain == nil || !g.Plain.Cached || had.Tells || len(s.Saved) > 0 {
		return
	}
	s.Done = s.Done || had.Enough
	s.Runs = min(s.Runs, max(s.Runs-had.Current, firstSchedules))
}

// rememberFinding keeps the replay of one that was told.
func (r *run) rememberFinding(g *group, f verdict.Failure, file *replay.File) {
	if r.memory != nil && file != nil && g.past.findingsKey != "" {
		name := file.Test + " " + f.Entry.Fault.Test + " " + fmt.Sprint(file.Failure.Kind, file.Failure.Lines)
		r.memory.KeepReplay(g.past.findingsKey, name, file.Bytes())
	}
}

// remember adds a finished group's work to its record. No job of it may be running.
func (r *run) remember(g *group) {
	if !r.goesOn() || g.past.recordKey == "" || g.cached || g.Unbuilt || g.Unaffected {
		return
	}
	r.mu.Lock()
	result := r.resultOf(g, "")
	r.mu.Unlock()
	record := memory.Record{Efforts: map[string]memory.Effort{}}
	maps.Copy(record.Efforts, g.past.record.Efforts)
	complete := g.Census != nil || g.pkg == nil
	for _, j := range g.jobs {
		effort := j.effort()
		record.Efforts[j.search.Name()], complete = effort, complete && effort.Enough
	}
	clean := len(result.Findings)+len(result.Open) == 0 && result.Trouble == "" && r.stoppedBy == "" &&
		!slices.ContainsFunc(result.Tests, func(t summary.Test) bool { return t.Verdict == summary.Incomplete })
	if complete && clean && r.Plain && !g.lapsed {
		record.Result = &memory.Result{Tests: result.Tests, Accepted: result.Accepted, Replays: memory.Digest(g.past.replays)}
	}
	r.memory.Keep(g.past.recordKey, record)
}

// effort returns what the job's search has had, in this run and in earlier ones.
func (j *job) effort() memory.Effort {
	s, e := j.search, j.had
	e.Schedules, e.Time = e.Schedules+s.Totals.Schedules, e.Time+j.spent
	e.Current += s.Totals.Schedules
	e.Tells = e.Tells || len(s.Findings())+len(s.Ledger.Of(s.Name(), judge.Open))+len(s.Uncontrolled)+len(s.AllNotes()) > 0
	usual := DefaultRuns
	if s.Root == "" {
		usual = firstSchedules
	}
	ended := s.Done && (j.run.Search.Runs == 0 || s.OneOrder)
	e.Enough = e.Enough || (ended || e.Current >= usual) && j.trouble == ""
	return e
}

// cachedResult returns the result of a group that needed no hunt.
func (g *group) cachedResult() (result verdict.Result) {
	remembered := g.past.record.Result
	result.Accepted, result.Tests = remembered.Accepted, slices.Clone(remembered.Tests)
	result.Package = summary.Package{Name: g.Target.PackageName(), Native: true, Cached: true, Earlier: g.past.record.Schedules()}
	for i := range result.Tests {
		result.Tests[i].Schedules, result.Tests[i].Seconds = 0, 0
	}
	return result
}
