package eino_test

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/cloudwego/eino-ext/components/model/gemini"
	"github.com/cloudwego/eino-ext/components/model/openai"
	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/adk/middlewares/patchtoolcalls"
	"github.com/cloudwego/eino/components/model"
	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/components/tool/utils"
	"github.com/cloudwego/eino/compose"
	"github.com/cloudwego/eino/flow/agent/react"
	"github.com/cloudwego/eino/schema"
	"google.golang.org/genai"

	"github.com/racehunt/racehunt/agenttest"
)

func chatModel(t *testing.T, e *agenttest.Env) model.ToolCallingChatModel {
	m, _ := openai.NewChatModel(t.Context(), &openai.ChatModelConfig{APIKey: "none", Model: "m", HTTPClient: e.Client})
	return m
}

func tools(e *agenttest.Env) compose.ToolsNodeConfig {
	work, _ := utils.InferTool("work", "Works.", func(ctx context.Context, in agenttest.Input) (string, error) {
		return e.Work(ctx, in.Key)
	})
	return compose.ToolsNodeConfig{Tools: []tool.BaseTool{work}}
}

// newAgent has eino's own remedy for calls that are left open.
func newAgent(t *testing.T, e *agenttest.Env, m model.ToolCallingChatModel) adk.Agent {
	patch, _ := patchtoolcalls.New(t.Context(), nil)
	agent, err := adk.NewChatModelAgent(t.Context(), &adk.ChatModelAgentConfig{
		Name: "a", Description: "d", Model: m, Handlers: []adk.ChatModelAgentMiddleware{patch},
		ToolsConfig:      adk.ToolsConfig{ToolsNodeConfig: tools(e)},
		ModelRetryConfig: &adk.ModelRetryConfig{MaxRetries: 1},
	})
	if err != nil {
		t.Fatal(err)
	}
	return agent
}

// history keeps the message of each event, as eino's examples of several turns do.
type history []adk.Message

func (h *history) add(prompt string) []adk.Message {
	*h = append(*h, schema.UserMessage(prompt))
	return *h
}

func (h *history) drain(events *adk.AsyncIterator[*adk.AgentEvent]) (err error) {
	for event, ok := events.Next(); ok; event, ok = events.Next() {
		if event.Err != nil {
			err = event.Err
		} else if m, _, broken := adk.GetMessage(event); broken == nil && m != nil {
			*h = append(*h, m)
		}
	}
	return err
}

func converse(r *adk.Runner) agenttest.Agent {
	var h history
	return agenttest.Agent{
		Send: func(ctx context.Context, prompt string) error { return h.drain(r.Run(ctx, h.add(prompt))) },
		Reload: func() error {
			saved, _ := json.Marshal(h)
			h = nil
			return json.Unmarshal(saved, &h)
		},
		Another: func() agenttest.Agent { return converse(r) },
	}
}

// The older agent, which returns only its answer, and reports its steps to a future.
func TestReact(t *testing.T) {
	agenttest.Run(t, func(t *testing.T, e *agenttest.Env) agenttest.Agent {
		agent, _ := react.NewAgent(t.Context(), &react.AgentConfig{ToolCallingModel: chatModel(t, e), ToolsConfig: tools(e)})
		var h history
		return agenttest.Agent{Send: func(ctx context.Context, prompt string) error {
			option, future := react.WithMessageFuture()
			if _, err := agent.Generate(ctx, h.add(prompt), option); err != nil {
				return err
			}
			for steps := future.GetMessages(); ; {
				m, ok, err := steps.Next()
				if !ok || err != nil {
					return err
				}
				h = append(h, m)
			}
		}}
	}, agenttest.Allow(agenttest.ResultForgotten)) // a turn that fails is not kept
}

func TestRunner(t *testing.T) {
	agenttest.Run(t, func(t *testing.T, e *agenttest.Env) agenttest.Agent {
		return converse(adk.NewRunner(t.Context(), adk.RunnerConfig{Agent: newAgent(t, e, chatModel(t, e)), EnableStreaming: true}))
	})
}

func TestGemini(t *testing.T) {
	agenttest.Run(t, func(t *testing.T, e *agenttest.Env) agenttest.Agent {
		client, _ := genai.NewClient(t.Context(), &genai.ClientConfig{APIKey: "none", Backend: genai.BackendGeminiAPI, HTTPClient: e.Client})
		m, _ := gemini.NewChatModel(t.Context(), &gemini.Config{Client: client, Model: "gemini-3-pro"})
		return converse(adk.NewRunner(t.Context(), adk.RunnerConfig{Agent: newAgent(t, e, m), EnableStreaming: true}))
	})
}

type store struct{ sync.Map }

func (s *store) Set(_ context.Context, id string, b []byte) error { s.Store(id, b); return nil }

func (s *store) Get(_ context.Context, id string) ([]byte, bool, error) {
	v, ok := s.Load(id)
	b, _ := v.([]byte)
	return b, ok, nil
}

// resuming cancels with eino's own cancel, which saves a checkpoint.
func resuming(t *testing.T, r *adk.Runner) agenttest.Agent {
	var h history
	var checkpoint string
	return agenttest.Agent{
		Send: func(ctx context.Context, prompt string) error {
			option, cancel := adk.WithCancel()
			events := r.Run(t.Context(), h.add(prompt), option, adk.WithCheckPointID(prompt))
			defer context.AfterFunc(ctx, func() { cancel() })()
			err := h.drain(events)
			if _, cancelled := errors.AsType[*adk.CancelError](err); cancelled {
				checkpoint = prompt
			}
			return err
		},
		Resume: func(ctx context.Context) error {
			events, err := r.Resume(ctx, checkpoint)
			if err != nil {
				return err
			}
			return h.drain(events)
		},
		Another: func() agenttest.Agent { return resuming(t, r) },
	}
}

func TestResume(t *testing.T) {
	agenttest.Run(t, func(t *testing.T, e *agenttest.Env) agenttest.Agent {
		config := adk.RunnerConfig{Agent: newAgent(t, e, chatModel(t, e)), CheckPointStore: &store{}}
		return resuming(t, adk.NewRunner(t.Context(), config))
	}, agenttest.Skip("model", "tool")) // TestRunner has those
}

type (
	item struct {
		text string
		done chan error
	}
	turnLoop = adk.TurnLoop[item, adk.Message]
	input    = adk.GenInputResult[item, adk.Message]
)

func push(loop *turnLoop, prompt string, options ...adk.PushOption[item, adk.Message]) error {
	it := item{prompt, make(chan error, 1)}
	loop.Push(it, options...)
	return <-it.done
}

// A TurnLoop, where a new message preempts the turn. It has no way to cancel just one.
func TestTurnLoop(t *testing.T) {
	agenttest.Run(t, func(t *testing.T, e *agenttest.Env) agenttest.Agent {
		agent, h := newAgent(t, e, chatModel(t, e)), history{}
		loop := adk.NewTurnLoop(adk.TurnLoopConfig[item, adk.Message]{
			GenInput: func(_ context.Context, _ *turnLoop, items []item) (*input, error) {
				for _, it := range items {
					h.add(it.text)
				}
				return &input{Input: &adk.AgentInput{Messages: h, EnableStreaming: true}, Consumed: items}, nil
			},
			PrepareAgent: func(context.Context, *turnLoop, []item) (adk.Agent, error) { return agent, nil },
			OnAgentEvents: func(_ context.Context, tc *adk.TurnContext[item, adk.Message], events *adk.AsyncIterator[*adk.AgentEvent]) error {
				err := h.drain(events)
				for _, it := range tc.Consumed {
					it.done <- err
				}
				return nil
			},
		})
		loop.Run(t.Context())
		t.Cleanup(func() { loop.Stop(); loop.Wait() })
		preempt := adk.WithPreemptTimeout[item, adk.Message](adk.AnySafePoint, time.Second)
		return agenttest.Agent{
			Send:  func(_ context.Context, prompt string) error { return push(loop, prompt) },
			Steer: func(prompt string) { _ = push(loop, prompt, preempt) },
		}
	}, agenttest.Skip("cancel", "timeout", "model", "tool"))
}
