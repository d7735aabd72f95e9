package testing

import (
	rhsched "internal/runtime/racehunt/sched"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// RacehuntWorker is how package harness finds the worker.
func (*T) RacehuntWorker() any { return runtime.RhProbe{} }

// A RacehuntSuite is the test binary, as the worker's main loop sees it.
type RacehuntSuite struct {
	Tests   []string
	HasMain bool
	// Select sets the scope of the runs that follow.
	Select func(rhsched.Scope)
	// Run runs the scope's tests on the calling goroutine.
	Run func() (ran, ok, skipped bool)
	// Abandon lets m.Run return although its tests have not.
	Abandon func()
}

// RacehuntServe is the worker's main loop. Package testdeps sets it, because what
// it needs cannot be imported from here. It reports whether m.Run is to go on.
var RacehuntServe func(RacehuntSuite) (goOn bool)

// rhScope is what the present run selects.
var rhScope struct {
	rhsched.Scope
	only, leads, without map[string]bool // leads holds only's names and all that lead to them

	runner uint64 // the goroutine that runs the tests
	root   *T     // that the latest run's tests ran under
	runs   map[string]int
	open   []*common // the top-level tests of this run
	over   bool
}

// rhServe runs tests as the supervisor asks, and reports whether m.Run has nothing left to do.
func (m *M) rhServe() bool {
	if runtime.RhWorker().Mode == "" {
		return false
	}
	if m.numRun > 1 {
		return !rhScope.Whole || runtime.RhWorker().Mode == "late" // which is no longer guarded
	}
	var caller [1]uintptr
	runtime.Callers(3, caller[:])
	frame, _ := runtime.CallersFrames(caller[:]).Next()
	suite := RacehuntSuite{HasMain: frame.Function != "main.main", Abandon: rhAbandon}
	if runtime.RhWorker().Lists {
		suite.Tests = m.rhNames()
	}

	var selected *M
	cpus := *cpuListStr
	suite.Select = func(scope rhsched.Scope) {
		*cpuListStr = cpus
		sameTests := slices.Equal(scope.Only, rhScope.Only) && slices.Equal(scope.Without, rhScope.Without)
		rhSelect(scope)
		if scope.Whole {
			return
		}
		if selected == nil {
			m.before()
		}
		cpuList = nil
		parseCpuList()
		if haveExamples = len(m.examples) > 0; selected == nil || !sameTests {
			selected = m.rhSelected()
		}
	}
	suite.Run = func() (ran, ok, skipped bool) { return selected.rhRun() }
	if RacehuntServe(suite) {
		return false
	}
	m.after()
	return true
}

// rhNames returns the names that -run and -skip leave, each once.
func (m *M) rhNames() (names []string) {
	selection, seen := newMatcher(m.deps.MatchString, *match, "-test.run", *skip), map[string]bool{}
	add := func(name string) {
		if _, selected, _ := selection.fullName(nil, name); selected && !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	for _, test := range m.tests {
		add(test.Name)
	}
	for _, target := range m.fuzzTargets {
		add(target.Name)
	}
	for _, example := range m.examples {
		add(example.Name)
	}
	return names
}

func rhSelect(scope rhsched.Scope) {
	s := &rhScope
	if scope.Count != s.Count || scope.CPU != s.CPU || scope.Parallel != s.Parallel || !slices.Equal(scope.Only, s.Only) {
		s.root = nil
	}
	s.Scope, s.runner, s.runs = scope, runtime.RhGoroutineID(), map[string]int{}
	s.only, s.leads, s.without = map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, name := range scope.Only {
		s.only[name] = true
		for end := len(name); end > 0; end = strings.LastIndexByte(name[:end], '/') {
			s.leads[name[:end]] = true
		}
	}
	for _, name := range scope.Without {
		s.without[name] = true
	}
	*count = uint(max(scope.Count, 1))
	if scope.CPU != "" {
		*cpuListStr = scope.CPU
	}
	if scope.Parallel > 0 {
		*parallel = scope.Parallel
	}
	if scope.Shuffle != "" {
		*shuffle = scope.Shuffle
	}
}

func rhSelectsTop(name string) bool {
	return !rhScope.without[name] && (len(rhScope.Only) == 0 || rhScope.leads[name])
}

// rhSelected returns an M with just the scope's tests.
func (m *M) rhSelected() *M {
	return &M{
		deps:        m.deps,
		tests:       rhThoseSelected(m.tests, func(t *InternalTest) string { return t.Name }),
		fuzzTargets: rhThoseSelected(m.fuzzTargets, func(f *InternalFuzzTarget) string { return f.Name }),
		examples:    rhThoseSelected(m.examples, func(e *InternalExample) string { return e.Name }),
	}
}

func rhThoseSelected[T any](all []T, name func(*T) string) (selected []T) {
	for i := range all {
		if rhSelectsTop(name(&all[i])) {
			selected = append(selected, all[i])
		}
	}
	return selected
}

// rhNarrow leaves m the scope's tests for one m.Run. They have been shuffled by
// then, so leaving some out does not reorder the rest.
func (m *M) rhNarrow() (restore func()) {
	tests, targets, examples, selected := m.tests, m.fuzzTargets, m.examples, m.rhSelected()
	m.tests, m.fuzzTargets, m.examples = selected.tests, selected.fuzzTargets, selected.examples
	return func() { m.tests, m.fuzzTargets, m.examples = tests, targets, examples }
}

func (m *M) rhRun() (ran, ok, skipped bool) {
	rhScope.runner, rhScope.open, ok = runtime.RhGoroutineID(), rhScope.open[:0], true
	clear(rhScope.runs)
	deadline, _ := rhStartAlarm()
	add := func(someRan, allOK bool) { ran, ok = ran || someRan, ok && allOK }
	if root := rhScope.root; root != nil && root.rhReusable() {
		add(root.rhRunAgain(m.tests, deadline))
	} else if len(m.tests) > 0 {
		add(runTests(m.deps.ModulePath(), m.deps.ImportPath(), m.deps.MatchString, m.tests, deadline))
	}
	if len(m.fuzzTargets) > 0 {
		add(runFuzzTests(m.deps, m.fuzzTargets, deadline))
	}
	if len(m.examples) > 0 {
		add(runExamples(m.deps.MatchString, m.examples))
	}
	return ran, ok, len(rhScope.open) > 0 && !slices.ContainsFunc(rhScope.open, (*common).rhRan)
}

// rhReusable reports whether the next run's tests can run under the same nameless
// test. Making and ending one costs more than a small test does.
func (t *T) rhReusable() bool {
	return !t.failed && len(t.sub) == 0 && t.chatty == nil && rhScope.Count <= 1 && rhScope.CPU == ""
}

func (t *T) rhRunAgain(tests []InternalTest, deadline time.Time) (ran, ok bool) {
	t.rhReopen(deadline)
	clear(t.tstate.match.subNames)
	for _, test := range tests {
		t.Run(test.Name, test.F)
	}
	if len(t.sub) > 0 || t.failed {
		tRunner(t, func(*T) {}) // lets the parallel ones go on
	} else {
		t.rhClose()
	}
	return t.ran, !t.Failed()
}

//go:norace
func (t *T) rhReopen(deadline time.Time) {
	t.done, t.ran, t.finished, t.tstate.deadline = false, false, false, deadline
}

//go:norace
func (t *T) rhClose() { t.done = t.rhEnds() }

//go:norace
func (c *common) rhRan() bool { return !c.skipped }

//go:norace
func rhAbandon() {
	rhScope.over = true
	for _, c := range rhScope.open {
		select {
		case c.signal <- true:
		default:
		}
	}
}

// rhStartAlarm leaves -timeout to the scheduler, if the caller is controlled. A timer would hide every deadlock.
func rhStartAlarm() (deadline time.Time, controlled bool) {
	if !runtime.RhControlled() || *timeout <= 0 {
		return time.Time{}, runtime.RhControlled()
	}
	runtime.RhSetTimeout(int64(*timeout))
	return time.Now().Add(*timeout), true
}

// rhStopAlarm reports whether the alarm was the scheduler's.
func (m *M) rhStopAlarm() bool {
	if runtime.RhControlled() {
		runtime.RhSetTimeout(0)
	}
	return m.timer == nil
}

// rhShuffleSeed lets the schedule's seed decide what -shuffle=on does.
func rhShuffleSeed(now int64) int64 {
	if runtime.RhControlled() {
		return int64(runtime.RhDraw() >> 1)
	}
	return now
}

func rhQuiet(delta int32) { runtime.RhQuiet(delta) }

// rhJournals reports whether the supervisor learns of the tests from what the process prints.
func rhJournals() bool {
	return runtime.RhJournaling() || rhScope.Whole && runtime.RhWorker().Mode == "native"
}

func rhJournal(what, name string, details ...string) {
	for _, detail := range details {
		name += " " + strconv.Quote(detail)
	}
	runtime.RhJournal(what + " " + name)
}
