package scenarios

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/racehunt/racehunt/harness"
	"github.com/racehunt/racehunt/pairing"
	"github.com/racehunt/racehunt/scenarios/agent"
)

// A client times out and invokes the agent again while the first invocation is
// still running. Both write to one history, and calls and results fall out of
// step.
var twoWriters = Scenario{
	Name:    "two-writers",
	Summary: "a client's retry invokes an agent that is still running",
	Variants: []Variant{
		passes("fixed", "a second invocation is turned away before it changes anything", func(r *run) error {
			var busy atomic.Bool
			return r.converseWithRetries(func(a *agent.Agent) error {
				if !busy.CompareAndSwap(false, true) {
					harness.Event("was turned away")
					return nil
				}
				defer busy.Store(false)
				return a.Turn(r.ctx, "Carry on.")
			})
		}),
		fails("faulty", "both invocations run", func(r *run) error {
			return r.converseWithRetries(func(a *agent.Agent) error {
				return a.Turn(r.ctx, "Carry on.")
			})
		}, pairing.MissingResult, pairing.ResultNotFirst, pairing.OrphanResult),
	},
}

func (r *run) converseWithRetries(invoke func(*agent.Agent) error) error {
	r.model.StepsPerTurn = 4
	first := r.parent
	first.History.Share()
	first.API = &lockedAPI{api: first.API}
	retry := &agent.Agent{API: first.API, Registry: first.Registry, History: first.History, Execute: first.Execute}

	for !r.model.Finished() {
		r.others.Go(func() error {
			harness.Name("retry")
			return invoke(retry)
		})
		if err := cmp.Or(invoke(first), r.others.Wait()); err != nil {
			return err
		}
	}
	return nil
}

// lockedAPI serves concurrent requests, as a real API does.
type lockedAPI struct {
	mu  sync.Mutex
	api agent.API
}

func (l *lockedAPI) Send(request []agent.Message) (agent.Message, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.api.Send(request)
}
