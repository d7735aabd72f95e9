package fantasy_test

import (
	"context"
	"encoding/json"
	"testing"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/anthropic"
	"charm.land/fantasy/providers/google"
	"charm.land/fantasy/providers/openai"

	"github.com/racehunt/racehunt/agenttest"
)

func newAgent(t *testing.T, e *agenttest.Env, api string) fantasy.Agent {
	options := []fantasy.AgentOption{fantasy.WithTools(fantasy.NewParallelAgentTool("work", "Works.",
		func(ctx context.Context, in agenttest.Input, _ fantasy.ToolCall) (fantasy.ToolResponse, error) {
			out, err := e.Work(ctx, in.Key)
			return fantasy.NewTextResponse(out), err
		}))}
	provider, _ := openai.New(openai.WithAPIKey("none"), openai.WithHTTPClient(e.Client))
	name := "gpt-5"
	switch api {
	case "anthropic":
		provider, _ = anthropic.New(anthropic.WithAPIKey("none"), anthropic.WithHTTPClient(e.Client))
		options = append(options, fantasy.WithProviderDefinedTools(anthropic.WebSearchTool(nil)), fantasy.WithProviderOptions(
			anthropic.NewProviderOptions(&anthropic.ProviderOptions{Thinking: &anthropic.ThinkingProviderOption{BudgetTokens: 1024}})))
	case "gemini":
		provider, _ = google.New(google.WithGeminiAPIKey("none"), google.WithHTTPClient(e.Client))
		name = "gemini-3-pro"
		thoughts := &google.ProviderOptions{ThinkingConfig: &google.ThinkingConfig{IncludeThoughts: new(true)}}
		options = append(options, fantasy.WithProviderOptions(fantasy.ProviderOptions{google.Name: thoughts}))
	case "responses":
		provider, _ = openai.New(openai.WithAPIKey("none"), openai.WithHTTPClient(e.Client), openai.WithUseResponsesAPI())
		options = append(options, fantasy.WithProviderOptions(
			openai.NewResponsesProviderOptions(&openai.ResponsesProviderOptions{ReasoningEffort: new(openai.ReasoningEffortLow)})))
	}
	model, err := provider.LanguageModel(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	return fantasy.NewAgent(model, options...)
}

// converse keeps the messages of each step that the agent reports.
func converse(agent fantasy.Agent, stream bool) agenttest.Agent {
	var history []fantasy.Message
	keep := func(s fantasy.StepResult) error { history = append(history, s.Messages...); return nil }
	return agenttest.Agent{
		Send: func(ctx context.Context, prompt string) error {
			history = append(history, fantasy.NewUserMessage(prompt))
			if stream {
				_, err := agent.Stream(ctx, fantasy.AgentStreamCall{Messages: history, OnStepFinish: keep})
				return err
			}
			result, err := agent.Generate(ctx, fantasy.AgentCall{Messages: history})
			if err == nil {
				for _, step := range result.Steps {
					_ = keep(step)
				}
			}
			return err
		},
		Reload: func() error {
			saved, _ := json.Marshal(history)
			history = nil
			return json.Unmarshal(saved, &history)
		},
		Another: func() agenttest.Agent { return converse(agent, stream) },
	}
}

func run(t *testing.T, api string, stream bool) {
	var options []agenttest.Option
	if !stream {
		options = append(options, agenttest.Allow(agenttest.ResultForgotten)) // Generate gives nothing beside an error
	}
	agenttest.Run(t, func(t *testing.T, e *agenttest.Env) agenttest.Agent { return converse(newAgent(t, e, api), stream) }, options...)
}

func TestGenerateAnthropic(t *testing.T) { run(t, "anthropic", false) }
func TestGenerateChat(t *testing.T)      { run(t, "chat", false) }
func TestGenerateResponses(t *testing.T) { run(t, "responses", false) }
func TestGenerateGemini(t *testing.T)    { run(t, "gemini", false) }
func TestStreamGemini(t *testing.T)      { run(t, "gemini", true) }
func TestStreamAnthropic(t *testing.T)   { run(t, "anthropic", true) }
func TestStreamChat(t *testing.T)        { run(t, "chat", true) }
func TestStreamResponses(t *testing.T)   { run(t, "responses", true) }
