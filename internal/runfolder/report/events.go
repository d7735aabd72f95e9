package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/text"
)

// An event is one line of the stream that "go doc test2json" and "go help buildjson" describe.
type event struct {
	Time        time.Time `json:",omitzero"`
	ImportPath  string    `json:",omitempty"`
	Action      string
	Package     string   `json:",omitempty"`
	Test        string   `json:",omitempty"`
	Elapsed     *float64 `json:",omitempty"`
	Output      string   `json:",omitempty"`
	FailedBuild string   `json:",omitempty"`
}

// Events writes a run as go test -json would. That has no place for words on the
// run as a whole, so what is written to it goes to a package that has not ended.
//
// A finding's explanation is its test's output. Advice and old findings are only output.
// A test that had only the plain run passes, and its output says why.
type Events struct {
	mu    sync.Mutex
	out   *json.Encoder
	err   error
	open  []string
	last  *event // the end of the only open package, which waits for the closing words
	early string // written before any package began
}

// NewEvents returns a stream on w, which must be closed.
func NewEvents(w io.Writer) *Events { return &Events{out: json.NewEncoder(w)} }

func (e *Events) emit(ev event) {
	if ev.ImportPath == "" {
		ev.Time = time.Now()
	}
	e.err = cmp.Or(e.err, e.out.Encode(ev))
}

func (e *Events) output(pkg, test, words string) {
	for line := range strings.Lines(words) {
		e.emit(event{Action: "output", Package: pkg, Test: test, Output: line})
	}
}

func (e *Events) begin(pkg string) {
	if slices.Contains(e.open, pkg) {
		return
	}
	e.release()
	e.open = append(e.open, pkg)
	e.emit(event{Action: "start", Package: pkg})
	e.output(pkg, "", e.early)
	e.early = ""
}

func (e *Events) end(last event) {
	if e.last = &last; len(e.open) > 1 {
		e.release()
	}
}

func (e *Events) release() {
	if e.last != nil {
		e.emit(*e.last)
		e.open, e.last = slices.DeleteFunc(e.open, func(pkg string) bool { return pkg == e.last.Package }), nil
	}
}

// Write takes whole lines on the run, which are safe for a terminal.
func (e *Events) Write(lines []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.open) == 0 {
		e.early += string(lines)
	} else {
		e.output(e.open[0], "", string(lines))
	}
	return len(lines), e.err
}

// Say is Write for lines on one package, which it starts if need be.
func (e *Events) Say(pkg, lines string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.begin(pkg)
	e.output(pkg, "", lines)
}

// BuildFailed ends a package that could not be built, with its closing line.
func (e *Events) BuildFailed(pkg, complaint, closing string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.begin(pkg)
	for line := range strings.Lines(complaint) {
		e.emit(event{ImportPath: pkg, Action: "build-output", Output: line})
	}
	e.emit(event{ImportPath: pkg, Action: "build-fail"})
	e.output(pkg, "", closing)
	e.end(event{Action: "fail", Package: pkg, Elapsed: new(0.0), FailedBuild: pkg})
}

// An Explanation is a finding with its text.
type Explanation struct {
	summary.Finding
	Text string
}

// An Outcome is all that one package has shown.
type Outcome struct {
	Package  string
	Tests    []summary.Test
	Findings []Explanation
	Shared   float64 // as in summary.Package
	Trouble  bool    // something of it was not checked that belongs to no one test
	Closing  string  // its last lines
}

// End tells a package's tests, and ends it. One that was not wholly checked fails.
func (e *Events) End(o Outcome) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.begin(o.Package)
	whole, byTest := summary.Summary{Tests: o.Tests}, map[string][]Explanation{}
	for _, f := range o.Findings {
		whole.Findings, byTest[f.Test] = append(whole.Findings, f.Finding), append(byTest[f.Test], f)
	}
	action, seconds := "pass", o.Shared
	if len(o.Tests) == 0 {
		action = "skip"
	}
	for _, t := range whole.Cases() {
		e.test(t, byTest[t.Name])
		if seconds += t.Seconds; t.Verdict == summary.Fail || t.Verdict == summary.Incomplete {
			o.Trouble = true
		}
	}
	if o.Trouble {
		action = "fail"
	}
	e.output(o.Package, "", o.Closing)
	e.end(event{Action: action, Package: o.Package, Elapsed: &seconds})
}

// actions has go test's nearest word for each verdict.
var actions = map[summary.Verdict]string{
	summary.Pass: "pass", summary.Uncontrolled: "pass", summary.Fail: "fail", summary.Skip: "skip", summary.Incomplete: "skip",
}

// test tells one top-level test. As under go test, each ends after its subtests.
func (e *Events) test(t summary.Test, findings []Explanation) {
	verdicts, words := map[string]summary.Verdict{t.Name: t.Verdict}, map[string]string{}
	names := []string{t.Name}
	for _, sub := range t.Subtests {
		names, verdicts[sub.Name] = append(names, sub.Name), sub.Verdict
	}
	switch t.Verdict {
	case summary.Uncontrolled:
		t.Reason = "it was not searched, because " + t.Reason
	case summary.Incomplete:
		t.Reason = "incomplete: " + t.Reason
	}
	words[t.Name] = text.Indent(t.Reason, "    ")
	for _, note := range t.Notes {
		words[t.Name] += text.Indent("note: "+note, "    ")
	}
	for _, f := range findings {
		name := cmp.Or(f.Subtest, f.Test)
		if verdicts[name] == "" { // only some schedules have this subtest
			names = append(names, name)
		}
		if f.Fails() {
			verdicts[name] = summary.Fail
		} else {
			verdicts[name] = cmp.Or(verdicts[name], summary.Pass)
		}
		words[name] += text.Indent(f.Text, "    ")
	}
	for _, name := range names {
		e.emit(event{Action: "run", Package: t.Package, Test: text.Line(name)})
		e.output(t.Package, text.Line(name), "=== RUN   "+text.Line(name)+"\n"+words[name])
	}
	slices.SortStableFunc(names, func(a, b string) int { return strings.Count(b, "/") - strings.Count(a, "/") })
	for _, name := range names {
		action, seconds := actions[verdicts[name]], 0.0
		if name == t.Name {
			seconds = t.Seconds
		}
		e.output(t.Package, text.Line(name), fmt.Sprintf("--- %s: %s (%.2fs)\n", strings.ToUpper(action), text.Line(name), seconds))
		e.emit(event{Action: action, Package: t.Package, Test: text.Line(name), Elapsed: &seconds})
	}
}

// Recap tells a run that is done, from its summary alone.
func (e *Events) Recap(s *summary.Summary, folder string) {
	for _, cases := range byPackage(s.Cases()) {
		o := Outcome{Package: cases[0].Package, Tests: cases}
		for _, f := range s.Failures() {
			if f.Package == o.Package {
				o.Findings = append(o.Findings, Explanation{f, describe(f, folder)})
			}
		}
		o.Closing = packageLine(summary.Package{Name: o.Package}, cases, len(o.Findings) > 0)
		e.End(o)
	}
}

// Close ends the stream, and returns the first error in writing it. A package
// that has no result by now gets the run's.
func (e *Events) Close(passed bool) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.release()
	action := "fail"
	if passed {
		action = "skip"
	}
	for _, pkg := range e.open {
		e.emit(event{Action: action, Package: pkg, Elapsed: new(0.0)})
	}
	return e.err
}
