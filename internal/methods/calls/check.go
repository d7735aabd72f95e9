package calls

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/racehunt/racehunt/internal/probe"
)

// The kinds of finding, as package sched names them.
const (
	race      = "race"
	crash     = "panic"
	deadlock  = "deadlock"
	livelock  = "livelock"
	leak      = "leak"
	invariant = "invariant"
)

const (
	// rehearsals is how many serial runs, at the least, stand behind a finding. A
	// result that varies by itself is all but sure to show it in so many.
	rehearsals = 96
	// longPatience is the last chance of a call or goroutine that seems to stay for ever.
	longPatience = 2 * time.Minute
)

// A fault is something that a concurrent trial did, and no serial one.
type fault struct {
	kind, rule, message string
	promise             Promise // if less than the calls' own
	avoid               string  // a parameter that keeps it from being found again
	alone               bool    // it needs no overlap

	serial []*trial // one for each order that was tried
	varies []bool   // the calls whose results are not compared
	most   int      // the goroutines that a serial order leaves
}

// Check runs one use, which the schedule chooses.
func (ty *Type) Check(t *testing.T) {
	t.Helper()
	enter(t)
	defer stage.Stage(probe.Explored, 0)
	u := ty.draw()
	if !ty.allows(u) {
		return
	}
	seen := concurrently(u)
	if seen.stopped != "" {
		stage.GiveUp(seen.stopped)
	}
	if !seen.made.Load() && ty.Source == nil { // the test's own constructor, which no survey has tried
		t.Fatal("the constructor ", seen.trouble())
	}
	var f *fault
	switch {
	case !seen.finished():
	case ty.Aim != nil:
		f = seen.judgeAimed()
	case !stage.Failed():
		f = seen.judge()
	}
	if f == nil && stage.Failed() {
		f = &fault{kind: race}
	}
	if f == nil {
		return
	}
	probe.Current.Attach(probe.CallsFile, []byte(seen.table(f)))
	if avoid := seen.toAvoid(f); avoid != "" && probe.Current.Param(probe.Overlap) == 1 {
		probe.Current.Attach(probe.Overlap, []byte(avoid))
	}
	if ty.Source != nil {
		probe.Current.Attach(TestFile, []byte(ty.Source.test(seen, f)))
		probe.Current.Attach(PromiseFile, []byte(seen.promiseOf(f)))
	}
	if f.kind != race {
		stage.Convict(f.kind, f.rule, f.message)
		if ty.Source == nil { // only a test of the user's has a verdict of its own
			t.Fail()
		}
	}
}

// enter ends the test, unless it is where the guard holds.
func enter(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Fatal("racehunt can keep invented calls harmless only on Linux")
	}
	if stage == nil || !stage.Stage(probe.Explored, 0) {
		t.Skip("invented calls run only under racehunt's scheduler")
	}
}

// judge returns what the trial did that no serial order does, or nil.
func (t *trial) judge() *fault {
	blocked := t.blocked()
	switch {
	case t.crashed:
		return t.unlessSerial(&fault{kind: crash, message: "the calls panic only when they overlap"})
	case len(blocked) == 0 && t.spun: // a goroutine of its own, which may be waiting for work
		return nil
	case t.spun:
		return t.unlessSerial(&fault{kind: livelock, message: t.list(blocked) + " spins for ever, but not in any serial order"})
	case len(blocked) > 0:
		f := t.unlessSerial(&fault{kind: deadlock, message: t.list(blocked) + " blocks for ever, but not in any serial order"})
		if f == nil {
			return nil
		}
		time.Sleep(longPatience)
		if t.allDone(blocked) {
			return nil
		}
		return f
	case t.second != alone:
		return nil
	}
	return t.compare()
}

// rehearse runs the orders again and again, in each manner, for as long as doubt
// returns true. It reports whether it still did at the end. A use that goes wrong
// in a serial order is a misuse, so it leaves no doubt.
func (t *trial) rehearse(orders [][]int, doubt func(order, round int, serial *trial) bool) bool {
	thorough := probe.Current.Param(probe.Experiment) == 0
	for round := 0; round <= int(shuffled) || thorough && round*len(orders) < rehearsals; round++ {
		for i, order := range orders {
			serial := serially(t.use, order, mannerOf(round))
			if round > 0 && serial.ready() && serial.awaitsLaterCall() && !t.newRace() {
				continue
			}
			if len(t.blocked()) > 0 && !t.crashed && serial.ready() && serial.overtaken() && !t.newRace() {
				continue
			}
			if !serial.complete() || t.newRace() || !doubt(i, round, serial) {
				return false
			}
		}
		if round == 0 {
			time.Sleep(patience) // so that even a time in whole seconds is seen to vary
		}
	}
	return true
}

// newRace reports whether a serial order has had a data race, which is then the finding. An aimed search looks past races.
func (t *trial) newRace() bool { return t.aim == nil && stage.Failed() }

// awaitsLaterCall reports whether a blocked call may only lack one of another lane,
// which cannot come while one goroutine makes them all.
func (t *trial) awaitsLaterCall() bool {
	return slices.ContainsFunc(t.blocked(), func(i int) bool {
		return slices.ContainsFunc(t.concurrentCalls(), func(j int) bool { return t.calls[i].overlaps(t.calls[j]) && !t.done(j) })
	})
}

// overtaken reports whether calls are blocked, and each only since before another came and went. Those have overlapped,
// so that excuses no hang: it may be a lost wake-up. The order in which they come last tells whether they are to block.
func (t *trial) overtaken() bool {
	return len(t.blocked()) > 0 && !slices.ContainsFunc(t.blocked(), func(i int) bool {
		began, _ := t.span(i)
		return !slices.ContainsFunc(t.concurrentCalls(), func(j int) bool { later, ended := t.span(j); return later > began && ended > 0 })
	})
}

// mannerOf gives most rounds to the one manner that goes differently each time.
func mannerOf(round int) manner { return manner(min(round, int(shuffled))) }

// unlessSerial returns f if every serial order runs to its end.
func (t *trial) unlessSerial(f *fault) *fault {
	if !t.rehearse(t.orders(false), func(int, int, *trial) bool { return true }) {
		return nil
	}
	return f
}

// compare holds the results, and the goroutines that stay, against the serial orders.
func (t *trial) compare() *fault {
	f := &fault{varies: make([]bool, len(t.calls))}
	for i, c := range t.calls {
		f.varies[i] = c.mayBeOff() && c.excused()
	}
	// A call that waits for a timer is plainly more than one step.
	matched := t.waited || slices.ContainsFunc(t.calls, func(c call) bool { return c.takesSteps() && c.excused() })
	interrupted := t.interrupted()
	matched = matched || len(interrupted) == 0 || len(interrupted) > 1 && !t.tangled
	mayLeak := t.primed && t.left > t.idle
	if matched && !mayLeak {
		return nil
	}
	doubt := func(order, round int, serial *trial) bool {
		if round == 0 {
			f.serial = append(f.serial, serial)
		}
		first := f.serial[order]
		for i := range t.calls {
			f.varies[i] = f.varies[i] || !serial.results[i].same(&first.results[i])
		}
		// A pool that starts workers as it needs them leaves more or fewer even in one order.
		mayLeak, f.most = mayLeak && serial.left == first.left, max(f.most, serial.left, serial.idle)
		matched = matched || serial.waited || !t.agrees(serial, f.varies, t.in(before)) || t.dependsOnBackground(first, serial)
		matched = matched || slices.ContainsFunc(f.serial, func(s *trial) bool { return t.agrees(s, f.varies, t.begun()) })
		return !matched || mayLeak && t.left > f.most
	}
	if !t.rehearse(t.orders(true), doubt) {
		return nil
	}
	if !matched {
		f.kind, f.rule, f.message = invariant, probe.AtomicRule+strings.Join(interrupted, " "), "no serial order gives "+t.outcome(f.varies)
		t.excuse(f)
		if f.promise == "" || !mayLeak || t.left <= f.most {
			return f
		}
	}
	return t.leaks(&fault{most: f.most})
}

// leaks returns f as a leak, unless the goroutines end after all, or some serial order leaves as many.
func (t *trial) leaks(f *fault) *fault {
	// The plain test can only count goroutines, so no order at all may leave as many.
	if !t.rehearse(t.orders(false), func(_, _ int, serial *trial) bool { f.most = max(f.most, serial.left); return t.left > f.most }) {
		return nil
	}
	time.Sleep(longPatience)
	left := stage.AliveSince(t.born) - stage.AliveSince(t.bornAfter)
	if left <= f.most {
		return nil
	}
	f.kind, f.message = leak, fmt.Sprintf("goroutines that stay behind: %d, and at most %d in any serial order", left, f.most)
	return f
}

// dependsOnBackground reports whether one of the concurrent calls succeeds or fails by how far
// the value's own goroutines have got, as two runs of one order show. What follows it then does too.
// A random id or a time is no such result, since the trial would have neither run's.
func (t *trial) dependsOnBackground(a, b *trial) bool {
	return t.hasOwnGoroutines() && slices.ContainsFunc(t.concurrentCalls(), func(i int) bool {
		seen, either := t.results[i].shown, []string{a.results[i].shown, b.results[i].shown}
		return either[0] != either[1] && slices.Contains(either, seen)
	})
}

// interrupted returns the methods during whose calls another call began or ended.
func (t *trial) interrupted() (names []string) {
	for i, c := range t.calls {
		if began, ended := t.span(i); ended > began+1 {
			names = append(names, c.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// agrees reports whether these calls gave the same results in a serial trial. If even
// the first calls did not, the two values differed by themselves.
func (t *trial) agrees(serial *trial, varies []bool, calls []int) bool {
	return !slices.ContainsFunc(calls, func(i int) bool { return !varies[i] && !t.results[i].same(&serial.results[i]) })
}
