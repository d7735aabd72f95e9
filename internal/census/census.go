// Package census runs a package once, in the usual schedule, to learn what is worth searching.
package census

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
)

// A Census is what the usual schedule of a whole package showed. If a test stops
// that schedule, a new process goes on with the tests that remain, and so on:
// the census is then in several pieces, and only the first is as go test runs.
type Census struct {
	Done   bool
	Tests  []*Test // in the order in which they began
	Pieces int
	Passed bool // in one piece
	Varies bool
	Slept  time.Duration // on the virtual clock
	Busy   time.Duration // the part of that which passes in busy loops
	Took   time.Duration

	byName map[string]*Test
}

// A Test is one test or subtest.
type Test struct {
	Name                     string
	State                    sched.TestState
	Steps                    int64 // with those of its subtests
	Parallel, Varies, Spawns bool
	Ended                    time.Duration // on the virtual clock
	Stop                     Stop
	Why                      string   `json:",omitempty"` // if Stop is Escapes
	Specs                    []string `json:",omitempty"` // patterns for its Ginkgo specs that start goroutines

	Parent   *Test   `json:"-"`
	Subtests []*Test `json:"-"`
}

// A Stop is the way in which a test ended its piece.
type Stop int

// The ways.
const (
	GoesOn     Stop = iota // it did not
	Escapes                // it met something that cannot be controlled
	NeedsHurry             // it waits for a timer in a busy loop
	KeepsBusy              // it computes or takes steps past the limit
	Dies                   // it panicked or hung
	TakesLong              // it took too large a share of the run's time
)

// Test returns the one of that name, or nil if the census did not reach it.
func (c *Census) Test(name string) *Test { return c.byName[name] }

// Blames returns a test's name, unless the finished census has run its parent and met no such subtest.
// That name then comes from chance or the clock, and only the parent's says which test it is.
func (c *Census) Blames(test string) string {
	if !c.Done || c.Test(test) != nil {
		return test
	}
	if parent := c.parentOf(test); parent != nil && parent.State.Over() {
		return parent.Name
	}
	return test
}

// Names returns the tests that fit.
func (c *Census) Names(fits func(*Test) bool) (names []string) {
	for _, t := range c.Tests {
		if fits(t) {
			names = append(names, t.Name)
		}
	}
	return names
}

// UnmarshalJSON reads a census, and links its tests.
func (c *Census) UnmarshalJSON(data []byte) error {
	type fields Census
	err := json.Unmarshal(data, (*fields)(c))
	for _, t := range c.Tests {
		c.link(t)
	}
	return err
}

// parentOf returns the nearest test above one, or nil. A subtest's own name may hold slashes.
func (c *Census) parentOf(name string) (parent *Test) {
	for parent == nil && strings.Contains(name, "/") {
		name = name[:strings.LastIndexByte(name, '/')]
		parent = c.byName[name]
	}
	return parent
}

func (c *Census) link(t *Test) {
	t.Parent = c.parentOf(t.Name)
	if t.Parent != nil {
		t.Parent.Subtests = append(t.Parent.Subtests, t)
	}
	if c.byName == nil {
		c.byName = map[string]*Test{}
	}
	c.byName[t.Name] = t
}

// Add takes in one piece.
func (c *Census) Add(r *runner.Result) {
	c.Pieces++
	c.Passed = c.Pieces == 1 && r.Passed()
	c.Varies = c.Varies || r.Varies()
	for _, t := range r.Tests {
		c.addTest(t)
	}
	c.Slept += time.Duration(r.Elapsed)
	c.Busy += time.Duration(max(r.BusyTime, r.Owed))
	for _, fault := range r.Faults {
		if t := c.Test(fault.Test); t != nil && fault.Kind != sched.Livelock {
			t.State = sched.Failed
		}
	}
	if r.End == sched.Escaped {
		for _, u := range r.Uncontrolled() {
			if t := c.Test(u.Name); t != nil {
				t.Stop, t.Why = Escapes, u.Why
			}
		}
	} else if t := c.Test(r.Stopper); t != nil {
		t.Stop = stopOf(r)
	}
}

func (c *Census) addTest(ran *sched.Test) {
	t := c.Test(ran.Name)
	if t == nil {
		t = &Test{Name: ran.Name}
		c.Tests = append(c.Tests, t)
		c.link(t)
	}
	t.Parallel = t.Parallel || ran.Parallel
	t.Varies = t.Varies || ran.Varies
	t.Spawns = t.Spawns || ran.Spawns
	t.Ended = c.Slept + time.Duration(ran.Ended)
	// A name can come twice, by -count or from an external test package. The worst run stands.
	if t.State != sched.Failed && (t.State != sched.Passed || ran.State != sched.Skipped) {
		t.State = ran.State
	}
	for above := t; above != nil; above = above.Parent {
		above.Steps += ran.Steps
	}
}

func stopOf(r *runner.Result) Stop {
	switch r.End {
	case sched.TooSlow:
		return TakesLong
	case sched.Overdue:
		return NeedsHurry
	case sched.Spun, sched.OutOfSteps:
		return KeepsBusy
	}
	return Dies
}

// Stops reports whether t ended its piece.
func (t *Test) Stops() bool { return t.Stop != GoesOn }

// Sound reports whether t, which may be nil, ran to its end without trouble, and so did its subtests.
func (t *Test) Sound() bool {
	return t != nil && !t.any(func(t *Test) bool { return t.Stops() || t.State != sched.Passed && t.State != sched.Skipped })
}

// any reports whether t or one of its subtests, at any depth, fits.
func (t *Test) any(fits func(*Test) bool) bool {
	return fits(t) || slices.ContainsFunc(t.Subtests, func(sub *Test) bool { return sub.any(fits) })
}

// Below returns t's subtests, at any depth, that fit.
func (t *Test) Below(fits func(*Test) bool) (found []*Test) {
	for _, sub := range t.Subtests {
		if fits(sub) {
			found = append(found, sub)
		}
		found = append(found, sub.Below(fits)...)
	}
	return found
}
