package campaign

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/racehunt/racehunt"
	"github.com/racehunt/racehunt/internal"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search"
)

// Strategies are the values of -strategy, apart from exhaustive.
var Strategies = map[string]sched.Strategy{
	"auto": sched.Scripted, "random": sched.Random, "pct": sched.PCT, "pos": sched.POS, "surw": sched.SURW,
}

// settings returns what was asked for that bears on the result, less the defaults.
func (r *run) settings() map[string]string {
	settings := map[string]string{}
	set := func(name string, value, usual any) {
		if text := fmt.Sprint(value); text != fmt.Sprint(usual) {
			settings[name] = text
		}
	}
	o := r.Search
	if len(r.Variants) > 0 {
		first := r.Variants[0]
		set("-scenario", first.Scenario, "")
		if r.Matrix {
			set("-scenario", "all", "")
		}
		if !slices.ContainsFunc(r.Variants, func(v Variant) bool { return v.Name != first.Name }) {
			set("-variant", first.Name, "")
		}
		set("-iters", o.Workload.Iters, 0)
		set("-subagents", o.Workload.Subagents, 0)
	}
	for name, strategy := range Strategies {
		if strategy == o.Strategy {
			set("-strategy", name, "auto")
		}
	}
	if o.Exhaustive {
		set("-strategy", "exhaustive", "")
	}
	set("-bound", o.Bound-1, -1)
	set("-runs", o.Runs, 0)
	set("-time", r.Time, "0s")
	set("-slack", o.Slack, DefaultSlack)
	if o.ShortReads {
		set("-faults", "reads", "")
	}
	if !r.Flags.Native {
		set("-date", r.builder.Date, "")
	}
	set("-leaks", o.Leaks, search.VaryingLeaks)
	if len(r.Packages) > 0 && r.Methods == nil {
		set("-plain", r.Plain, true)
	}
	set("-repeat-setup", r.Flags.RepeatSetup, false)
	set("-warn", strings.Join(r.Warn, ","), "")
	if r.change != nil {
		set("-since", r.change.Base, "")
	}
	set("-keep-going", o.KeepGoing, false)
	set("-native", r.Flags.Native, false)
	set("-run", r.Flags.Run, "")
	set("-skip", r.Flags.Skip, "")
	if r.Methods != nil {
		set("methods", "-type "+r.Methods.Type+" -skip "+r.Methods.Skip, "")
	}
	set("-count", max(r.Flags.Count, 1), 1)
	set("-cpu", r.Flags.CPU, "")
	set("-parallel", r.Flags.Parallel, 0)
	set("-shuffle", r.Flags.Shuffle, "")
	set("-failfast", r.FailFast, false)
	set("-baseline", r.baselineSetting(), "")
	set("-update-baseline", r.UpdateBaseline, false)
	set("-short", r.Flags.Short, false)
	set("-v", r.Flags.Verbose, false)
	for _, flag := range r.Flags.Shaping() {
		settings["-"+flag.Name] = strings.TrimSpace(settings["-"+flag.Name] + " " + flag.Value)
	}
	set("GODEBUG", os.Getenv("GODEBUG"), "")
	set("-args", fmt.Sprintf("%q", r.Flags.Args), "[]")
	set("files", strings.Join(r.Flags.Files, " "), "")
	set("packages", strings.Join(r.imports, " "), "")
	return settings
}

// settleDate chooses the clock's date, unless a flag has: that of the run which
// is resumed, or one on which all of today's shards agree.
func (r *run) settleDate(before *earlier) {
	switch {
	case r.Flags.Date != 0:
	case before != nil && r.builder.Date.Set(before.summary.Settings["-date"]) == nil:
	case r.Search.Shards > 0:
		r.builder.Date = runner.NoonOf(time.Now())
	}
}

// ownHash is that of racehunt's own code.
var ownHash = sync.OnceValue(func() string {
	sum := build.NewSum()
	_, _ = sum.AddProgram(racehunt.Source), sum.AddProgram(internal.Source) // both are embedded, so neither fails
	return sum.String()
})

// newSum returns a hash that begins with racehunt's own code, and the Go that builds the packages.
func (r *run) newSum() *build.Sum {
	sum := build.NewSum()
	sum.Add(ownHash())
	if r.toolchain != nil {
		sum.AddToolchain(r.toolchain)
	}
	return sum
}

// sourceHash identifies the code under test, and racehunt's own. Unlike a worker's
// hash it is the same in any folder, as it must be for shards on different machines.
func (r *run) sourceHash() (_ string, err error) {
	sum := r.newSum()
	for _, g := range r.groups {
		if g.isScenarios() {
			err = cmp.Or(err, sum.AddTarget(g.Target.Test.Binary))
		} else if pkg := g.Target.Package; pkg.Dir != "" {
			sum.AddTestdata(pkg)
		}
	}
	for _, pkg := range r.imports {
		sum.AddSources(r.sources[pkg])
	}
	return sum.String(), err
}

// hashWorkers identifies each package's worker, into which a search's state holds
// offsets. It covers the rest too, for a run that began with no folder and no sourceHash.
func (r *run) hashWorkers() (map[string]string, error) {
	if r.workerHashes != nil {
		return r.workerHashes, nil
	}
	hashes := map[string]string{}
	for _, g := range r.groups {
		if t := g.Target; t.Test.Binary != "" {
			sum := r.newSum()
			sum.AddTestdata(t.Package)
			if err := sum.AddFile("worker", t.Test.Binary); err != nil {
				return nil, err
			}
			hashes[t.PackageName()] = sum.String()
		}
	}
	r.workerHashes = hashes
	return hashes, nil
}
