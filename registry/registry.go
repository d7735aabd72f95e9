// Package registry holds the tools that an agent may call, in three forms:
//
//   - [Shared] is one list for all agents, emptied and refilled in place.
//   - [Swapped] is one list for all agents, replaced in a single step.
//   - [PerAgent] gives each agent a list of its own.
//
// All three are safe for concurrent use. Only in Shared can a tool go missing
// while another agent reloads it. When a lookup fails, the [Miss] says who
// removed the tool and from which line.
package registry

import "context"

// Tool is something a model can call. Do not change it once it is loaded.
type Tool struct {
	Name string
	// Run executes one call. It is nil for a tool that only adds instructions.
	Run func(ctx context.Context, input string) (output string, err error)
}

// Runnable reports whether t exists and can be executed. Test the tool that
// Lookup returned and then run that same tool: a second lookup may differ.
func (t *Tool) Runnable() bool { return t != nil && t.Run != nil }

// Registry is a set of tools with distinct names. Where a name is given twice,
// the first tool stays.
type Registry interface {
	// Lookup returns the named tool, or a *[Miss].
	Lookup(name string) (*Tool, error)
	// Tools returns the loaded tools, in the order their names were first seen.
	Tools() []*Tool
	// Add loads a tool, unless one of that name is loaded.
	Add(tool *Tool)
	// Reinit unloads everything and loads tools. Misses will blame the agent
	// named by, and the line that called Reinit.
	Reinit(by string, tools ...*Tool)
	// ForAgent returns the registry that a new agent should use.
	ForAgent() Registry
}

// Change is a step of Reinit.
type Change int

// Shared and PerAgent report Cleared and then Refilled; Swapped reports Replaced.
const (
	Cleared Change = iota
	Refilled
	Replaced
)

// Observer watches one registry. Its methods run on the goroutine that made the
// change, under the registry's lock: they need no lock of their own, and must
// not call the registry.
type Observer interface {
	// Changed reports a step of Reinit.
	Changed(Change)
	// Returned reports that a removed tool is back. The length is the number of
	// operations on the registry after the removal, the return included. Swapped
	// leaves lookups out of it, because they write nothing.
	Returned(w Window, length int)
}

type unobserved struct{}

func (unobserved) Changed(Change)       {}
func (unobserved) Returned(Window, int) {}

func orUnobserved(o Observer) Observer {
	if o == nil {
		return unobserved{}
	}
	return o
}
