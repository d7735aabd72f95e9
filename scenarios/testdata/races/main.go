// Races runs the two sides of the case that its argument names: at once, or with
// a second argument, one after the other.
package main

import (
	"os"
	"sync"

	"github.com/racehunt/racehunt/registry"
	"github.com/racehunt/racehunt/scenarios/agent"
	"github.com/racehunt/racehunt/scenarios/internal/model"
	"github.com/racehunt/racehunt/scenarios/internal/transient"
)

func main() {
	m := &model.Model{Script: model.Script{Calls: 4, Batch: 1, Tools: []string{"read"}, Plain: true}}
	calls := []agent.Call{{ID: "a", Name: "read", Input: "{}"}}
	results := []agent.Result{{CallID: "a"}}
	request := []agent.Message{agent.Prompt("Hello."), agent.Reply(calls), agent.Results(results...)}
	var log transient.Log
	window := registry.Window{ID: 1}

	reply, retract := func() { m.Reply() }, func() { m.Retract(calls) }
	send := func() { _, _ = m.Send(request) }
	returned, missed := func() { log.Returned(window, 1) }, func() { log.Missed(window, 1) }
	sides := map[string][2]func(){
		"message":  {send, func() { request[1].Text += "\n" }},
		"result":   {send, func() { results[0].CallID = "a" }},
		"tools":    {reply, func() { m.Tools = []string{"shell"} }},
		"call":     {retract, func() { calls[0].ID = "b" }},
		"model":    {reply, retract},
		"progress": {reply, func() { m.Finished() }},
		"window":   {returned, returned},
		"miss":     {missed, missed},
		"report":   {returned, func() { log.Report(1) }},
	}[os.Args[1]]

	var both sync.WaitGroup
	both.Go(sides[0])
	if len(os.Args) > 2 {
		both.Wait()
	}
	sides[1]()
	both.Wait()
}
