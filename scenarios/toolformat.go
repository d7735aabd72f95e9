package scenarios

import (
	"sync/atomic"

	"github.com/racehunt/racehunt/harness"
	"github.com/racehunt/racehunt/pairing"
	"github.com/racehunt/racehunt/scenarios/agent"
)

// The parser reads tool_format from a global that every agent sets on entry. A
// subagent sets it to markdown, and the parent stops seeing its own structured
// calls. The request builder still sends them. No tool ever goes missing, and
// no executor can help, because the calls never reach it.
var toolFormat = Scenario{
	Name:    "tool-format",
	Summary: "a subagent overwrites the global tool format that the parent's parser reads",
	Variants: []Variant{
		passes("fixed", "each agent keeps its own format", func(r *run) error {
			return r.converseWithFormat(formatPerAgent, agent.Execute)
		}),
		fails("faulty", "one global format; a non-runnable call is dropped", func(r *run) error {
			return r.converseWithFormat(globalFormat(), dropNonRunnable)
		}, pairing.MissingResult),
		fails("upstream-fix", "one global format; a non-runnable call gets an error result, to no avail", func(r *run) error {
			return r.converseWithFormat(globalFormat(), agent.Execute)
		}, pairing.MissingResult),
	},
}

// formatStore returns where an agent that is starting keeps its format.
type formatStore func() *atomic.Int32

func formatPerAgent() *atomic.Int32 { return new(atomic.Int32) }

func globalFormat() formatStore {
	global := new(atomic.Int32)
	return func() *atomic.Int32 { return global }
}

func (r *run) converseWithFormat(store formatStore, execute agent.Executor) error {
	format := store()
	format.Store(int32(agent.ToolFormat))
	r.parent.Format = func() agent.Format { return agent.Format(format.Load()) }
	r.parent.Execute = execute

	tools := r.parent.Registry
	r.startSubagents(func(name string) {
		tools.ForAgent().Reinit(name, r.tools...)
		store().Store(int32(agent.MarkdownFormat))
		harness.Event("set the tool format to markdown")
	})
	return r.converse()
}
