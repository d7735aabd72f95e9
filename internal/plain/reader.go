package plain

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/sched"
)

// An event is a line of go test -json.
type event struct {
	Action, Package, Test, Output string
	ImportPath, FailedBuild       string
	Elapsed                       float64
}

type reader struct {
	Watcher
	packages  map[string]*Package // that have not ended
	builds    map[string]string   // each one's output
	stray     output              // lines that are no events
	anyFailed bool
}

func newReader(w Watcher) *reader {
	return &reader{Watcher: w, packages: map[string]*Package{}, builds: map[string]string{}}
}

func (r *reader) line(line []byte) {
	var e event
	switch {
	case json.Unmarshal(line, &e) != nil:
		r.stray.add(string(line))
	case e.Action == "build-output":
		r.builds[e.ImportPath] += e.Output
	case e.Package == "":
	case e.Test == "":
		r.packageEvent(r.packageOf(e), e)
	default:
		r.testEvent(r.packageOf(e), e)
	}
}

func (r *reader) packageOf(e event) *Package {
	if r.packages[e.Package] == nil {
		r.packages[e.Package] = &Package{Name: e.Package, byName: map[string]*Test{}}
	}
	return r.packages[e.Package]
}

var endStates = map[string]sched.TestState{"pass": sched.Passed, "fail": sched.Failed, "skip": sched.Skipped}

func (r *reader) testEvent(p *Package, e event) {
	t := p.byName[e.Test]
	if t == nil {
		t = p.add(e.Test)
	}
	switch e.Action {
	case "run":
		p.begin(t)
	case "pause":
		t.paused = true
	case "cont":
		t.paused, t.since = false, time.Now()
	case "output":
		r.Printed(p, e.Output)
		if slices.Contains(p.open, t) {
			t.output.add(e.Output)
		} else {
			p.output.add(e.Output)
		}
	case "pass", "fail", "skip":
		r.end(p, t, endStates[e.Action])
	}
}

func (p *Package) add(name string) *Test {
	t := &Test{Name: name}
	for above := name; t.parent == nil && strings.Contains(above, "/"); {
		above = above[:strings.LastIndexByte(above, '/')] // a subtest's own name may hold slashes
		t.parent = p.byName[above]
	}
	p.Tests, p.byName[name] = append(p.Tests, t), t
	return t
}

func (p *Package) begin(t *Test) {
	t.explained, t.since, t.patience = false, time.Now(), longWait
	p.open = append(p.open, t)
	if t.parent != nil {
		t.parent.running++
	}
}

var fatal = regexp.MustCompile(`(?m)^(panic|fatal error): `)

func (r *reader) end(p *Package, t *Test, state sched.TestState) {
	if i := slices.Index(p.open, t); i >= 0 {
		p.open = slices.Delete(p.open, i, i+1)
	}
	printed := t.output.String()
	if state == sched.Failed {
		p.died = p.died || fatal.MatchString(printed)
		f := Failure{Test: t.Name, Output: printed, Besides: t.State == sched.Failed || t.explained}
		if !f.Besides || f.Words() != "" {
			r.fail(p, f)
		}
	} else if strings.Contains(printed, "WARNING: DATA RACE") { // one of another goroutine, which fails the package
		p.output.add(printed)
	}
	if t.State != sched.Failed && (t.State != sched.Passed || state != sched.Skipped) {
		t.State = state
	}
	t.output = output{}
	if t.parent != nil {
		t.parent.running--
		t.parent.explained = t.parent.explained || state == sched.Failed
	}
}

func (r *reader) fail(p *Package, f Failure) {
	p.told = true
	r.Failed(p, f)
}

var coverage = regexp.MustCompile(`coverage: .*`)

func (r *reader) packageEvent(p *Package, e event) {
	switch e.Action {
	case "output":
		p.output.add(e.Output)
		p.Cached = p.Cached || strings.HasPrefix(e.Output, "ok  \t"+p.Name+"\t(cached)")
		if found := coverage.FindString(e.Output); found != "" {
			p.Coverage = found
		}
		if (Failure{Output: e.Output}).Words() != "" && !strings.Contains(e.Output, "\t"+p.Name+"\t") {
			r.Printed(p, e.Output)
		}
	case "pass", "fail", "skip":
		p.Failed, p.Seconds = e.Action == "fail", e.Elapsed
		if e.FailedBuild != "" {
			p.Unbuilt = r.builds[e.FailedBuild] + Failure{Output: p.output.String()}.Words()
			p.Unbuilt = strings.TrimSpace(p.Unbuilt) + "\n"
		} else if p.Failed {
			r.blame(p)
		}
		r.anyFailed = r.anyFailed || p.Failed
		p.Ended, p.open, p.output = true, nil, output{}
		delete(r.packages, p.Name)
		r.Ended(p)
	}
}

// blame finds who ended a package that failed. A timeout, an exit or a panic on another
// goroutine gives no test a verdict, so it falls on those that were running.
func (r *reader) blame(p *Package) {
	var printed strings.Builder
	for _, t := range p.open {
		printed.WriteString(t.output.String())
	}
	printed.WriteString(p.output.String())
	running := p.running()
	cut := p.died || len(running) > 0
	if p.died {
		running = nil
	}
	for _, t := range running {
		r.fail(p, Failure{Test: t.Name, Output: printed.String()})
		for ; t != nil; t = t.parent {
			t.State = sched.Failed
		}
	}
	if !p.told || !cut && trouble.MatchString(printed.String()) {
		r.fail(p, Failure{Output: printed.String(), Besides: p.told})
	}
}

// trouble matches what fails a package outside its tests: a race, a panic, and goleak's words.
var trouble = regexp.MustCompile(`(?m)^(WARNING: DATA RACE|panic: |fatal error: |goleak: )`)

// running returns the innermost tests that neither wait their turn nor have ended.
func (p *Package) running() (tests []*Test) {
	for _, t := range p.open {
		busySubtest := t.running > 0 && slices.ContainsFunc(p.open, func(sub *Test) bool { return sub.parent == t && !sub.paused })
		if !t.paused && !busySubtest {
			tests = append(tests, t)
		}
	}
	return tests
}

func (r *reader) checkWaits() {
	for _, p := range r.packages {
		for _, t := range p.running() {
			if waited := time.Since(t.since); waited > t.patience {
				t.patience *= 10
				r.Waits(p, t.Name, waited)
			}
		}
	}
}
