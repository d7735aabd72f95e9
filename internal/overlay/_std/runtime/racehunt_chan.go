package runtime

import (
	rhsched "internal/runtime/racehunt/sched"
	"unsafe"
)

func rhSend(c *hchan, block bool) {
	RhStep(rhEither(block, rhsched.OpSend, rhsched.OpTrySend), unsafe.Pointer(c))
}

func rhReceive(c *hchan, block bool) {
	RhStep(rhEither(block, rhsched.OpRecv, rhsched.OpTryRecv), unsafe.Pointer(c))
}

func rhClose(c *hchan) { RhStep(rhsched.OpClose, unsafe.Pointer(c)) }

func rhLen(c *hchan) { RhStep(rhsched.OpLen, unsafe.Pointer(c)) }

func rhBlockForever() { RhStep(rhsched.OpSelect, nil) }

func rhBeforeSelect(block bool) (stepped bool) {
	return RhStep(rhEither(block, rhsched.OpSelect, rhsched.OpTrySelect), nil)
}

func rhEither(block bool, waiting, trying rhsched.Op) rhsched.Op {
	if block {
		return waiting
	}
	return trying
}

// rhShuffle replaces select's own shuffle, leaving the cases in order for rhSelect.
func rhShuffle(n uint32) uint32 {
	if RhControlled() {
		return n - 1
	}
	return cheaprandn(n)
}

// rhSelect moves the case that the scheduler picks to the front of order.
func rhSelect(stepped bool, cases []scase, order []uint16, sends int) {
	t := rhCaller()
	if t == nil {
		return
	}
	mp := acquirem()
	ready := rh.cases[:0]
	for _, i := range order {
		c := cases[i].c
		if stepped {
			rh.sched.Touch(uintptr(unsafe.Pointer(c)))
		}
		if c.closed != 0 ||
			int(i) < sends && (c.qcount < c.dataqsiz || rhHasWaiter(&c.recvq)) ||
			int(i) >= sends && (c.qcount > 0 || rhHasWaiter(&c.sendq)) {
			ready = append(ready, i)
		}
	}
	if rh.cases = ready; len(ready) > 0 {
		var picked uint16
		if stepped {
			picked = rh.sched.SelectCase(t, ready)
		} else {
			picked = ready[rhDraw(t)%uint64(len(ready))]
		}
		for at, i := range order {
			if i == picked {
				order[0], order[at] = picked, order[0]
				break
			}
		}
	}
	releasem(mp)
}

// rhHasWaiter passes over selects that another channel has already won.
func rhHasWaiter(q *waitq) bool {
	for waiter := q.first; waiter != nil; waiter = waiter.next {
		if !waiter.isSelect || waiter.g.selectDone.Load() == 0 {
			return true
		}
	}
	return false
}
