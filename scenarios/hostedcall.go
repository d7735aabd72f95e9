package scenarios

import (
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/racehunt/racehunt/harness"
	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/pairing"
	"github.com/racehunt/racehunt/scenarios/agent"
	"github.com/racehunt/racehunt/scenarios/hosted"
	"github.com/racehunt/racehunt/scenarios/internal/model"
)

// A reply holds local calls and a web search, which the provider finishes only
// in its next reply. Sent back as tool_use, the pending search has no result.
// This is no race: the point is that the fix must hold whenever results arrive,
// and whenever the history is saved and reloaded.
//
// Both fixes follow the description and review of upstream's change, not its diff.
// The live API is reported to refuse reused ids, so id-set tests only the matching.
var hostedCall = Scenario{
	Name:    "hosted-call",
	Summary: "a call that the provider runs is still pending when local results are sent",
	Variants: []Variant{
		passes("fixed", "a hosted call that no later result settles goes out as server_tool_use", func(r *run) error {
			return r.converseWithSearches(hosted.Pending)
		}),
		fails("faulty", "every call goes out as tool_use", func(r *run) error {
			return r.converseWithSearches(hosted.NonePending)
		}, pairing.ServerToolMismatch),
		fails("id-set", "a hosted call counts as settled if any result has its id", func(r *run) error {
			return r.converseWithSearches(hosted.PendingByIDSet)
		}, pairing.ServerToolMismatch),
	},
}

// converseWithSearches starts a new session for each turn, because every
// request and every save covers a session's whole history.
func (r *run) converseWithSearches(rule hosted.PendingRule) error {
	r.model.StepsPerTurn = 2
	for !r.model.Finished() {
		var session hosted.Store
		session.Append(hosted.Message{Role: hosted.User, Contents: []hosted.Content{{Kind: hosted.Text, Text: "Look into it."}}})
		provider := searchProvider{model: r.model}
		for more := true; more; {
			content, err := provider.send(hosted.Serialise(session.History(), rule))
			if err != nil {
				return err
			}
			reply, err := hosted.ParseReply(content)
			if err != nil {
				return err
			}
			session.Append(reply)
			if more, err = r.runLocalCalls(&session, reply); err != nil {
				return err
			}
		}
	}
	return nil
}

// runLocalCalls stores each result as it arrives, while the session is saved
// and reloaded. It reports whether there were any local calls.
func (r *run) runLocalCalls(session *hosted.Store, reply hosted.Message) (ran bool, err error) {
	var batch errgroup.Group
	for _, c := range reply.Contents {
		if c.Kind != hosted.Call || c.Hosted {
			continue
		}
		ran = true
		call := agent.Call{ID: c.CallID, Name: c.Name, Input: c.Text}
		call.Tool = r.parent.Lookup(&call)
		batch.Go(func() error {
			nameAfter(&call)
			result := call.Run(r.ctx)
			session.Append(hosted.Message{Role: hosted.Tool, Contents: []hosted.Content{
				{Kind: hosted.Result, CallID: call.ID, Text: result.Output, IsError: result.IsError},
			}})
			harness.Event("stored its result")
			return nil
		})
	}
	oneIn := 8 // saving is dear, but exhaustive search would try all eight
	if r.Minimal {
		oneIn = 2
	}
	if ran && harness.Choose(oneIn) == oneIn-1 {
		batch.Go(func() error {
			harness.Name("autosave")
			saved, err := hosted.Save(session.History())
			if err != nil {
				return err
			}
			harness.Event("saved the session")
			err = session.Reload(saved)
			harness.Event("reloaded the session")
			return err
		})
	}
	return ran, batch.Wait()
}

// searchProvider adds a web search to each reply of the scripted model, and its
// result to the next. Search ids may repeat.
type searchProvider struct {
	model    *model.Model
	searches int
	pending  string
}

func (p *searchProvider) send(request []hosted.WireMessage) (content []byte, err error) {
	if err := hosted.Check(request); err != nil {
		return nil, model.Reject(err, request)
	}
	content = append(content, '[')
	if p.pending != "" {
		content = append(content, `{"type":"web_search_tool_result","tool_use_id":"`+p.pending+`","content":[]},`...)
	}
	calls := agent.Parse(nil, p.model.Reply().Text, agent.ToolFormat)
	if len(calls) == 0 {
		return append(content, `{"type":"text","text":"Done."}]`...), nil
	}
	for _, c := range calls {
		if c.ID != "" {
			content = append(content, `{"type":"tool_use","id":"`+c.ID+`","name":"`+c.Name+`","input":`+c.Input+`},`...)
		}
	}
	p.searches++
	p.pending = "srvtoolu_" + strconv.Itoa(1+harness.Choose(p.searches))
	if probe.Current.Tracing() {
		harness.Event("got a reply with the search %s pending", p.pending)
	}
	return append(content, `{"type":"server_tool_use","id":"`+p.pending+`","name":"web_search","input":{"query":"pairing"}}]`...), nil
}
