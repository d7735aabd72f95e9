package genkit_test

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"testing"

	sdk "github.com/anthropics/anthropic-sdk-go"
	"github.com/firebase/genkit/go/ai"
	"github.com/firebase/genkit/go/core/api"
	"github.com/firebase/genkit/go/genkit"
	"github.com/firebase/genkit/go/plugins/anthropic"
	"github.com/firebase/genkit/go/plugins/compat_oai"
	"github.com/firebase/genkit/go/plugins/googlegenai"
	"github.com/openai/openai-go/option"

	"github.com/racehunt/racehunt/agenttest"
)

// converse keeps each response's History, as Genkit's guide to several turns has it.
func converse(g *genkit.Genkit, options []ai.GenerateOption) agenttest.Agent {
	var history []*ai.Message
	return agenttest.Agent{
		Send: func(ctx context.Context, prompt string) error {
			response, err := genkit.Generate(ctx, g, append(options, ai.WithMessages(history...), ai.WithPrompt(prompt))...)
			if err == nil {
				history = response.History()
			}
			return err
		},
		Reload: func() error {
			saved, _ := json.Marshal(history)
			history = nil
			return json.Unmarshal(saved, &history)
		},
		Another: func() agenttest.Agent { return converse(g, options) },
	}
}

func run(t *testing.T, stream bool, model func(*testing.T, *agenttest.Env) (api.Plugin, string, any)) {
	agenttest.Run(t, func(t *testing.T, e *agenttest.Env) agenttest.Agent {
		plugin, name, config := model(t, e)
		g := genkit.Init(t.Context(), genkit.WithPlugins(plugin))
		work := genkit.DefineTool(g, "work", "Works.", func(ctx *ai.ToolContext, in agenttest.Input) (string, error) {
			return e.Work(ctx, in.Key)
		})
		options := []ai.GenerateOption{ai.WithModelName(name), ai.WithTools(work), ai.WithConfig(config)}
		if stream {
			options = append(options, ai.WithStreaming(func(context.Context, *ai.ModelResponseChunk) error { return nil }))
		}
		return converse(g, slices.Clip(options))
	}, agenttest.Allow(agenttest.ResultForgotten)) // Generate gives nothing beside an error
}

func chat(_ *testing.T, e *agenttest.Env) (api.Plugin, string, any) {
	options := []option.RequestOption{option.WithHTTPClient(e.Client)}
	return &compat_oai.OpenAICompatible{Provider: "openai", APIKey: "none", Opts: options}, "openai/m", nil
}

// useByDefault serves the plugins that take no client.
func useByDefault(t *testing.T, e *agenttest.Env) {
	usual := http.DefaultTransport
	t.Cleanup(func() { http.DefaultTransport = usual })
	http.DefaultTransport = e.Client.Transport
}

func gemini(t *testing.T, e *agenttest.Env) (api.Plugin, string, any) {
	useByDefault(t, e)
	t.Setenv("GOOGLE_GEMINI_BASE_URL", "http://127.0.0.1")
	return &googlegenai.GoogleAI{APIKey: "none"}, "googleai/gemini-3-pro", nil
}

func claude(t *testing.T, e *agenttest.Env) (api.Plugin, string, any) {
	useByDefault(t, e)
	config := &sdk.MessageNewParams{MaxTokens: 2000, Thinking: sdk.ThinkingConfigParamOfEnabled(1024)}
	return &anthropic.Anthropic{APIKey: "none", BaseURL: "http://127.0.0.1"}, "anthropic/m", config
}

func TestChat(t *testing.T)         { run(t, false, chat) }
func TestChatStream(t *testing.T)   { run(t, true, chat) }
func TestGemini(t *testing.T)       { run(t, false, gemini) }
func TestGeminiStream(t *testing.T) { run(t, true, gemini) }
func TestClaude(t *testing.T)       { run(t, false, claude) }
func TestClaudeStream(t *testing.T) { run(t, true, claude) }
