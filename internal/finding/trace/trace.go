// Package trace turns the records of a run into what people read: numbered
// steps by named goroutines on named objects, at lines of their own source.
package trace

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// Clock is the index of the goroutine that stands for the clock.
const Clock = 0

// A Trace is one run.
type Trace struct {
	Goroutines []Goroutine `json:"goroutines"`
	Steps      []Step      `json:"steps"` // step n is at n-1
	Stacks     []Stack     `json:"stacks"`
	// Omitted counts the steps that the run took after the last one here. A trace
	// keeps 400,000 records at most, and only the start of an endless loop.
	Omitted int64 `json:"omitted,omitempty"`
	// Race holds the two accesses of a data race, the later one first.
	Race []Access `json:"race,omitempty"`
	// Failed is the step in which it failed, or 0.
	Failed int `json:"-"`

	source *Source
	tops   []Frame // of each stack
	direct []bool  // likewise
}

// A Goroutine is one that took part in the run.
type Goroutine struct {
	Name string `json:"name"`
	// Folded is set if it ran none of the program's own code.
	Folded bool `json:"folded,omitempty"`
	Origin int  `json:"origin,omitempty"` // the stack of its go statement
	// Stack is where it stood at the end, if it had not exited.
	Stack    int    `json:"stack,omitempty"`
	WaitsFor string `json:"waits_for,omitempty"`

	Key             uint64    `json:"-"`
	Func            string    `json:"-"` // the outermost of the program's own
	Alive, Resident bool      `json:"-"`
	Leak            wire.Leak `json:"-"`
}

// A Step is one operation, and the code that ran from there to the next.
type Step struct {
	Option string `json:"-"` // how it went, if a pool, a sync.Map or a read had a say

	Goroutine int     `json:"g"`
	OpName    string  `json:"op"`
	Object    string  `json:"object,omitempty"`
	Stack     int     `json:"stack,omitempty"`
	Outcome   string  `json:"outcome,omitempty"` // the select case or the value chosen
	Events    []Event `json:"events,omitempty"`
	Preempts  bool    `json:"preempts,omitempty"` // the goroutine before could have gone on
	Early     bool    `json:"early,omitempty"`    // a timer fired while goroutines could run
	Blocks    bool    `json:"blocks,omitempty"`
	Exits     bool    `json:"exits,omitempty"`
	Fails     bool    `json:"fails,omitempty"`

	N       int      `json:"-"`
	Own     uint32   `json:"-"` // its number among its goroutine's steps
	Op      sched.Op `json:"-"`
	Resumes sched.Op `json:"-"` // for OpResume, the operation that had blocked
	Objects []uint64 `json:"-"` // several for a select
	Chosen  bool     `json:"-"` // a choice, not the usual policy, led here
	Case    int      `json:"-"` // of a select, in the runtime's order
	Wakes   []int    `json:"-"`
	Starts  []int    `json:"-"`
}

// An Event is something that the program said it had done.
type Event struct {
	Text  string `json:"text"`
	Stack int    `json:"stack"`
}

// A Frame is one function of a stack.
type Frame struct {
	Func string `json:"func"`
	// File is relative to the module's root if Own is set, else it starts with an import path.
	File string `json:"file"`
	Line int    `json:"line"`
	Own  bool   `json:"own,omitempty"` // in the module under test
	Std  bool   `json:"std,omitempty"` // Go's or racehunt's
	// Shown is what Place calls the file, if another has the same base name.
	Shown string `json:"shown,omitempty"`
}

// Place returns "file.go:12", or "" for no frame.
func (f Frame) Place() string {
	if f.File == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d", cmp.Or(f.Shown, path.Base(f.File)), f.Line)
}

// A Stack lists frames from the innermost.
type Stack []Frame

// Program returns the frames in the module under test or, failing those, in its libraries.
func (s Stack) Program() Stack {
	own := slices.ContainsFunc(s, func(f Frame) bool { return f.Own })
	actor, _ := s.actingDependency()
	return slices.DeleteFunc(slices.Clone(s), func(f Frame) bool { return own && !f.Own && f != actor || !own && f.Std })
}

var (
	primitive = regexp.MustCompile(`^(runtime|sync|sync/atomic)\.`)
	plumbing  = regexp.MustCompile(`^(github\.com/stretchr/testify|go\.uber\.org/(goleak|atomic)|pgregory\.net/rapid|golang\.org/x)[./]`)
)

// actingDependency returns the frame of another module that itself takes a lock
// or the like. The fault may be in there, so it is shown, unless it is plumbing.
func (s Stack) actingDependency() (Frame, bool) {
	for _, f := range s {
		if !f.Std && !f.Own && !plumbing.MatchString(f.Func) {
			return f, true
		}
		if !primitive.MatchString(f.Func) {
			break
		}
	}
	return Frame{}, false
}

// Top returns the first of Program, or no frame.
func (s Stack) Top() (top Frame) {
	if actor, ok := s.actingDependency(); ok {
		return actor
	}
	for _, f := range s {
		if f.Own {
			return f
		}
		if !f.Std && top.File == "" {
			top = f
		}
	}
	return top
}

// maxSubtestName keeps a table's case, which can be a whole input, from filling a sentence.
const maxSubtestName = 32

// New reads r, which should have been run with whole stacks. Goroutines that
// also took part in like, if that is not nil, keep their names.
func New(r *runner.Result, source *Source, like *Trace) *Trace {
	t := &Trace{source: source, Stacks: []Stack{{}}, tops: []Frame{{}}, direct: []bool{false}, Steps: []Step{}, Goroutines: []Goroutine{}}
	source.findNamesakes(r.Stacks)
	ids := map[uint32]int{0: 0}
	stack := func(id uint32) int {
		if _, ok := ids[id]; !ok {
			ids[id] = t.AddStack(source.Stack(r.Stacks[id]))
		}
		return ids[id]
	}
	for _, g := range r.Goroutines {
		t.Goroutines = append(t.Goroutines, Goroutine{Name: g.Name, Func: g.Func, Key: g.Key, Origin: stack(g.Origin),
			Stack: stack(g.Stack), WaitsFor: g.WaitsFor, Alive: g.Alive, Resident: g.Resident, Leak: g.Leak})
	}
	for _, test := range r.Tests {
		name := test.Name
		if strings.Contains(name, "/") {
			name = "subtest " + text.Clip(path.Base(name), maxSubtestName)
		}
		if test.Task > 0 && int(test.Task) < len(t.Goroutines) {
			g := &t.Goroutines[test.Task]
			g.Name = cmp.Or(g.Name, name)
		}
	}
	ran := make([][]int, len(t.Goroutines)) // a few stacks of each goroutine's own
	blockedIn, outcomes := map[int]Step{}, map[[2]int]string{}
	for _, at := range r.Records {
		g := int(at.Task)
		if g >= len(t.Goroutines) {
			break
		}
		if at.Op != sched.OpStart && at.Stack != 0 && len(ran[g]) < 64 && !slices.Contains(ran[g], stack(at.Stack)) {
			ran[g] = append(ran[g], stack(at.Stack))
		}
		if !at.Op.IsMark() {
			t.Steps = append(t.Steps, t.newStep(at, stack(at.Stack), blockedIn[g]))
			continue
		}
		if len(t.Steps) == 0 {
			continue
		}
		switch s := &t.Steps[len(t.Steps)-1]; at.Op {
		case sched.MarkSpawn:
			s.Starts = append(s.Starts, int(at.Arg))
		case sched.MarkWake:
			s.Wakes = append(s.Wakes, int(at.Arg))
		case sched.MarkBlock:
			s.Blocks = true
			blockedIn[g] = *s
		case sched.MarkExit:
			s.Exits = true
		case sched.MarkTouch:
			if at.Object != 0 { // else it stands for a failure that was set aside
				s.Objects = append(s.Objects, at.Object)
			}
		case sched.MarkCase:
			taken := [2]int{s.Stack, int(at.Arg)}
			if t.Direct(s) && outcomes[taken] == "" {
				outcomes[taken] = source.selectCase(t.Top(s), int(at.Arg))
			}
			s.Outcome, s.Case, s.Chosen = outcomes[taken], int(at.Arg), s.Chosen || at.Flags&sched.Departed != 0
		case sched.MarkOption:
			s.Chosen, s.Option = s.Chosen || at.Flags&sched.Departed != 0, optionOf(s.Op, at)
		case sched.MarkEvent:
			if name, ok := strings.CutPrefix(r.Events[at.Arg], probe.ChoiceName); ok && s.Op == sched.OpChoose {
				s.Outcome = `"` + name + `"`
			} else {
				s.Events = append(s.Events, Event{r.Events[at.Arg], stack(at.Stack)})
			}
		case sched.MarkFail:
			s.Fails, t.Failed = true, s.N
		}
	}
	t.Omitted = max(r.Steps-int64(len(t.Steps)), 0)
	if r.Fault != nil && r.Fault.Kind == sched.Race {
		t.readRace(r, ran)
	}
	t.nameGoroutines(ran, like)
	t.nameObjects()
	return t
}

func (t *Trace) newStep(at sched.Record, stack int, blocked Step) Step {
	s := Step{N: len(t.Steps) + 1, Goroutine: int(at.Task), Own: at.Step, Op: at.Op, OpName: at.Op.String(), Stack: stack,
		Preempts: at.Flags&sched.Preempted != 0, Early: at.Flags&sched.Early != 0, Chosen: at.Flags&sched.Departed != 0}
	switch {
	case at.Op == sched.OpChoose:
		s.Outcome = fmt.Sprint(at.Arg)
	case at.Op == sched.OpResume:
		s.Resumes, s.Objects = blocked.Operation(), blocked.Objects
	case at.Object != 0:
		s.Objects = []uint64{at.Object}
	}
	return s
}

// AddStack adds a stack to t's, and returns its index.
func (t *Trace) AddStack(stack Stack) int {
	t.Stacks, t.tops = append(t.Stacks, append(Stack{}, stack...)), append(t.tops, stack.Top())
	t.direct = append(t.direct, stack.Direct())
	return len(t.Stacks) - 1
}

// Step returns step n, or nil.
func (t *Trace) Step(n int) *Step {
	if n < 1 || n > len(t.Steps) {
		return nil
	}
	return &t.Steps[n-1]
}

// Top returns the program's innermost frame at s.
func (t *Trace) Top(s *Step) Frame { return t.tops[s.Stack] }

// Who returns the name of the goroutine that took s.
func (t *Trace) Who(s *Step) string { return t.Goroutines[s.Goroutine].Name }

// Find returns the index of the goroutine with that key, or -1.
func (t *Trace) Find(key uint64) int {
	return slices.IndexFunc(t.Goroutines, func(g Goroutine) bool { return g.Key == key })
}

// Operation returns s's operation, or the one that it resumes.
func (s *Step) Operation() sched.Op {
	if s.Op == sched.OpResume {
		return s.Resumes
	}
	return s.Op
}

// Locks reports whether s takes a mutex, or tries to.
func (s *Step) Locks() bool {
	op := s.Operation()
	return op == sched.OpLock || op == sched.OpRLock || op == sched.OpTryLock || op == sched.OpTryRLock
}

// Unlocks reports whether s releases a mutex.
func (s *Step) Unlocks() bool { return s.Op == sched.OpUnlock || s.Op == sched.OpRUnlock }

// Shares reports whether two steps of one run involve the same object.
func (s *Step) Shares(other *Step) bool {
	return slices.ContainsFunc(s.Objects, func(o uint64) bool { return slices.Contains(other.Objects, o) })
}

// Stoppable reports whether a debugger can stop the goroutine just before s.
func (s *Step) Stoppable() bool {
	return s.Op != sched.OpStart && s.Op != sched.OpResume && s.Op != sched.OpClock && s.Op != sched.OpChoose
}
