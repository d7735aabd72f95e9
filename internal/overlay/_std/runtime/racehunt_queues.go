package runtime

import rhsched "internal/runtime/racehunt/sched"

// rhLineUp puts the goroutines that outlive schedules back in a fixed order in
// the queues that they wait in. Otherwise, which worker of a global pool gets
// the first job would depend on the schedule before.
func rhLineUp() {
	mp := acquirem()
	for t := rh.sched.Living(); t != nil; t = t.Next() {
		if gp := rhGoroutine(t); t.State == rhsched.Blocked && gp.waiting != nil {
			switch gp.waitreason {
			case waitReasonChanReceive, waitReasonChanSend, waitReasonSelect:
				for waiter := gp.waiting; waiter != nil; waiter = waiter.waitlink {
					rhToBack(&waiter.c.get().recvq, waiter)
					rhToBack(&waiter.c.get().sendq, waiter)
				}
			case waitReasonSyncCondWait:
				rhLastTicket((*notifyList)(gp.waiting.elem.get()), gp.waiting)
			}
		}
	}
	releasem(mp)
}

func rhToBack(q *waitq, waiter *sudog) {
	for queued := q.first; queued != nil; queued = queued.next {
		if queued == waiter {
			q.dequeueSudoG(waiter)
			q.enqueue(waiter)
			return
		}
	}
}

// rhLastTicket trades tickets until waiter has the latest; Signal goes by them.
func rhLastTicket(l *notifyList, waiter *sudog) {
	for {
		var next *sudog
		for other := l.head; other != nil; other = other.next {
			if less(waiter.ticket, other.ticket) && (next == nil || less(other.ticket, next.ticket)) {
				next = other
			}
		}
		if next == nil {
			return
		}
		waiter.ticket, next.ticket = next.ticket, waiter.ticket
	}
}
