package campaign

import (
	"fmt"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/runfolder/report"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// status says how far the run has come, and what it is at.
func (r *run) status() report.Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	status := report.Status{Unit: "schedules"}
	var totals wire.Totals
	var shares float64
	tests, finished, counted := 0, 0, true
	for _, g := range r.groups {
		if g.pkg != nil && g.Census == nil {
			tests, counted = tests+len(g.pkg.Suite.Tests), false
		}
	}
	for _, j := range r.jobs() {
		status.Count += int64(j.shown.Totals.Schedules)
		if j.search.Role != search.OwnTest {
			continue
		}
		tests++
		totals.Add(j.shown.Totals)
		shares += j.share
		if j.shown.Closed {
			finished++
		} else {
			counted = counted && j.share > 0
		}
	}
	status.Share = shares / float64(max(tests, 1))
	if r.Time > 0 && !counted && !r.defaultBudget {
		status.Share = 0 // however many are done, the others will take all the time
	}
	if r.Time > 0 {
		status.Share = max(status.Share, float64(time.Since(r.start))/float64(r.Time))
	}
	if len(r.Packages) == 0 {
		status.Count, status.Unit, status.Extra = totals.Iters, report.Iterations, text.Counted(totals.Transients, "transient")
	}
	if tests > 1 || len(r.Packages) > 0 {
		status.Extra = fmt.Sprintf("%d of %d done", finished, tests)
		if len(r.current) > 0 {
			status.Extra += ", at " + text.Line(text.List(r.current, 2))
		}
	}
	return status
}

// preparing is the status before the search.
func (r *run) preparing() report.Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case len(r.current) > 0:
		return report.Status{Preparing: fmt.Sprintf("%s; %d built", text.Line(text.List(r.current, 2)), r.built)}
	case r.built > 0:
		return report.Status{Preparing: "preparing the hunt"}
	}
	return report.Status{Preparing: "loading the packages"}
}

// watchBuild names a package for as long as it is being built.
func (r *run) watchBuild(pkg string) (done func()) {
	stop := r.watch("building " + pkg)
	return func() {
		stop()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.built++
	}
}

// watch shows what is being done, until done is called.
func (r *run) watch(doing string) (done func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.announced[doing] { // a build that made way for the plain run begins again
		r.announced[doing] = true
		r.progress.Log(text.Line(doing))
	}
	r.current = append(r.current, doing)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.current = slices.DeleteFunc(r.current, func(other string) bool { return other == doing })
	}
}
