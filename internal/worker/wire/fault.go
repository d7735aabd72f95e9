package wire

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/racehunt/racehunt/internal/sched"
)

// A Fault is what went wrong in a run, from the worker to the report.
type Fault struct {
	Kind    sched.Kind
	Rule    string `json:",omitempty"` // of an invariant
	Message string
	Test    string `json:",omitempty"` // in full; empty if it belongs to no one test
	Spec    string `json:",omitempty"` // within the test, if that is a suite of Ginkgo's
	// Where are the places that set this fault apart from others of its kind.
	// The supervisor fills them in.
	Where []Frame `json:",omitempty"`

	Stack  uint32 `json:",omitempty"` // an id in the worker's list
	Record int    `json:",omitempty"` // as in sched.Failure
}

// Signature is equal for repeats of one fault in one build.
func (f *Fault) Signature() string {
	return f.key(func(at Frame) string { return fmt.Sprint(at.Func, ":", at.Line) })
}

// Identity is a Signature that survives edits which only move lines.
func (f *Fault) Identity() string {
	return f.key(func(at Frame) string { return at.Func })
}

func (f *Fault) key(place func(Frame) string) string {
	parts := []string{string(f.Kind)}
	if f.Rule != "" {
		parts = append(parts, f.Rule)
	}
	if f.Spec != "" {
		parts = append(parts, strconv.Quote(f.Spec))
	}
	for _, at := range f.Where {
		parts = append(parts, place(at))
	}
	return strings.Join(parts, " ")
}

// Key is a Signature that also tells apart the tests which share a check, as the rows of a table do.
func (f *Fault) Key() string {
	if f.Kind != sched.Assert && f.Kind != sched.Invariant {
		return f.Signature()
	}
	name, _, _ := strings.Cut(f.Test, "0x") // an address differs between processes
	return f.Signature() + " in " + name
}

// SameCheck is Same, but for the places. It holds between two builds.
func (f *Fault) SameCheck(other *Fault) bool {
	a, b := *f, *other
	a.Where, b.Where = nil, nil
	return a.Same(&b)
}

// Same reports whether both faults exist and are repeats of each other.
func (f *Fault) Same(other *Fault) bool {
	return f != nil && other != nil && f.Key() == other.Key()
}

// TopLevel returns the top-level test in a full name.
func TopLevel(test string) string {
	top, _, _ := strings.Cut(test, "/")
	return top
}

// A Leak counts the goroutines of one go statement that outlived the test.
type Leak struct {
	Func string // the program's outermost function that they are in
	Line int    // of the go statement
	N    int    `json:",omitempty"`
}

// Origin returns l without its count.
func (l Leak) Origin() Leak { return Leak{Func: l.Func, Line: l.Line} }
