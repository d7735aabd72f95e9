package registry

import "sync"

// Shared is one list for all agents. Every single operation holds the lock, so
// the race detector has nothing to report; but Reinit is several operations,
// and between them other agents find tools missing.
type Shared struct {
	mu       sync.Mutex
	table    table
	observer Observer
}

// NewShared returns a registry with tools loaded. The observer may be nil.
func NewShared(observer Observer, tools ...*Tool) *Shared {
	return &Shared{table: newTable(tools), observer: orUnobserved(observer)}
}

// Reinit empties the list, then loads the tools one at a time.
func (r *Shared) Reinit(by string, tools ...*Tool) {
	r.clear(by, callSite())
	for i, tool := range tools {
		r.refill(tool, i == len(tools)-1)
	}
}

func (r *Shared) clear(by string, at Site) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.table.removeAll(by, at)
	r.observer.Changed(Cleared)
}

func (r *Shared) refill(tool *Tool, last bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.table.load(tool, r.observer)
	if last {
		r.observer.Changed(Refilled)
	}
}

// Add implements [Registry].
func (r *Shared) Add(tool *Tool) { r.refill(tool, false) }

// Lookup implements [Registry].
func (r *Shared) Lookup(name string) (*Tool, error) {
	r.mu.Lock()
	tool, err := r.table.lookup(name)
	r.table.ops++
	r.mu.Unlock()
	return tool, err
}

// Tools implements [Registry].
func (r *Shared) Tools() []*Tool {
	r.mu.Lock()
	defer r.mu.Unlock()
	tools := r.table.tools()
	r.table.ops++
	return tools
}

// ForAgent returns r itself.
func (r *Shared) ForAgent() Registry { return r }
