package scenarios

import (
	"slices"

	"github.com/racehunt/racehunt/pairing"
	"github.com/racehunt/racehunt/scenarios/agent"
)

// Every call gets a result. But the request builder sends only the calls that
// are runnable at that moment, and all of the results. A tool that is missing
// just then, or never existed, leaves a result with no call.
var orphanResult = Scenario{
	Name:    "orphan-result",
	Summary: "the request builder leaves out calls whose tool is not loaded",
	Variants: []Variant{
		passes("fixed", "the history is sent without consulting the registry", func(r *run) error {
			r.inventTool()
			return r.converseAmidReloads(r.sharedRegistry(), agent.Execute)
		}),
		fails("faulty", "the builder consults a registry that subagents reload", func(r *run) error {
			r.parent.Request = r.onlyRunnableCalls
			return r.converseAmidReloads(r.sharedRegistry(), agent.Execute)
		}, pairing.OrphanResult),
		fails("unknown-tool", "the same builder, no subagents, and a tool name that the model made up", func(r *run) error {
			r.inventTool()
			r.parent.Request = r.onlyRunnableCalls
			return r.converse()
		}, pairing.OrphanResult),
	},
}

// inventTool has the model also call a tool that nobody loaded.
func (r *run) inventTool() { r.model.Tools = append([]string{"browser"}, r.model.Tools...) }

func (r *run) onlyRunnableCalls() []agent.Message {
	request := slices.Clone(r.parent.History.Messages())
	for i, m := range request {
		if m.Role != pairing.Assistant {
			continue
		}
		calls := agent.Parse(nil, m.Text, agent.ToolFormat)
		runnable := slices.DeleteFunc(calls, func(call agent.Call) bool {
			return call.ID != "" && !r.parent.Lookup(&call).Runnable()
		})
		if len(runnable) < len(calls) {
			request[i] = agent.Reply(runnable)
		}
	}
	return request
}
