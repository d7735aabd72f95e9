package sched

// timerHeap keeps the earliest timer first.
type timerHeap []*Timer

func (h *timerHeap) add(t *Timer) {
	*h = append(*h, t)
	t.slot = len(*h)
	h.fix(len(*h) - 1)
}

func (h *timerHeap) remove(t *Timer) {
	i, last := t.slot-1, len(*h)-1
	h.swap(i, last)
	(*h)[last] = nil
	*h = (*h)[:last]
	t.slot = 0
	if i < last {
		h.fix(i)
	}
}

func (h timerHeap) before(i, j int) bool {
	if h[i].When != h[j].When {
		return h[i].When < h[j].When
	}
	return h[i].tie < h[j].tie
}

func (h timerHeap) swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].slot, h[j].slot = i+1, j+1
}

func (h timerHeap) fix(i int) {
	for ; i > 0 && h.before(i, (i-1)/2); i = (i - 1) / 2 {
		h.swap(i, (i-1)/2)
	}
	for {
		first := i
		for child := 2*i + 1; child <= 2*i+2 && child < len(h); child++ {
			if h.before(child, first) {
				first = child
			}
		}
		if first == i {
			return
		}
		h.swap(i, first)
		i = first
	}
}
