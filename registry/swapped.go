package registry

import (
	"slices"
	"sync"
	"sync/atomic"
)

// Swapped is one list for all agents. A change builds the next list aside and
// publishes it in one step, so a tool in both lists is never missing. Lookups
// take no lock.
type Swapped struct {
	published atomic.Pointer[table]

	mu       sync.Mutex // orders writers
	latest   *table
	observer Observer
}

// NewSwapped returns a registry with tools loaded. The observer may be nil.
func NewSwapped(observer Observer, tools ...*Tool) *Swapped {
	first := newTable(tools)
	r := &Swapped{latest: &first, observer: orUnobserved(observer)}
	r.published.Store(r.latest)
	return r
}

// Reinit replaces the list. It opens a window only for a tool that it leaves out.
func (r *Swapped) Reinit(by string, tools ...*Tool) {
	at := callSite()
	r.mu.Lock()
	defer r.mu.Unlock()
	next := r.draft()
	for i := range next.slots {
		s := &next.slots[i]
		if j := slices.IndexFunc(tools, func(t *Tool) bool { return t.Name == s.name }); j < 0 {
			next.remove(s, by, at)
		} else if s.tool != nil {
			s.tool = tools[j]
		}
	}
	for _, tool := range tools {
		next.add(tool, r.observer)
	}
	r.published.Store(next)
	r.observer.Changed(Replaced)
}

// Add implements [Registry].
func (r *Swapped) Add(tool *Tool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	next := r.draft()
	next.add(tool, r.observer)
	r.published.Store(next)
}

// draft starts the next list as a copy that no reader can see yet.
func (r *Swapped) draft() *table {
	r.latest = &table{slots: slices.Clone(r.latest.slots), ops: r.latest.ops + 1, windows: r.latest.windows}
	return r.latest
}

// Lookup implements [Registry].
func (r *Swapped) Lookup(name string) (*Tool, error) { return r.published.Load().lookup(name) }

// Tools implements [Registry].
func (r *Swapped) Tools() []*Tool { return r.published.Load().tools() }

// ForAgent returns r itself.
func (r *Swapped) ForAgent() Registry { return r }
