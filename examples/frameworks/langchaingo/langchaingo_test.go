package langchaingo_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/tmc/langchaingo/agents"
	"github.com/tmc/langchaingo/callbacks"
	"github.com/tmc/langchaingo/chains"
	"github.com/tmc/langchaingo/llms/openai"
	"github.com/tmc/langchaingo/memory"
	"github.com/tmc/langchaingo/prompts"
	"github.com/tmc/langchaingo/tools"

	"github.com/racehunt/racehunt/agenttest"
)

// work gets its arguments as text, and checks them as any tool of langchaingo's must.
type work struct{ *agenttest.Env }

func (work) Name() string        { return "work" }
func (work) Description() string { return `Works. Give {"key": ...}.` }

func (w work) Call(ctx context.Context, input string) (string, error) {
	var in agenttest.Input
	if err := json.Unmarshal([]byte(input), &in); err != nil {
		return "Bad input: " + err.Error(), nil
	}
	return w.Work(ctx, in.Key)
}

func run(t *testing.T, options ...agents.Option) {
	agenttest.Run(t, func(t *testing.T, e *agenttest.Env) agenttest.Agent {
		model, err := openai.New(openai.WithToken("none"), openai.WithHTTPClient(e.Client))
		if err != nil {
			t.Fatal(err)
		}
		history := []prompts.MessageFormatter{prompts.NewSystemMessagePromptTemplate("{{.history}}", []string{"history"})}
		remembering := append(options, agents.NewOpenAIOption().WithExtraMessages(history))
		agent := agents.NewOpenAIFunctionsAgent(model, []tools.Tool{work{e}}, remembering...)
		executor := agents.NewExecutor(agent, agents.WithMemory(memory.NewConversationBuffer()))
		return agenttest.Agent{Send: func(ctx context.Context, prompt string) error {
			_, err := chains.Run(ctx, executor, prompt)
			return err
		}}
	}, agenttest.Allow(agenttest.ResultForgotten)) // its memory keeps only prompts and answers
}

func TestExecutor(t *testing.T) { run(t) }

// With a handler of callbacks, the agent streams.
func TestStreaming(t *testing.T) { run(t, agents.WithCallbacksHandler(callbacks.SimpleHandler{})) }
