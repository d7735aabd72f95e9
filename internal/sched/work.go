package sched

// Each step takes the least time that it takes on a fast machine. That time passes
// only once it can show: when the program reads the clock, or a timer comes due by it.
// So goroutines that set the same timer one after another still wake together.

// Costs, in ns.
const (
	atomicCost  = 5
	lockCost    = 15
	channelCost = 40
	timerCost   = 80
	switchCost  = 200 // to start a goroutine, or to print a line
	callCost    = 700 // of the kernel
	sendCost    = 2_000

	// Computing takes no steps, and so cannot be measured. This much of it lies
	// between two readings of the clock in different places.
	computeCost = 1_000

	// slop is how late Linux wakes a thread as a matter of course, so no program can mind it.
	slop = 50_000
)

var costs = [MarkSpawn]int64{
	OpGo: switchCost, OpYield: timerCost, OpPrint: switchCost,
	OpLock: lockCost, OpTryLock: lockCost, OpRLock: lockCost, OpTryRLock: lockCost,
	OpSend: channelCost, OpRecv: channelCost, OpClose: channelCost, OpSelect: channelCost,
	OpTrySend: lockCost, OpTryRecv: lockCost, OpTrySelect: lockCost,
	OpLoad: atomicCost, OpStore: atomicCost, OpUpdate: atomicCost, OpCAS: atomicCost, OpOnce: atomicCost,
	OpGroupAdd: atomicCost, OpGroupDone: atomicCost, OpGroupWait: atomicCost, OpCondWait: channelCost, OpSignal: lockCost,
	OpMapRead: lockCost, OpMapWrite: channelCost, OpMapScan: lockCost, OpPoolGet: atomicCost, OpPoolPut: atomicCost,
	OpEnvRead: lockCost, OpEnvWrite: switchCost,
	OpTimerNew: timerCost, OpTimerReset: timerCost, OpTimerStop: lockCost,
	OpNetRead: callCost, OpNetWrite: sendCost,
}

type work struct {
	owed     int64  // taken by steps, and not yet passed
	paid     int64  // passed, in this schedule
	overlap  int64  // taken while other goroutines could run, since none could
	lookedAt uint32 // where the program last read the clock
}

// charge is told of each step. Goroutines that could run would do so beside it
// on another processor, so it holds them up by no more than the slop.
func (s *Scheduler) charge(op Op) {
	c := &s.clock
	w := &c.work
	switch {
	case s.plan.FirstModel || c.busy > s.grace() || w.overlap > slop && s.ready.len() > 0:
		return
	case s.ready.len() == 0:
		w.overlap = 0
	default:
		w.overlap += costs[op]
	}
	w.owed += costs[op]
	if len(c.timers) > 0 && c.timers[0].When-c.now <= w.owed {
		c.payWork()
	}
}

// computeUpTo is told where the program is about to read the clock. A loop of readings computes nothing.
func (s *Scheduler) computeUpTo(site uint32) {
	c := &s.clock
	if site != c.work.lookedAt && c.readings < hurriedGrace && !s.plan.FirstModel {
		c.work.owed += computeCost
	}
	c.work.lookedAt = site
}

// Settled returns the time, once that of the steps so far has passed.
func (s *Scheduler) Settled() int64 {
	s.clock.payWork()
	return s.clock.now
}

func (c *clock) payWork() (paid int64) {
	paid, c.work.owed = c.work.owed, 0
	c.now += paid
	c.work.paid += paid
	return paid
}

// payWorkBefore keeps earlier work from counting much against a new timer of that span.
func (c *clock) payWorkBefore(span int64) (paid int64) {
	if c.work.owed > min(span/16, slop/2) {
		return c.payWork()
	}
	return 0
}
