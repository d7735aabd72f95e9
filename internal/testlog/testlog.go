// Package testlog reads the failures out of go test's output, in the forms in
// which people have it: plain, -v, -json, gotestsum's, inside a CI log or an issue.
// It reads a program's crash or dump of goroutines too, with no test around it.
// A Matcher then tells whether a run here has had the very same failure.
//
// It reads a line at a time and keeps a bounded amount, whatever the log's size.
package testlog

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A Log is what a log reports.
type Log struct {
	Failures []*Failure // each distinct one, in order
	Dropped  int        // failures past MaxFailures
	Unbuilt  []string   // packages that failed to build
	Passed   bool       // some test or package did
}

// A Failure is one run of a test that went wrong.
type Failure struct {
	Package string // as the log has it: an import path, the end of one, or empty
	Test    string // in full; empty if the log does not tell
	Shuffle string // the seed of -shuffle, if there was one
	// Signs are what the run printed. The log does not tell t.Log from t.Error,
	// so any of them may be the failure. There are none if it printed nothing.
	Signs []Sign

	supposed bool // no line says that anything failed
}

// A Sign is one message, panic, race report or wait. Its paths are another machine's.
type Sign struct {
	Kind    sched.Kind // Assert, Panic, Race or Deadlock
	Message string
	Stack   []wire.Frame    // a message's frames have no function
	Race    []runner.Access // in place of a Stack; a crash in a map has both
	Dump    [][]wire.Frame  // likewise: the different stacks of a program that hangs
}

// Stacks returns all that s has.
func (s Sign) Stacks() [][]wire.Frame {
	stacks := append([][]wire.Frame{s.Stack}, s.Dump...)
	for _, access := range s.Race {
		stacks = append(stacks, access.Stack, access.Created)
	}
	return stacks
}

// Races reports whether a data race may be the failure.
func (f *Failure) Races() bool {
	return slices.ContainsFunc(f.Signs, func(s Sign) bool { return s.Kind == sched.Race || len(s.Race) > 0 })
}

// Limits on what is kept. A test suite that is worth reproducing stays far below them.
const (
	MaxFailures = 200
	MaxMessage  = 1 << 10 // bytes
	maxLine     = 64 << 10
	maxStreams  = 1000 // packages whose -json events are interleaved
)

type reader struct {
	Log
	streams map[string]*stream // by the package of their events; plain text has none
	seeds   map[string]string  // that gotestsum gave beside a package's name
}

// Read reads a whole log.
func Read(in io.Reader) (*Log, error) {
	r := &reader{streams: map[string]*stream{}, seeds: map[string]string{}}
	lines := bufio.NewReaderSize(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), maxLine)
	for continued := false; ; {
		line, more, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return r.finish(), nil
		}
		if err != nil {
			return nil, err
		}
		if !continued {
			r.line(line)
		}
		continued = more
	}
}

// An event is a line of go test -json, or of a container's log.
type event struct {
	Action, Package, Test, Output string

	Log string `json:"log"`
}

func (r *reader) line(raw []byte) {
	line := undecorated(raw)
	var e event
	if trimmed := bytes.TrimSpace(line); bytes.HasPrefix(trimmed, []byte(`{"`)) {
		_ = json.Unmarshal(trimmed, &e) // or else it is plain text
	}
	switch {
	case e.Action != "":
		r.event(e)
	case e.Log != "":
		r.stream("").output("", e.Log)
	default:
		r.stream("").line(string(line))
	}
}

func (r *reader) event(e event) {
	s := r.stream(e.Package)
	switch {
	case e.Action == "output":
		s.output(e.Test, e.Output)
	case e.Test == "" && (e.Action == "pass" || e.Action == "fail" || e.Action == "skip"):
		s.endPackage(e.Package, e.Action == "fail")
		delete(r.streams, e.Package)
	}
}

func (r *reader) stream(pkg string) *stream {
	if len(r.streams) >= maxStreams && r.streams[pkg] == nil {
		r.endStreams()
	}
	if r.streams[pkg] == nil {
		r.streams[pkg] = &stream{reader: r, pkg: pkg, running: map[string]*run{}}
	}
	return r.streams[pkg]
}

func (r *reader) endStreams() {
	for _, pkg := range slices.Sorted(maps.Keys(r.streams)) {
		r.streams[pkg].endPackage(pkg, true)
	}
	clear(r.streams)
}

// add keeps f, unless it is a repeat. A summary at a log's end repeats failures, with less detail.
func (r *reader) add(f *Failure) {
	for _, known := range r.Failures {
		if known.Test == f.Test && samePackage(known.Package, f.Package) && slices.EqualFunc(known.Signs, f.Signs, sameSign) {
			known.Package, known.Shuffle = cmp.Or(known.Package, f.Package), cmp.Or(known.Shuffle, f.Shuffle)
			return
		}
	}
	if len(r.Failures) < MaxFailures {
		r.Failures = append(r.Failures, f)
	} else {
		r.Dropped++
	}
}

func sameSign(a, b Sign) bool {
	return a.Kind == b.Kind && slices.EqualFunc(a.Stacks(), b.Stacks(), slices.Equal) && (a.Kind != sched.Assert || sameWords(a.Message, b.Message))
}

func samePackage(a, b string) bool { return Names(a, b) || Names(b, a) }

// Names reports whether a package's name in a log can stand for an import path.
// gotestsum leaves out the module's path, and the module's root is a dot.
func Names(logged, importPath string) bool {
	return logged == "" || logged == "." || strings.HasSuffix("/"+importPath, "/"+strings.TrimPrefix(logged, "./"))
}

func (r *reader) finish() *Log {
	r.endStreams()
	all := slices.Clone(r.Failures)
	r.Failures = slices.DeleteFunc(r.Failures, func(f *Failure) bool {
		return slices.ContainsFunc(all, func(other *Failure) bool { return other.explains(f) })
	})
	for _, f := range r.Failures {
		f.Shuffle = cmp.Or(f.Shuffle, r.seeds[f.Package])
	}
	return &r.Log
}

// explains reports whether other is only a consequence of f. A test fails with
// its subtests, and every test that is running fails when one has a race.
func (f *Failure) explains(other *Failure) bool {
	switch {
	case other.supposed && !f.supposed && f.Test != "":
		return true
	case f == other || !samePackage(f.Package, other.Package):
		return false
	case other.only(isRaceNotice) && len(other.Signs) > 0 && slices.ContainsFunc(f.Signs, func(s Sign) bool { return len(s.Race) > 0 }):
		return true
	case f.Test == other.Test || other.Test == "":
		return len(other.Signs) == 0 && len(f.Signs) > 0
	}
	return runner.Within(f.Test, other.Test) && other.only(func(s Sign) bool { return s.Kind == sched.Assert || isRaceNotice(s) })
}

func (f *Failure) only(kind func(Sign) bool) bool {
	return !slices.ContainsFunc(f.Signs, func(s Sign) bool { return !kind(s) })
}

// isRaceNotice tells the testing package's word of a race from the detector's report.
func isRaceNotice(s Sign) bool { return s.Kind == sched.Race && len(s.Race) == 0 }
