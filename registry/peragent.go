package registry

// PerAgent is one agent's own list. It is refilled in place just as [Shared]
// is; the only difference is that a new agent gets a copy.
type PerAgent struct{ Shared }

// NewPerAgent returns the first agent's registry, with tools loaded. The
// observer may be nil.
func NewPerAgent(observer Observer, tools ...*Tool) *PerAgent {
	return &PerAgent{Shared{table: newTable(tools), observer: orUnobserved(observer)}}
}

// ForAgent returns a new, unobserved registry with the tools that r has now.
func (r *PerAgent) ForAgent() Registry { return NewPerAgent(nil, r.Tools()...) }
