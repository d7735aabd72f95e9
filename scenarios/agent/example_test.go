package agent_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"testing"

	"github.com/racehunt/racehunt/agenttest"
	"github.com/racehunt/racehunt/registry"
	"github.com/racehunt/racehunt/scenarios/agent"
	"github.com/racehunt/racehunt/scenarios/internal/model"
)

// The loop of the scenarios, tested as anyone's agent would be, with the subagent of the main job beside it.
func TestAgent(t *testing.T) {
	agenttest.Run(t, func(_ *testing.T, e *agenttest.Env) agenttest.Agent {
		work := &registry.Tool{Name: "work", Run: func(ctx context.Context, input string) (string, error) {
			var in agenttest.Input
			if err := json.Unmarshal([]byte(input), &in); err != nil {
				return "", err
			}
			return e.Work(ctx, in.Key)
		}}
		api := &messagesAPI{client: e.Client}
		a := &agent.Agent{API: api, Registry: registry.NewShared(nil, work), History: agent.NewHistory(0), Execute: agent.Execute}
		return agenttest.Agent{
			Send: func(ctx context.Context, prompt string) error {
				api.ctx = ctx
				return a.Turn(ctx, prompt)
			},
			Meanwhile: func(context.Context) { a.Registry.Reinit("a subagent", work) },
		}
	})
}

// messagesAPI is an agent.API over HTTP.
type messagesAPI struct {
	client *http.Client
	ctx    context.Context // of the turn
}

func (m *messagesAPI) Send(request []agent.Message) (agent.Message, error) {
	body, err := json.Marshal(map[string]any{"model": "m", "messages": model.Encode(request), "tools": []any{map[string]any{"name": "work"}}})
	if err != nil {
		return agent.Message{}, err
	}
	req, err := http.NewRequestWithContext(m.ctx, http.MethodPost, "http://127.0.0.1/v1/messages", bytes.NewReader(body))
	if err != nil {
		return agent.Message{}, err
	}
	resp, err := m.client.Do(req)
	if err != nil {
		return agent.Message{}, err
	}
	defer resp.Body.Close()
	var reply struct {
		StopReason string `json:"stop_reason"`
		Content    []struct {
			Type, ID, Name string
			Input          json.RawMessage
		}
	}
	if err := json.NewDecoder(resp.Body).Decode(&reply); err != nil {
		return agent.Message{}, err
	}
	if reply.StopReason != "end_turn" && reply.StopReason != "tool_use" {
		return agent.Message{}, errors.New("no whole reply: " + resp.Status + " " + reply.StopReason)
	}
	var calls []agent.Call
	for _, block := range reply.Content {
		if block.Type == "tool_use" {
			calls = append(calls, agent.Call{ID: block.ID, Name: block.Name, Input: string(block.Input)})
		}
	}
	return agent.Reply(calls), nil
}
