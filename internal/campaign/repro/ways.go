package repro

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/racehunt/racehunt/internal/census"
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// This file lists the ways of running a test, from the plainest to the widest.

// A way is one search for the failure.
type way struct {
	attempt
	hunt   *hunt
	name   string
	stage  stage
	thrift int // it gets this much less time than the plainest way

	spent     time.Duration
	ahead     time.Duration // the part of that in which it had the time to itself
	fruitless time.Duration // the longest turn in which no run ended
	dropped   bool
}

// An attempt runs tests, a turn at a time.
type attempt interface {
	advance(context.Context, turn) error
	progress() progress
}

// A turn is what an attempt may use.
type turn struct {
	search.Budget
	cutoff time.Time // of what still runs
	end    time.Time // of the whole hunt
}

type progress struct {
	runs     int
	done     bool
	findings []*judge.Finding
	strayed  bool // some schedule reached outside its process
}

// A stage says when a way joins in.
type stage int

const (
	atOnce stage = iota
	wider        // once the plain ways have had a moment
	last         // once half of the time has gone
)

// How much less time a way gets.
const (
	likely   = 1
	possible = 3
	unlikely = 10
)

// longStalls are tried beyond -slack: one that breaks a hasty time limit, and one that breaks a generous one.
var longStalls = [...]time.Duration{time.Second, time.Minute}

// processors are the counts tried beside racehunt's four: those of small CI runners, and of a large machine.
var processors = [...]string{"1", "2", "16"}

// neighbourCount is how many of the tests before one are its neighbours.
const neighbourCount = 3

func (h *hunt) add(name string, stage stage, thrift int, a attempt) {
	h.ways = append(h.ways, &way{attempt: a, hunt: h, name: name, stage: stage, thrift: thrift})
}

// scope returns some tests as the user's flags and the log have go test run them. None stands for all.
func (h *hunt) scope(tests ...string) sched.Scope {
	scope := h.suite.Flags.Scope()
	scope.Only = tests
	return scope
}

// alone returns the search of one test, in a process that is used again and again.
func (h *hunt) alone(test string) *search.Search {
	scope := h.scope(test)
	scope.Whole, scope.Shuffle, scope.Count, scope.Followed = false, "", 0, true
	return &search.Search{Options: h.options, Unit: search.Unit{Root: test, Scope: scope}, Test: h.suite.Named(wire.TopLevel(test)).Test}
}

func twice(scope sched.Scope) sched.Scope {
	scope.Count = max(scope.Count, 2)
	return scope
}

// begin adds the ways that need nothing known of the other tests.
func (h *hunt) begin() {
	top, others := wire.TopLevel(h.Test), wider
	if h.suite.Test.Invented {
		h.add("of invented calls", atOnce, likely, controlled{h.alone(top)})
		return
	}
	if h.plain != nil {
		scope := sched.Scope{Only: []string{top}, CPU: h.suite.Flags.CPU}
		h.add("natively, without -race", atOnce, likely, &native{hunt: h, scope: scope, mostRepeats: maxRepeats})
		return
	}
	if top == "" || h.Shuffle != "" {
		others = atOnce
	}
	if h.suite.Uncontrolled == "" && !h.suite.Flags.Native {
		if top != "" {
			h.addPlainWays(top)
		}
		h.add("in its package", others, likely, h.newSurvey())
	}
	if top != "" {
		h.add("natively", wider, possible, &native{hunt: h, scope: h.scope(top), mostRepeats: maxRepeats})
	}
	if named := h.named(); len(named) > 0 {
		h.add("natively with the tests that the log names", wider, likely, &native{hunt: h, scope: twice(h.scope(append(named, top)...)), mostRepeats: maxRepeats})
	}
	if near := neighbours(h.suite.Tests, top); len(near) > 1 && len(near) < len(h.suite.Tests) {
		h.add("natively with its neighbours", wider, unlikely, &native{hunt: h, scope: h.scope(near...), mostRepeats: 2})
	}
	if len(h.suite.Tests) > 1 || top == "" {
		h.add("natively in its package", wider, unlikely, &native{hunt: h, scope: h.scope(), mostRepeats: 2})
	}
}

// named returns the other tests that the failure's stacks and messages name, as that of a leak does.
func (h *hunt) named() []string {
	var said strings.Builder
	for _, sign := range h.Signs {
		fmt.Fprintln(&said, sign.Message, sign.Stacks())
	}
	words := strings.FieldsFunc(said.String(), func(r rune) bool { return r != '_' && !unicode.In(r, unicode.L, unicode.N) })
	return slices.DeleteFunc(slices.Clone(h.suite.Tests), func(test string) bool {
		return h.Test == "" || test == wire.TopLevel(h.Test) || !slices.Contains(words, test)
	})
}

func (h *hunt) addPlainWays(top string) {
	h.add("alone", atOnce, likely, controlled{h.alone(h.Test)})
	if top != h.Test {
		h.add("with the other subtests", atOnce, possible, controlled{h.alone(top)})
	}
	repeated := func(tests ...string) controlled {
		s := h.alone(top)
		s.Scope, s.Isolated = twice(h.scope(tests...)), true
		return controlled{s}
	}
	h.add("twice in a row", wider, possible, repeated(top))
	if named := h.named(); len(named) > 0 {
		h.add("with the tests that the log names", atOnce, likely, repeated(append(named, top)...))
	}
	for _, count := range processors {
		if s := h.alone(h.Test); s.Scope.CPU == "" {
			s.Scope.CPU = count
			h.add("with other numbers of processors", wider, unlikely, controlled{s})
		}
	}
	for _, slack := range longStalls {
		if s := h.alone(h.Test); slack > s.Slack {
			s.Slack = slack
			h.add("with stalls of up to "+text.Duration(longStalls[len(longStalls)-1]), last, likely, controlled{s})
		}
	}
}

// widen adds the ways that a census of the package opens up.
func (h *hunt) widen(pkg *search.Package) {
	top := wire.TopLevel(h.Test)
	own := pkg.Test(top)
	for _, s := range pkg.Searches(h.options) {
		switch {
		case s.Role == search.Parallels && (top == "" || own != nil && own.Parallel):
			h.add("beside the parallel tests", atOnce, likely, controlled{s})
		case s.Role == search.OwnTest && top == "":
			h.add("in each test alone", atOnce, possible, controlled{s})
		case s.Role == search.OwnTest && s.Root == top && len(h.others) > 0: // it may fail alone for want of other tests
			h.add("after the tests that it needs", atOnce, possible, controlled{s})
		}
	}
	if len(h.suite.Tests) < 2 && top != "" {
		return
	}
	together := func(name string, thrift int, scope sched.Scope) {
		for _, e := range pkg.Tests {
			if e.Stop != census.GoesOn && (e.Stop == census.Escapes || top != "" && !runner.Within(e.Name, top)) {
				scope.Without = append(scope.Without, e.Name)
			}
		}
		s := &search.Search{Options: h.options, Unit: search.Unit{Role: search.WholePackage, Scope: scope}, Test: h.suite.Test, Package: pkg}
		s.Isolated = true
		h.add(name, atOnce, thrift, controlled{s})
	}
	if own != nil && own.Stop == census.Escapes {
		return
	}
	var order []string
	for _, e := range pkg.Tests {
		if e.Name == wire.TopLevel(e.Name) {
			order = append(order, e.Name)
		}
	}
	if near := neighbours(order, top); len(near) > 1 {
		together("with its neighbours", likely, h.scope(near...))
		together("with its neighbours, twice", possible, twice(h.scope(near...)))
	}
	together("in its package", possible, h.scope())
	together("in its package, twice", unlikely, twice(h.scope()))
	if shuffled := h.scope(); shuffled.Shuffle == "" { // an excerpt may lack the seed
		shuffled.Shuffle = "on"
		together("shuffled", unlikely, shuffled)
	}
}

// neighbours returns a test with the few before it, and the one after it, during which its goroutines may live on.
func neighbours(tests []string, test string) []string {
	at := slices.Index(tests, test)
	if at < 0 {
		return nil
	}
	return tests[max(at-neighbourCount, 0):min(at+2, len(tests))]
}

// controlled is a search under racehunt's scheduler.
type controlled struct{ *search.Search }

func (c controlled) advance(ctx context.Context, t turn) error {
	limited, cancel := context.WithDeadline(ctx, t.cutoff)
	defer cancel()
	err := c.Advance(limited, t.Budget)
	if c.Steering.Fruitless > 0 && c.Done && (c.Runs == 0 || c.Next < c.Runs) && !slices.ContainsFunc(c.Findings(), c.isSought) {
		c.Done, c.Steering.Fruitless = false, 0 // repeats of other faults are no reason to give up on this one
	}
	return unlessLate(err)
}

func (c controlled) isSought(f *judge.Finding) bool { return !c.Excuses(f) }

func (w *way) close() {
	if c, ok := w.attempt.(controlled); ok {
		c.Close()
	}
}

func unlessLate(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return nil
	}
	return err
}

func (c controlled) progress() progress {
	return progress{c.Totals.Schedules - c.Totals.Skipped, c.Over(), c.Findings(), len(c.Uncontrolled) > 0}
}

// A survey takes the package's census, and then widens the hunt.
type survey struct {
	hunt *hunt
	pkg  *search.Package
}

func (h *hunt) newSurvey() *survey {
	failed := func(test string) (passed, known bool) { return false, runner.Within(test, wire.TopLevel(h.Test)) } // as the log has shown
	return &survey{hunt: h, pkg: &search.Package{Suite: h.suite, Ledger: &judge.Ledger{}, Plain: failed}}
}

func (s *survey) advance(ctx context.Context, t turn) error {
	limited, cancel := context.WithDeadline(ctx, t.end) // a census keeps to its own share of the time
	defer cancel()
	err := s.pkg.TakeCensus(limited, s.hunt.options, t.end)
	if s.pkg.Done {
		s.hunt.widen(s.pkg)
	}
	return unlessLate(err)
}

func (s *survey) progress() progress { return progress{done: s.pkg.Done} }
