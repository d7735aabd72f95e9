package sched

// readySet holds the goroutines that could run but do not. It finds the
// longest waiting or a random one in constant time, and the one with the
// highest priority in logarithmic time.
type readySet struct {
	all            []*Task
	oldest, newest *Task
	heap           []rankedTask
	ranked         bool // whether the heap is kept
}

// A rankedTask keeps the priority in the heap, so that sifting stays in the processor's cache.
type rankedTask struct {
	priority uint64
	task     *Task
}

func (r *readySet) len() int { return len(r.all) }

func (r *readySet) add(t *Task) {
	r.link(t)
	if r.ranked {
		r.heap = append(r.heap, rankedTask{})
		r.sift(len(r.heap)-1, rankedTask{t.priority, t})
	}
}

func (r *readySet) remove(t *Task) {
	r.unlink(t)
	if r.ranked {
		last := r.heap[len(r.heap)-1]
		if r.heap = r.heap[:len(r.heap)-1]; last.task != t {
			r.sift(t.heapSlot, last)
		}
	}
}

// exchange is remove and add, at half the cost.
func (r *readySet) exchange(out, in *Task) {
	r.unlink(out)
	r.link(in)
	if r.ranked {
		r.sift(out.heapSlot, rankedTask{in.priority, in})
	}
}

func (r *readySet) link(t *Task) {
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
}

func (r *readySet) unlink(t *Task) {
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
	return r.heap[0].task
}

// A strategy looks at each goroutine of a small set for a step, but only at a sample of a crowd.
const (
	crowd      = 64
	sampleSize = 8
)

// sample returns the whole set, or a random stretch of a large one.
func (r *readySet) sample(rand *Rand) []*Task {
	if len(r.all) <= crowd {
		return r.all
	}
	from := rand.Below(len(r.all) - sampleSize + 1)
	return r.all[from : from+sampleSize]
}

// rank sets t's priority, whether or not t is in the set.
func (r *readySet) rank(t *Task, priority uint64) {
	t.priority = priority
	if r.ranked && t.State == Ready {
		r.sift(t.heapSlot, rankedTask{priority, t})
	}
}

// sift puts entry into the heap, starting from the vacant slot i.
func (r *readySet) sift(i int, entry rankedTask) {
	h := r.heap
	for ; i > 0 && entry.priority > h[(i-1)/2].priority; i = (i - 1) / 2 {
		r.put(i, h[(i-1)/2])
	}
	for child := 2*i + 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) {
			child += oneIf(h[child+1].priority > h[child].priority)
		}
		if h[child].priority <= entry.priority {
			break
		}
		r.put(i, h[child])
	}
	r.put(i, entry)
}

func (r *readySet) put(i int, entry rankedTask) { r.heap[i], entry.task.heapSlot = entry, i }

// oneIf compiles to no branch, where one would be mispredicted half of the time.
func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}
