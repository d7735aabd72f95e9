package scenarios

import (
	"fmt"
	"slices"

	"github.com/racehunt/racehunt/harness"
	"github.com/racehunt/racehunt/pairing"
	"github.com/racehunt/racehunt/registry"
)

const toolSetUnchanged pairing.Rule = "tool-set-unchanged"

// A subagent inherits a pointer to its parent's tool list and appends its own
// tools to it. Pairing holds, but the parent gains a tool it never loaded.
var sharedList = Scenario{
	Name:    "shared-list",
	Summary: "a subagent appends its tools to the list it inherited from the parent",
	Variants: []Variant{
		passes("fixed", "a subagent starts by taking a list of its own", func(r *run) error {
			return r.converseAmidAppends(registry.Registry.ForAgent)
		}),
		fails("faulty", "a subagent keeps the inherited list", func(r *run) error {
			return r.converseAmidAppends(func(inherited registry.Registry) registry.Registry { return inherited })
		}, toolSetUnchanged),
	},
}

var completeTool = newTool("complete", "Task complete.")

func (r *run) converseAmidAppends(onEntry func(inherited registry.Registry) registry.Registry) error {
	inherited := r.parent.Registry
	r.startSubagents(func(string) {
		onEntry(inherited).Add(completeTool)
		harness.Event("added `complete` to its tools")
	})
	r.parent.AfterStep = func() error {
		r.cue()
		tools := inherited.Tools()
		harness.Event("listed its tools")
		if !slices.Equal(tools, r.tools) {
			return &breach{toolSetUnchanged, fmt.Sprintf("the parent loaded %v, but now has %v", toolNames(r.tools), toolNames(tools))}
		}
		return nil
	}
	return r.converse()
}

func toolNames(tools []*registry.Tool) []string {
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = tool.Name
	}
	return names
}
