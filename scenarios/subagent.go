package scenarios

import (
	"context"
	"fmt"

	"github.com/racehunt/racehunt/harness"
	"github.com/racehunt/racehunt/pairing"
	"github.com/racehunt/racehunt/registry"
	"github.com/racehunt/racehunt/scenarios/agent"
)

// The parent calls a tool just as a subagent is reloading the registry. The call
// looks non-runnable, so it is dropped without a result, and the next request
// is rejected. The drop and its fix are gptme's; the shared registry is a model.
var subagent = Scenario{
	Name:    "subagent",
	Summary: "subagents reinitialise the tool registry while the parent executes calls",
	Variants: []Variant{
		passes("fixed", "shared registry; a non-runnable call gets an error result", func(r *run) error {
			return r.converseAmidReloads(r.sharedRegistry(), agent.Execute)
		}),
		fails("faulty", "shared registry; a non-runnable call is silently dropped", func(r *run) error {
			return r.converseAmidReloads(r.sharedRegistry(), dropNonRunnable)
		}, pairing.MissingResult),
		passes("isolated", "a registry per agent, so no call is ever dropped", func(r *run) error {
			return r.neverMisses(registry.NewPerAgent(&r.log, r.tools...))
		}),
		passes("swap", "shared registry, replaced in one step, so no call is ever dropped", func(r *run) error {
			return r.neverMisses(registry.NewSwapped(&r.log, r.tools...))
		}),
	},
}

// dropNonRunnable is the executor before the fix.
func dropNonRunnable(ctx context.Context, a *agent.Agent, calls []agent.Call) {
	a.Resolve(calls)
	for i := range calls {
		if call := &calls[i]; call.Tool.Runnable() {
			a.Answer(call.Run(ctx))
		} else if call.ID != "" {
			harness.Event("dropped %s without a result", call.ID)
		}
	}
}

func (r *run) sharedRegistry() registry.Registry { return registry.NewShared(&r.log, r.tools...) }

// converseAmidReloads runs the parent while each subagent sets itself up.
func (r *run) converseAmidReloads(tools registry.Registry, execute agent.Executor) error {
	r.parent.Registry, r.parent.Execute = tools, execute
	r.startSubagents(func(name string) {
		tools.ForAgent().Reinit(name, r.tools...)
	})
	return r.converse()
}

const toolAvailable pairing.Rule = "tool-available"

// neverMisses keeps the faulty executor, so that only the registry stands
// between the parent and a lost result.
func (r *run) neverMisses(tools registry.Registry) error {
	if err := r.converseAmidReloads(tools, dropNonRunnable); err != nil {
		return err
	}
	if w, missed := r.log.First(); missed {
		return &breach{toolAvailable, fmt.Sprintf("the parent missed `%s`, removed by %s at %s", w.Tool, w.RemovedBy, w.RemovedAt)}
	}
	return nil
}
