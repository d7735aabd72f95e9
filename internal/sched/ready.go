package sched

// readySet holds the goroutines that could run but do not. It finds the
// longest waiting or a random one in constant time, and the one with the
// highest priority in logarithmic time.
type readySet struct {
	all            []*Task
	oldest, newest *Task
	heap           []*Task
	ranked         bool // whether the heap is kept
}

func (r *readySet) len() int { return len(r.all) }

func (r *readySet) add(t *Task) {
	t.State = Ready
	t.slot = len(r.all)
	r.all = append(r.all, t)
	t.older, t.newer = r.newest, nil
	if r.newest != nil {
		r.newest.newer = t
	} else {
		r.oldest = t
	}
	r.newest = t
	if r.ranked {
		t.heapSlot = len(r.heap)
		r.heap = append(r.heap, t)
		r.fix(t.heapSlot)
	}
}

func (r *readySet) remove(t *Task) {
	last := len(r.all) - 1
	r.all[t.slot] = r.all[last]
	r.all[t.slot].slot = t.slot
	r.all = r.all[:last]
	if t.older != nil {
		t.older.newer = t.newer
	} else {
		r.oldest = t.newer
	}
	if t.newer != nil {
		t.newer.older = t.older
	} else {
		r.newest = t.older
	}
	t.older, t.newer = nil, nil
	if r.ranked {
		i := t.heapSlot
		r.swap(i, last)
		r.heap = r.heap[:last]
		if i < last {
			r.fix(i)
		}
	}
}

// any picks evenly among the set and running, which may be nil.
func (r *readySet) any(running *Task, rand *Rand) *Task {
	n := len(r.all)
	if running != nil {
		n++
	}
	if i := rand.Below(n); i < len(r.all) {
		return r.all[i]
	}
	return running
}

// top returns the highest priority among the set and running, which may be nil.
func (r *readySet) top(running *Task) *Task {
	if len(r.heap) == 0 || running != nil && running.priority >= r.heap[0].priority {
		return running
	}
	return r.heap[0]
}

// sampleSize bounds the work that a strategy does for one step.
const sampleSize = 64

// sample returns the whole set, or a random stretch of a large one.
func (r *readySet) sample(rand *Rand) []*Task {
	if len(r.all) <= sampleSize {
		return r.all
	}
	from := rand.Below(len(r.all) - sampleSize + 1)
	return r.all[from : from+sampleSize]
}

// rank sets t's priority, whether or not t is in the set.
func (r *readySet) rank(t *Task, priority uint64) {
	t.priority = priority
	if r.ranked && t.State == Ready {
		r.fix(t.heapSlot)
	}
}

func (r *readySet) fix(i int) {
	h := r.heap
	for i > 0 && h[i].priority > h[(i-1)/2].priority {
		r.swap(i, (i-1)/2)
		i = (i - 1) / 2
	}
	for child := 2*i + 1; child < len(h); child = 2*i + 1 {
		if child+1 < len(h) && h[child+1].priority > h[child].priority {
			child++
		}
		if h[child].priority <= h[i].priority {
			return
		}
		r.swap(i, child)
		i = child
	}
}

func (r *readySet) swap(i, j int) {
	h := r.heap
	h[i], h[j] = h[j], h[i]
	h[i].heapSlot, h[j].heapSlot = i, j
}
