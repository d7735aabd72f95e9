package runtime

import (
	rhsched "internal/runtime/racehunt/sched"
	"unsafe"
)

// An RhPoll is where controlled goroutines wait for a descriptor. The network
// poller would wake them at moments that no schedule decides. Like the poller,
// it is no synchronisation to the race detector.
type RhPoll struct {
	reader, writer rhPollSide
	closed         bool
}

// One goroutine at a time waits on a side: package poll queues the others.
type rhPollSide struct {
	waiter   *g
	woken    bool  // since Prepare, with nobody waiting yet
	deadline int64 // on the virtual clock; 0 for none
	alarm    *rhsched.Timer

	ready   func() bool // asks the kernel, if that holds the descriptor's state
	watched bool
	next    *rhPollSide
}

// rhWatched lists the sides that wait for the kernel, in the order in which they came.
var rhWatched *rhPollSide

func (p *RhPoll) side(mode int) *rhPollSide {
	if mode == 'r' {
		return &p.reader
	}
	return &p.writer
}

// Status reports what, if anything, must fail an operation in mode 'r' or 'w'.
func (p *RhPoll) Status(mode int) (closed, expired bool) {
	deadline := p.side(mode).deadline
	return p.closed, deadline != 0 && deadline <= rh.sched.Now()
}

// Prepare begins an operation in mode.
func (p *RhPoll) Prepare(mode int) { p.side(mode).woken = false }

// Wait blocks until Wake, Close or the deadline, or until RhKernelChanged finds
// that ready holds. Steps on the descriptor name object.
func (p *RhPoll) Wait(mode int, object unsafe.Pointer, ready func() bool) {
	s := p.side(mode)
	if s.woken {
		s.woken = false
		return
	}
	if s.ready = ready; ready != nil && !s.watched {
		link := &rhWatched
		for *link != nil {
			link = &(*link).next
		}
		s.watched, *link = true, s
	}
	s.setAlarm(object)
	gopark(func(gp *g, s unsafe.Pointer) bool {
		(*rhPollSide)(s).waiter = gp
		return true
	}, unsafe.Pointer(s), waitReasonIOWait, traceBlockNet, 2)
}

// Wake lets the goroutine that waits in mode try again.
func (p *RhPoll) Wake(mode int) {
	s := p.side(mode)
	s.woken = s.waiter == nil
	s.wake()
}

// Close fails present and later operations.
func (p *RhPoll) Close() {
	p.closed = true
	p.reader.wake()
	p.writer.wake()
}

// SetDeadline takes the time that is left, or 0 for no deadline.
func (p *RhPoll) SetDeadline(mode int, object unsafe.Pointer, left int64) {
	s := p.side(mode)
	switch when := rh.sched.Settled() + left; {
	case left < 0:
		s.deadline = -1
		s.wake()
		return
	case left == 0 || when < 0:
		s.deadline = 0
	default:
		s.deadline = when
	}
	if s.waiter != nil {
		s.setAlarm(object)
	}
}

// setAlarm gives the deadline a timer. Only a waiter needs one.
func (s *rhPollSide) setAlarm(object unsafe.Pointer) {
	s.stopAlarm()
	if s.deadline > 0 && RhControlled() {
		s.alarm = &rhsched.Timer{Owner: &timer{f: rhAlarmRings, arg: s}}
		rhArm(s.alarm, s.deadline, 0, object)
	}
}

func rhAlarmRings(side any, _ uintptr, _ int64) { side.(*rhPollSide).wake() }

func (s *rhPollSide) stopAlarm() {
	if s.alarm != nil {
		mp := acquirem()
		rh.sched.Stop(s.alarm)
		s.alarm = nil
		releasem(mp)
	}
}

func (s *rhPollSide) wake() {
	if gp := s.waiter; gp != nil {
		s.waiter, s.ready = nil, nil
		s.stopAlarm()
		goready(gp, 0)
	}
}

// RhAwait blocks, as a system call would, until ready holds. That must have
// just been false, and only controlled goroutines may be able to change it.
func RhAwait(ready func() bool) { new(RhPoll).Wait('r', nil, ready) }

// RhAwaitFor is RhAwait for at most a span of time, unless that is negative. It
// returns what is left of the span, and ready may be nil.
func RhAwaitFor(span int64, object unsafe.Pointer, ready func() bool) (left int64) {
	p := new(RhPoll)
	p.SetDeadline('r', object, max(span, 0))
	p.Wait('r', object, ready)
	if p.reader.deadline == 0 {
		return span
	}
	return max(p.reader.deadline-rh.sched.Now(), 0)
}

// RhKernelChanged wakes those whom a system call of the caller's has let go on.
// It forgets those of earlier schedules, whose pipes the collector may close at any time.
func RhKernelChanged() {
	if rhWatched == nil || rhCaller() == nil || rhChecks.active {
		return
	}
	for link := &rhWatched; *link != nil; {
		s := *link
		if s.waiter != nil && !rh.sched.IsStale(s.waiter.rh) {
			rhChecks.enter() // ready belongs to another goroutine
			ready := s.ready()
			rhChecks.leave()
			if !ready {
				link = &s.next
				continue
			}
			s.wake()
		}
		*link, s.next, s.watched = s.next, nil, false
	}
}

// rhDescriptorWait is the reason for waiting on a descriptor's lock, whose
// holder may itself be waiting for the program.
func rhDescriptorWait() waitReason {
	if RhControlled() {
		return waitReasonIOWait
	}
	return waitReasonSemacquire
}
