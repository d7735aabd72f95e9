package calls

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/racehunt/racehunt/internal/probe"
)

// stage is nil outside a worker.
var stage, _ = probe.Current.(probe.Stage)

const (
	// A call that takes more steps than this is taken to spin. A constructor may take far more.
	callSteps  = 5_000
	makerSteps = 200_000
	// patience is how long, on the virtual clock, a call or a goroutine may wait for
	// a timer. It outlasts the durations that racehunt passes as arguments.
	patience = 3 * time.Second
	// instant is more than calls take on that clock if they wait for no timer.
	instant = time.Millisecond
	// headroom keeps such calls within one second of the clock. If only some runs of
	// a use saw it turn, an expiry or a window would seem to depend on the schedule.
	headroom = 10 * instant
)

// A trial is one run of a use, on a new value. Only the goroutine that runs it
// waits for others, so it gives the callers no order that they would not have.
type trial struct {
	*use
	x, y    reflect.Value // y is x's twin, if it has one
	made    atomic.Bool
	results []result
	clock   int

	born, bornAfter int // the goroutines between these are the trial's
	idle, left      int // how many of them lived before the concurrent calls, and at the end
	waited          bool
	crashed, spun   bool
	raced           bool // during the concurrent calls
	panicSite       atomic.Pointer[string]
	stopped         string // what the guard kept from happening
}

type result struct {
	began, ended int // on the trial's clock; 0 for never
	done         atomic.Bool
	out          []reflect.Value
	shown        string // what is compared
	object       int    // likewise; see numberObjects
	errors       string // what is only displayed
	collection   bool
}

// tick is hidden from the race detector, since one goroutine runs at a time.
//
//go:norace
func (t *trial) tick(at *int) {
	t.clock++
	*at = t.clock
}

//go:norace
func (t *trial) span(i int) (began, ended int) { return t.results[i].began, t.results[i].ended }

func (t *trial) done(i int) bool { return t.results[i].done.Load() }

// perform makes calls, one after the other.
func (t *trial) perform(indexes ...int) {
	for _, i := range indexes {
		r, call := &t.results[i], t.calls[i].on(t)
		defer t.notePanic(i)
		t.tick(&r.began)
		out := call()
		t.tick(&r.ended)
		r.out, r.collection = out, read(out)
		probe.Current.Aside(func() { r.keep(out) })
		r.done.Store(true)
	}
}

// read goes through the slices and maps among results, as any caller would, so
// that one which is still shared shows as a data race. It reports whether there are any.
func read(results []reflect.Value) (some bool) {
	for _, v := range results {
		switch v.Kind() {
		case reflect.Slice:
			reflect.Copy(reflect.MakeSlice(v.Type(), v.Len(), v.Len()), v)
			some = true
		case reflect.Map:
			v.MapKeys()
			some = true
		}
	}
	return some
}

func (r *result) keep(out []reflect.Value) {
	values := make([]any, len(out))
	for i, v := range out {
		values[i] = v.Interface()
	}
	r.shown = show(values...)
	for _, value := range values {
		if err, ok := value.(error); ok {
			r.errors += fmt.Sprintf(" (%v)", err)
		}
	}
}

// identity returns the object that a call gave, if it gave one that a caller can tell from its equal.
func (r *result) identity() any {
	if len(r.out) == 0 {
		return nil
	}
	object := r.out[0].Interface()
	_, failure := object.(error)
	if v := reflect.ValueOf(object); failure || v.Kind() != reflect.Pointer && v.Kind() != reflect.Chan || v.IsNil() {
		return nil
	}
	return object
}

// numberObjects gives calls that returned the same object the same number, so that it
// shows if two are made where there should be one. An only one of its type has none.
func (t *trial) numberObjects() {
	objects := make([]any, len(t.calls))
	for i := range objects {
		if t.done(i) {
			objects[i] = t.results[i].identity()
		}
	}
	for i, object := range objects {
		for j, other := range objects {
			if object != nil && i != j && reflect.TypeOf(object) == reflect.TypeOf(other) {
				t.results[i].object = 1 + slices.Index(objects, object)
			}
		}
	}
}

func (r *result) same(other *result) bool { return r.shown == other.shown && r.object == other.object }

// begin makes a value and the first calls.
func begin(u *use) *trial {
	stage.Stage(probe.Plain, makerSteps)
	if left := time.Until(time.Now().Truncate(time.Second).Add(time.Second)); left < headroom {
		time.Sleep(left)
	}
	t := &trial{use: u, results: make([]result, len(u.calls)), born: stage.Born()}
	if u.files {
		emptyTempDir()
	}
	go func() {
		t.x = reflect.ValueOf(u.maker.Make())
		if u.second == twin {
			t.y = reflect.ValueOf(u.maker.Make())
		}
		t.made.Store(t.x.IsValid() && (t.x.Kind() != reflect.Pointer || !t.x.IsNil()))
	}()
	t.await(t.made.Load)
	if t.made.Load() && t.sound() {
		stage.Stage(probe.Plain, callSteps)
		t.inTurn(u.in(before))
	}
	t.idle, t.waited = stage.AliveSince(t.born), false
	return t
}

// emptyTempDir does what it can: a file that stays only makes results vary.
func emptyTempDir() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		_ = os.RemoveAll(filepath.Join(os.TempDir(), entry.Name()))
	}
}

// ready reports whether begin went well.
func (t *trial) ready() bool {
	return t.made.Load() && t.sound() && t.allDone(t.in(before)) && t.hasSecond()
}

func (t *trial) sound() bool { return !t.crashed && !t.spun && t.stopped == "" }

func (t *trial) allDone(indexes []int) bool {
	return !slices.ContainsFunc(indexes, func(i int) bool { return !t.done(i) })
}

// blocked returns the calls that have begun, and not returned.
func (t *trial) blocked() (indexes []int) {
	for i := range t.calls {
		if began, _ := t.span(i); began > 0 && !t.done(i) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// complete reports whether every call returned, and nothing went wrong.
func (t *trial) complete() bool { return t.ready() && len(t.blocked()) == 0 }

// settle lets all other goroutines run until they block.
func (t *trial) settle() {
	start := time.Now()
	stage.Await()
	t.waited = t.waited || time.Since(start) > instant
	crashed, spun, stopped := stage.Mishap()
	t.crashed, t.spun = t.crashed || crashed, t.spun || spun
	if t.stopped == "" {
		t.stopped = stopped
	}
}

// await is settle, and lets timers fire while over is false.
func (t *trial) await(over func() bool) {
	t.settle()
	for nap := patience / 256; nap <= patience && !over() && t.sound(); nap *= 4 {
		t.waited = true
		time.Sleep(nap)
		t.settle()
	}
}

// inTurn makes calls in this order, each once all else has come to rest. While
// one is blocked, those of other goroutines go ahead, since they may release it.
func (t *trial) inTurn(order []int) {
	order = slices.Clone(order)
	next := func() int {
		return slices.IndexFunc(order, func(i int) bool {
			return !slices.ContainsFunc(t.blocked(), func(j int) bool { return t.calls[j].lane == t.calls[i].lane })
		})
	}
	for len(order) > 0 && t.sound() {
		at := next()
		if at < 0 {
			break
		}
		go t.perform(order[at])
		order = slices.Delete(order, at, at+1)
		t.await(func() bool { return next() >= 0 || len(t.blocked()) == 0 })
	}
}

// finish makes the last calls, and counts the goroutines that stay.
func (t *trial) finish() {
	if t.complete() {
		t.inTurn(t.in(after))
	}
	if t.complete() && stage.AliveSince(t.born) > t.idle {
		time.Sleep(patience)
		t.settle()
	}
	t.numberObjects()
	t.left, t.bornAfter = stage.AliveSince(t.born), stage.Born()
}

func (t *trial) finished() bool { return t.bornAfter > 0 }

// hasOwnGoroutines reports whether the value of a concurrent trial started any, beside those that made it and called it.
func (t *trial) hasOwnGoroutines() bool {
	ours := 1 + len(t.in(before)) + slices.Max(t.lanes()) + 1 + len(t.in(after))
	return t.bornAfter-t.born > ours || t.idle > 0 || t.left > 0
}

// concurrently runs the use under the schedule.
func concurrently(u *use) *trial {
	// A goroutine of its own makes the first calls, so that dropping one of them
	// moves none of the choices that follow.
	begun := make(chan *trial, 1)
	go func() {
		if u.primed {
			serially(u, u.concurrentCalls(), eager)
		}
		begun <- begin(u)
	}()
	t := <-begun
	if !t.ready() {
		return t
	}
	failedBefore := stage.Failed()
	stage.Stage(probe.Explored, callSteps*len(slots))
	for lane := range slices.Max(u.lanes()) + 1 { // an idle one keeps the next one's place in the schedule
		go func() {
			probe.Current.Name(u.laneName(lane))
			t.perform(u.in(lane)...)
		}()
	}
	t.await(func() bool { return len(t.blocked()) == 0 })
	t.raced = stage.Failed() && !failedBefore
	stage.Stage(probe.Closing, callSteps*len(slots))
	t.finish()
	return t
}

func (u *use) concurrentCalls() (indexes []int) {
	for _, lane := range u.lanes() {
		indexes = append(indexes, u.in(lane)...)
	}
	return indexes
}

// lanes returns the goroutines that have calls.
func (u *use) lanes() (lanes []int) {
	for _, c := range u.calls {
		if c.concurrent() {
			lanes = append(lanes, c.lane)
		}
	}
	return slices.Compact(lanes)
}

func (u *use) laneName(lane int) string {
	if at := slices.Index(u.lanes(), lane); at >= 0 {
		return "goroutine " + strconv.Itoa(at+1)
	}
	return "idle"
}

// A manner says when the value's own goroutines run, while its calls come one by one.
type manner int

const (
	eager    manner = iota // after each call
	lazy                   // only when a call blocks
	shuffled               // at any step
)

// serially runs the use with its concurrent calls in the given order.
func serially(u *use, order []int, how manner) *trial {
	t := begin(u)
	if !t.ready() {
		return t
	}
	if how == shuffled { // so that a result which tells the time since the first calls is seen to vary
		time.Sleep(instant / 2)
	}
	if how == eager {
		t.inTurn(order)
	} else {
		t.inOneGo(order, how)
	}
	t.finish()
	return t
}

func (t *trial) inOneGo(order []int, how manner) {
	pace := probe.Plain
	if how == shuffled {
		pace = probe.Shuffled
	}
	stage.Stage(pace, callSteps*len(slots))
	go func() {
		for _, i := range order {
			if t.perform(i); how == shuffled {
				runtime.Gosched()
			}
		}
	}()
	t.await(func() bool { return t.allDone(order) })
}

// orders returns the serial orders of the concurrent calls. With timely, they are
// only those in which a call that ended before another began comes first. The
// first is the likeliest to match: that in which the calls ended.
func (t *trial) orders(timely bool) (all [][]int) {
	rest := t.concurrentCalls()
	slices.SortStableFunc(rest, func(i, j int) int {
		_, a := t.span(i)
		_, b := t.span(j)
		return a - b
	})
	var extend func(order, rest []int)
	extend = func(order, rest []int) {
		if len(rest) == 0 {
			all = append(all, order)
		}
		for at, i := range rest {
			mustWait := func(j int) bool { return j < i && t.calls[j].lane == t.calls[i].lane || timely && t.precedes(j, i) }
			if !slices.ContainsFunc(rest, mustWait) {
				extend(append(slices.Clone(order), i), slices.Delete(slices.Clone(rest), at, at+1))
			}
		}
	}
	extend(nil, rest)
	return all
}

// precedes reports whether call i had returned when call j began.
func (t *trial) precedes(i, j int) bool {
	_, ended := t.span(i)
	began, _ := t.span(j)
	return ended > 0 && ended < began
}
