package scenarios

import (
	"sync"

	"github.com/racehunt/racehunt/harness"
	"github.com/racehunt/racehunt/pairing"
	"github.com/racehunt/racehunt/scenarios/agent"
)

// A background summariser replaces all but the latest messages while the parent
// is using the history. Mid-step, its cut falls between a call and its result,
// or its save erases what the parent has just logged.
var compaction = Scenario{
	Name:    "compaction",
	Summary: "a background summariser truncates the history while it is in use",
	Variants: []Variant{
		passes("fixed", "compaction takes the loop's lock, so it cuts between exchanges", func(r *run) error {
			return r.converseAmidCompaction(func(busy *sync.Mutex) {
				busy.Lock()
				defer busy.Unlock()
				compact(r.parent.History)
			})
		}),
		fails("faulty", "compaction runs at any moment", func(r *run) error {
			return r.converseAmidCompaction(func(*sync.Mutex) { compact(r.parent.History) })
		}, pairing.OrphanResult, pairing.MissingResult),
	},
}

// compact keeps two messages. Between steps, those are one whole exchange.
func compact(history *agent.History) {
	const keep = 2
	messages := history.Messages()
	if len(messages) <= keep {
		return
	}
	harness.Event("read the history")
	history.Replace(append([]agent.Message{agent.Prompt("Summary of the work so far.")}, messages[len(messages)-keep:]...))
	harness.Event("saved the compacted history")
}

func (r *run) converseAmidCompaction(summarise func(busy *sync.Mutex)) error {
	var busy sync.Mutex
	r.parent.History.Append(agent.Prompt("Carry on."))
	r.parent.History.Share()
	r.startRepeating("summariser", 16, func(string) { summarise(&busy) })
	for {
		busy.Lock()
		more, err := r.parent.Step(r.ctx)
		busy.Unlock()
		if err != nil || !more {
			return err
		}
	}
}
