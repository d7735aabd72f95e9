package runtime

import (
	"internal/abi"
	rhsched "internal/runtime/racehunt/sched"
	"internal/runtime/sys"
	"unsafe"
)

// Controlled goroutines see the scheduler's clock, and their timers wait in its
// heap. Inside a synctest bubble they see the bubble's clock, as ever.

// rhTimer is the type of the field added to timer.
type rhTimer struct {
	virtual *rhsched.Timer
	lapsed  bool   // a ticker that stopped because nobody took its last tick
	tie     uint32 // orders the timers of a synctest bubble
}

// rhCalendar ties the wall clock to the virtual one. The run fixes the date, which
// keeps programs that seed themselves from the clock repeatable.
var rhCalendar struct {
	date   int64 // in seconds since 1970
	booted int64 // the virtual clock's reading then
	phase  int64 // of this schedule
}

// rhWall returns the wall clock's reading, in ns, at a virtual time.
func rhWall(mono int64) int64 {
	return rhCalendar.date*1e9 + rhCalendar.phase + mono - rhCalendar.booted
}

// rhReadingsPerYield makes a loop that only watches the clock let others run.
const rhReadingsPerYield = 128

var (
	rhFiring  *rhsched.Timer // whose function is running, on g0
	rhTimeCtx uintptr        // a race context that has seen nothing of the program
)

// rhVirtualTime reports whether the caller is on the scheduler's clock.
//
//go:nosplit
func rhVirtualTime() bool {
	gp := getg()
	return gp.bubble == nil && (gp.rh != nil || rhFiring != nil && gp == gp.m.g0)
}

func rhNow() (sec int64, nsec int32, mono int64) {
	mono = rh.sched.Now()
	if t := rhCaller(); t != nil && !rhChecks.active {
		if rh.readings++; rh.readings >= rhReadingsPerYield && t.Quiet == 0 {
			site, _ := rhSite(rhsched.OpReturn)
			rhStepAt(t, rhPoint(rhsched.OpYield, nil, site))
		}
		rhLook(t)
		RhVary()
		if t.Quiet > 0 {
			mono = rh.sched.Glance()
		} else {
			mono = rh.sched.Read()
		}
	}
	wall := rhWall(mono)
	return wall / 1e9, int32(wall % 1e9), mono
}

// rhTimeNow and rhNanotime are what a program gets that links to the runtime's clocks.
func rhTimeNow() (sec int64, nsec int32, mono int64) {
	if rhVirtualTime() {
		return rhNow()
	}
	return time_now()
}

func rhNanotime() int64 {
	if rhVirtualTime() {
		_, _, mono := rhNow()
		return mono
	}
	return nanotime()
}

// rhLook comes before a reading of the clock. Others can tell when the program took it.
func rhLook(t rhTask) {
	if t.Quiet > 0 {
		return
	}
	site, visible := rhSite(rhsched.OpNow)
	if !visible {
		return
	}
	if t.LookIsStep() {
		readings := rh.readings
		rhStepAt(t, rhPoint(rhsched.OpNow, unsafe.Pointer(&rhCalendar), site))
		rh.readings = readings
	}
	mp := acquirem()
	rh.sched.Look(t, site)
	releasem(mp)
}

// rhSleep reports whether it has slept on the scheduler's clock.
func rhSleep(ns int64) bool {
	t := rhCaller()
	if t == nil {
		rhNoteSleep(ns)
		return false
	}
	if ns <= 0 {
		return RhStep(rhsched.OpYield, nil)
	}
	RhStep(rhsched.OpSleep, nil)
	if !rhVirtualTime() {
		return false
	}
	when := rh.sched.Now() + ns
	if when < 0 {
		when = maxWhen
	}
	rhArm(&rhsched.Timer{Owner: getg()}, when, 0, nil)
	gopark(nil, nil, waitReasonSleep, traceBlockSleep, 2)
	return true
}

func rhArm(v *rhsched.Timer, when, period int64, object unsafe.Pointer) {
	site, _ := rhSite(rhsched.OpReturn) // the program's own line, if it has one
	at := rhPoint(rhsched.OpClock, object, site)
	mp := acquirem()
	rh.sched.Set(v, when, period, at)
	releasem(mp)
}

// rhTimerObject is what operations on t conflict through.
func rhTimerObject(t *timer, arg any) unsafe.Pointer {
	if t.isChan {
		return efaceOf(&arg).data
	}
	return unsafe.Pointer(t)
}

// rhStartTimer reports whether it has started a new timer on the scheduler's clock.
func rhStartTimer(t *timer, when, period int64, f func(any, uintptr, int64), arg any) bool {
	RhStep(rhsched.OpTimerNew, rhTimerObject(t, arg))
	if !rhVirtualTime() {
		rhBreakTies(t)
		return false
	}
	t.f, t.arg, t.rh.virtual = f, arg, &rhsched.Timer{Owner: t}
	rhArm(t.rh.virtual, when, period, rhTimerObject(t, arg))
	return true
}

func rhStopTimer(t *timer) (pending bool) {
	RhStep(rhsched.OpTimerStop, rhTimerObject(t, t.arg))
	return rhCancel(t)
}

func rhResetTimer(t *timer, when, period int64) (pending bool) {
	before := rh.sched.Now()
	RhStep(rhsched.OpTimerReset, rhTimerObject(t, t.arg))
	if t.isFake || !RhControlled() && t.rh.virtual == nil {
		rhBreakTies(t)
		return t.reset(when, period)
	}
	if !RhControlled() { // a finalizer, which reads the real clock
		before = nanotime()
	}
	// The duration counts from the step, which others may have delayed.
	if when += rh.sched.Now() - before; when < 0 {
		when = maxWhen
	}
	pending = rhCancel(t)
	if t.rh.virtual == nil {
		t.rh.virtual = &rhsched.Timer{Owner: t}
	}
	rhArm(t.rh.virtual, when, period, rhTimerObject(t, t.arg))
	return pending
}

// rhCancel stops t on either clock, and takes back a value not yet received.
func rhCancel(t *timer) (pending bool) {
	if v := t.rh.virtual; v != nil {
		mp := acquirem()
		pending = rh.sched.Stop(v) || t.rh.lapsed
		t.rh.lapsed = false
		releasem(mp)
	}
	return t.stop() || pending
}

// rhTimerWatched runs when a goroutine looks at t's channel.
func rhTimerWatched(t *timer) {
	if t.rh.virtual == nil {
		return
	}
	mp := acquirem()
	if t.rh.lapsed {
		t.rh.lapsed = false
		rh.sched.Repeat(t.rh.virtual)
	}
	rhFireDue()
	releasem(mp)
}

func rhFireDue() {
	if rh.sched.HasDue() {
		systemstack(func() {
			for v := rh.sched.Due(); v != nil; v = rh.sched.Due() {
				rhFire(v)
			}
		})
	}
}

func rhFire(v *rhsched.Timer) {
	t, isTimer := v.Owner.(*timer)
	if !isTimer {
		ready(v.Owner.(*g), 0, false)
		return
	}
	delay := rh.sched.Now() - v.When
	if v.Period > 0 {
		// A ticker that nobody reads must not keep a deadlock from being seen.
		if t.isChan && t.hchan().qcount > 0 {
			t.rh.lapsed = true
			return
		}
		rh.sched.Repeat(v)
	}
	// Each firing gets a race context of its own. A shared one would order
	// everything that set a timer before everything that a later timer wakes.
	g0 := getg()
	curg := g0.m.curg
	g0.racectx = racectxstart(abi.FuncPCABIInternal(rhFireDue)+sys.PCQuantum, rhTimeCtx)
	raceacquirectx(g0.racectx, unsafe.Pointer(t))
	g0.m.curg, rhFiring = nil, v
	t.f(t.arg, 0, delay)
	g0.m.curg, rhFiring = curg, nil
	racectxend(g0.racectx)
	g0.racectx = 0
}

// rhBreakTies draws t's place among a bubble's timers now. The bubble would
// draw it when select first waits for t, which happens in order of address.
func rhBreakTies(t *timer) {
	if task := getg().rh; task != nil && t.isFake {
		t.rh.tie = uint32(rhDraw(task))
	}
}

func rhTie(t *timer) uint32 {
	task := getg().rh
	switch {
	case task == nil:
		return cheaprand()
	case t.isChan:
		return t.rh.tie
	}
	return uint32(rhDraw(task))
}

// rhMutexClock is the time by which a mutex judges that a waiter is starving.
func rhMutexClock() int64 {
	if b := getg().bubble; b != nil {
		return b.now
	}
	return rh.sched.Now()
}

// RhSetTimeout starts go test's alarm on the scheduler's clock, or with 0 stops it.
func RhSetTimeout(ns int64) { rh.sched.SetTimeout(ns) }

// RhWallTime returns the time in ns since 1970, and is no reading of the program's.
func RhWallTime() int64 { return rhWall(rh.sched.Now()) }
