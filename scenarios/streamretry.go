package scenarios

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/racehunt/racehunt/harness"
	"github.com/racehunt/racehunt/pairing"
	"github.com/racehunt/racehunt/scenarios/agent"
)

// Each call is dispatched as it streams in, and the reply is stored when the
// stream ends. If the stream dies first, the request is retried, and the result
// of a dispatched call has no call to answer. Storing the partial reply is half
// the fix: the retry can still overtake the running tool.
var streamRetry = Scenario{
	Name:    "stream-retry",
	Summary: "the reply's stream dies after a call has been dispatched",
	Variants: []Variant{
		passes("fixed", "the partial reply is stored, open calls get errors, late results are dropped", func(r *run) error {
			return r.converseOverStream(func(partial agent.Message, tools *dispatcher) {
				r.parent.History.Append(partial)
				tools.failOpenCalls()
			})
		}),
		fails("faulty", "the partial reply is thrown away", func(r *run) error {
			return r.converseOverStream(func(agent.Message, *dispatcher) {})
		}, pairing.OrphanResult),
		fails("stored-partial", "the partial reply is stored, but its tools are left running", func(r *run) error {
			return r.converseOverStream(func(partial agent.Message, _ *dispatcher) {
				r.parent.History.Append(partial)
			})
		}, pairing.MissingResult),
	},
}

func (r *run) converseOverStream(beforeRetry func(partial agent.Message, tools *dispatcher)) error {
	var dropped atomic.Bool
	r.startRepeating("network", 16, func(string) {
		dropped.Store(true)
		harness.Event("dropped the connection")
	})
	var tools dispatcher
	defer tools.running.Wait()

	a := r.parent
	a.History.Append(agent.Prompt("Carry on."))
	for {
		if results := tools.collect(); len(results) > 0 {
			a.History.Append(agent.Results(results...))
		}
		reply, err := a.API.Send(a.History.Messages())
		if err != nil || r.model.Finished() {
			return err
		}
		calls := agent.Parse(nil, reply.Text, agent.ToolFormat)
		received, died := 0, false
		for ; received < len(calls) && !died; received++ {
			tools.dispatch(r, calls[received])
			died = dropped.Swap(false)
		}
		if died {
			harness.Event("lost the stream")
			r.model.Retract(calls[received:])
			beforeRetry(agent.Reply(calls[:received]), &tools)
		} else {
			a.History.Append(reply)
			tools.running.Wait()
		}
		r.cue()
	}
}

// dispatcher runs calls in the background and holds their results for the next request.
type dispatcher struct {
	running sync.WaitGroup

	mu      sync.Mutex
	open    []agent.Call // structured calls that have no result yet
	results []agent.Result
}

func (d *dispatcher) dispatch(r *run, call agent.Call) {
	call.Tool = r.parent.Lookup(&call)
	if call.ID != "" {
		d.mu.Lock()
		d.open = append(d.open, call)
		d.mu.Unlock()
	}
	d.running.Go(func() {
		nameAfter(&call)
		result := call.Run(r.ctx)
		d.mu.Lock()
		defer d.mu.Unlock()
		if i := slices.Index(d.open, call); i >= 0 {
			d.open, d.results = slices.Delete(d.open, i, i+1), append(d.results, result)
			harness.Event("delivered its result")
		}
	})
}

func (d *dispatcher) failOpenCalls() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, call := range d.open {
		d.results = append(d.results, call.Failed("The stream ended before this call finished."))
	}
	d.open = nil
}

func (d *dispatcher) collect() []agent.Result {
	d.mu.Lock()
	defer d.mu.Unlock()
	results := d.results
	d.results = nil
	harness.Event("collected the results for a request")
	return results
}
