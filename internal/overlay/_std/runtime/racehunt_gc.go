package runtime

// When the collector runs shows through weak pointers and finalizers. So a
// worker collects between schedules, and during one only if it allocates a lot.
const (
	rhHeapDuringSchedule  = 256 << 20
	rhHeapBetweenSchedule = 1 << 20 // little, so that the detector's own data stays in the processor's cache
)

// rhStackSize spares most goroutines from growing their stacks in every schedule.
const rhStackSize = 8 << 10

func rhPostponeCollection() {
	systemstack(func() {
		lock(&mheap_.lock)
		gcController.setGCPercent(100)
		gcController.setMemoryLimit(1<<63 - 1)
		gcController.heapMinimum = rhHeapDuringSchedule
		gcControllerCommit()
		unlock(&mheap_.lock)
	})
}

func rhCollectIfDue() {
	if gcController.heapMinimum != rhHeapDuringSchedule { // the test has tuned the collector
		rhPostponeCollection()
	}
	if gcController.heapLive.Load() > 2*gcController.heapMarked+rhHeapBetweenSchedule {
		GC()
	}
	startingStackSize = max(startingStackSize, rhStackSize)
}

// rhCollecting begins a call of GC, and returns what rhCollected needs.
func rhCollecting() rhTask {
	t := RhDetach()
	if t != nil && !rhDriver.firstModel {
		rhAgePools()
	}
	return t
}

// rhCollected ends a call of GC. Finalizers and cleanups are not controlled, so
// they run now, while the caller still holds the baton and nothing else moves.
func rhCollected(t rhTask) {
	// The first yields wake them; a long one takes several time slices.
	for i := 0; i < 4 || i < 100 && (!runqempty(getg().m.p.ptr()) || !sched.runq.empty()); i++ {
		Gosched()
	}
	RhAttach(t)
	RhReturned(rhAnyCalls) // one may have closed a file
}

// rhCleaner is a goroutine that was blocked in a finalizer or cleanup, and can
// go on. The clock must not outrun it.
var rhCleaner struct {
	g       guintptr
	awaited bool  // nobody holds the baton until it rests
	napping bool  // on the real clock, which is no rest
	napped  int64 // in this schedule
}

// rhLongestNaps bounds the real time that a schedule waits for cleaners to sleep.
const rhLongestNaps = 1e9

func rhCleans(gp *g) bool {
	return rhDriver.oneP && (gp.runningCleanups.Load() || gp == fing && fingStatus.Load()&fingRunningFinalizer != 0)
}

// rhNoteSleep is told of each uncontrolled goroutine that is about to sleep.
func rhNoteSleep(ns int64) {
	if gp := getg(); rhCleans(gp) && 0 < ns && ns <= rhLongestNaps-rhCleaner.napped {
		rhCleaner.g.set(gp)
		rhCleaner.napping, rhCleaner.napped = true, rhCleaner.napped+ns
	}
}

// rhNoteCleaner is told of each uncontrolled goroutine that becomes runnable.
func rhNoteCleaner(gp *g) {
	if rhCleans(gp) {
		rhCleaner.g.set(gp)
	}
}

func rhAwaitsCleaner() bool {
	rhCleaner.awaited = rhCleaner.g != 0
	return rhCleaner.awaited
}

// rhCleanerRests is told of each goroutine that parks, and reports whether the baton was waiting for that.
func rhCleanerRests(gp *g) (awaited bool) {
	switch {
	case gp != rhCleaner.g.ptr():
	case rhCleaner.napping:
		rhCleaner.napping = false
	default:
		awaited, rhCleaner.g, rhCleaner.awaited = rhCleaner.awaited, 0, false
	}
	return awaited
}

// RhHeap returns the bytes that the heap holds, garbage included.
func RhHeap() uint64 { return gcController.heapLive.Load() }
