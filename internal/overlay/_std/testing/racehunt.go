package testing

import (
	rhsched "internal/runtime/racehunt/sched"
	"os"
	"runtime"
	"slices"
	"time"
)

// RacehuntWorker is how package harness finds the worker.
func (*T) RacehuntWorker() any { return runtime.RhProbe{} }

// RacehuntServe is the worker's main loop. Package testdeps sets it, because
// what it needs cannot be imported from here.
var RacehuntServe func(tests []string, run func(name string) (ran, ok, skipped bool))

// rhServe runs tests as the supervisor asks, and reports whether this is a worker.
func (m *M) rhServe() bool {
	if runtime.RhWorker().Mode == "" {
		return false
	}
	if m.numRun == 1 {
		rhOnly = os.Getenv("RACEHUNT_ONLY") // see wire.OnlyEnv
		_ = os.Unsetenv("RACEHUNT_ONLY")    // the name is valid
	}
	if rhOnly != "" {
		other := func(name string) bool { return name != rhOnly && rhOnly != "*" }
		m.tests = slices.DeleteFunc(m.tests, func(t InternalTest) bool { return other(t.Name) })
		m.fuzzTargets = slices.DeleteFunc(m.fuzzTargets, func(f InternalFuzzTarget) bool { return other(f.Name) })
		m.examples = slices.DeleteFunc(m.examples, func(e InternalExample) bool { return other(e.Name) })
		return false
	}
	if m.numRun > 1 {
		println("\nracehunt-ran-again") // see wire.RanAgain
		return true
	}
	var names []string
	runs := map[string]func() (ran, ok bool){}
	selection := newMatcher(m.deps.MatchString, *match, "-test.run", *skip)
	add := func(name string, run func() (ran, ok bool)) {
		if _, selected, _ := selection.fullName(nil, name); selected {
			names, runs[name] = append(names, name), run
		}
	}
	module, pkg := m.deps.ModulePath(), m.deps.ImportPath()
	for i, test := range m.tests {
		add(test.Name, func() (bool, bool) {
			return runTests(module, pkg, m.deps.MatchString, m.tests[i:i+1], time.Time{})
		})
	}
	for i, target := range m.fuzzTargets {
		add(target.Name, func() (bool, bool) { return runFuzzTests(m.deps, m.fuzzTargets[i:i+1], time.Time{}) })
	}
	for i, example := range m.examples {
		add(example.Name, func() (bool, bool) { return runExamples(m.deps.MatchString, m.examples[i:i+1]) })
	}
	haveExamples = len(m.examples) > 0
	RacehuntServe(names, func(name string) (ran, ok, skipped bool) {
		rhSwapSkipped(false)
		ran, ok = runs[name]()
		return ran, ok, rhSwapSkipped(false)
	})
	return true
}

var (
	rhOnly    string
	rhSkipped bool
)

//go:norace
func rhSwapSkipped(now bool) (before bool) {
	before, rhSkipped = rhSkipped, now
	return before
}

func (c *common) rhSkipping() {
	if c.level == 1 {
		rhSwapSkipped(true)
	}
}

func (c *common) rhFailing() {
	// Tests of assertion libraries fail a bare T on purpose.
	if c.parent != nil {
		runtime.RhFailed()
	}
}

func (t *T) rhStarts() {
	if t.level == 1 {
		runtime.RhTestStarts()
	}
}

// rhReturned lets other goroutines in between a test's last line and its end.
func (t *T) rhReturned() {
	if t.parent != nil {
		runtime.RhStep(rhsched.OpReturn, nil)
	}
}

//go:norace
func (c *common) rhWatch() { c.rhWatched = true }

// rhCancel cancels the test's context, in no steps if nobody has asked for it.
//
//go:norace
func (c *common) rhCancel() {
	if !c.rhWatched {
		runtime.RhQuiet(1)
		defer runtime.RhQuiet(-1)
	}
	c.cancelCtx()
}
