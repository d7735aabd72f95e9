package host

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// maxGrowth is how much a worker may grow where memory is plentiful. It is well
// above what garbage adds, so that only a test that leaks pays for new processes.
// A worker that is larger than this to begin with may double.
const maxGrowth = 256 << 20

// A budget is the memory that a set of workers may hold together.
type budget struct {
	bytes    func() uint64
	resident func(pid int) uint64

	mu     sync.Mutex
	meters map[*Meter]bool
}

// A quarter is left for racehunt itself, the compiler, and growth between two looks.
var workers = &budget{bytes: sync.OnceValue(func() uint64 { return memoryLimit() / 4 * 3 }), resident: resident, meters: map[*Meter]bool{}}

// memoryLimit returns the machine's memory, or the limit of racehunt's cgroup if that is lower.
func memoryLimit() uint64 {
	machine, err := memlimit.FromSystem()
	if err != nil {
		machine = math.MaxUint64 // a limit of 0 would kill every worker
	}
	if container, err := memlimit.FromCgroup(); err == nil && container > 0 {
		return min(machine, container)
	}
	return machine
}

// A Meter follows the memory of one worker, until it is closed.
type Meter struct {
	budget  *budget
	pid     int
	settled uint64 // the size at the first call of Bloated
}

// NewMeter counts a process among the workers.
func NewMeter(pid int) *Meter { return workers.add(pid) }

func (b *budget) add(pid int) *Meter {
	b.mu.Lock()
	defer b.mu.Unlock()
	m := &Meter{budget: b, pid: pid}
	b.meters[m] = true
	return m
}

// Close is for a worker that has ended.
func (m *Meter) Close() {
	m.budget.mu.Lock()
	defer m.budget.mu.Unlock()
	delete(m.budget.meters, m)
}

// Resident returns the bytes that the worker holds.
func (m *Meter) Resident() uint64 { return m.budget.resident(m.pid) }

// share returns the workers that are running, and an equal part of the budget.
func (b *budget) share() (all []*Meter, each uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Keys(b.meters)), b.bytes() / uint64(max(len(b.meters), 1))
}

// Bloated reports whether the worker has grown so much, since this was first
// asked, that a new one should take its place.
func (m *Meter) Bloated() bool {
	size := m.Resident()
	if m.settled == 0 {
		m.settled = size
	}
	_, each := m.budget.share()
	return size > m.settled+min(max(maxGrowth, m.settled), each/4) // the rest is for its settled size, and one more batch
}

// Excess says why the worker must be killed before the kernel kills racehunt
// with it, or returns "". A worker may exceed its share while others leave room.
func (m *Meter) Excess() string {
	size := m.Resident()
	all, each := m.budget.share()
	if size <= each {
		return ""
	}
	var total uint64
	for _, other := range all {
		total += other.Resident()
	}
	if total <= m.budget.bytes() {
		return ""
	}
	why := fmt.Sprintf("took %d MiB of the %d MiB of memory that workers may use here", size>>20, m.budget.bytes()>>20)
	if size <= m.budget.bytes() {
		why += " together (lower -workers)"
	}
	return why
}
