package campaign

import (
	"fmt"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/runfolder/report"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/text"
)

// status says how far the run has come, and what it is at.
func (r *run) status() report.Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	status := report.Status{Unit: "schedules"}
	var iters, transients int64
	var shares float64
	tests, finished, counted := 0, 0, true
	for _, g := range r.groups {
		if g.pkg != nil && g.census == nil {
			tests, counted = tests+len(g.pkg.Suite.Tests), false
		}
	}
	for _, j := range r.jobs() {
		status.Count += int64(j.shown.totals.Schedules)
		if j.search.Role != search.OwnTest {
			continue
		}
		tests++
		iters, transients, shares = iters+j.shown.totals.Iters, transients+j.shown.totals.Transients, shares+j.shown.share
		if j.shown.closed {
			finished++
		} else {
			counted = counted && j.shown.share > 0
		}
	}
	status.Share = shares / float64(max(tests, 1))
	if r.Time > 0 && !counted && !r.thrifty {
		status.Share = 0 // however many are done, the others will take all the time
	}
	if r.Time > 0 {
		status.Share = max(status.Share, float64(time.Since(r.start))/float64(r.Time))
	}
	if len(r.Packages) == 0 {
		status.Count, status.Unit, status.Extra = iters, "iterations", text.Counted(transients, "transient")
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
		return report.Status{Preparing: fmt.Sprintf("building %s, %d done", text.Line(text.List(r.current, 2)), r.built)}
	case r.built > 0:
		return report.Status{Preparing: "hashing the sources"}
	}
	return report.Status{Preparing: "loading the packages"}
}

// watchBuild names a package for as long as it is being built.
func (r *run) watchBuild(pkg string) (done func()) {
	r.progress.Log("building " + text.Line(pkg))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.current = append(r.current, pkg)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.current, r.built = slices.DeleteFunc(r.current, func(name string) bool { return name == pkg }), r.built+1
	}
}

// label names a job in the progress display.
func (j *job) label() string {
	switch j.search.Role {
	case search.Surveyor:
		return "the first run of " + j.target.PackageName()
	case search.NativeRunner:
		return "native runs of " + j.target.PackageName()
	case search.WholePackage, search.Parallels:
		return "all of " + j.target.PackageName()
	case search.Subtest:
		return j.search.Root
	}
	return j.target.Name()
}
