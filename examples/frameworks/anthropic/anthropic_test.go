package anthropic_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/toolrunner"

	"github.com/racehunt/racehunt/agenttest"
)

type output = anthropic.BetaToolResultBlockParamContentUnion

func setup(t *testing.T, e *agenttest.Env) (anthropic.Client, []anthropic.BetaTool) {
	work, err := toolrunner.NewBetaToolFromJSONSchema("work", "Works.", func(ctx context.Context, in agenttest.Input) (output, error) {
		out, err := e.Work(ctx, in.Key)
		return output{OfText: &anthropic.BetaTextBlockParam{Text: out}}, err
	})
	if err != nil {
		t.Fatal(err)
	}
	client := anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithAPIKey("none"), option.WithHTTPClient(e.Client))
	return client, []anthropic.BetaTool{work}
}

func user(text string) anthropic.BetaMessageParam {
	return anthropic.NewBetaUserMessage(anthropic.NewBetaTextBlock(text))
}

// A new runner for each prompt, with the history of the one before.
func TestHistory(t *testing.T) {
	agenttest.Run(t, func(t *testing.T, e *agenttest.Env) agenttest.Agent {
		client, tools := setup(t, e)
		var history []anthropic.BetaMessageParam
		return agenttest.Agent{
			Send: func(ctx context.Context, prompt string) error {
				params := anthropic.BetaMessageNewParams{Model: "m", MaxTokens: 2000, Messages: append(history, user(prompt))}
				params.Tools = []anthropic.BetaToolUnionParam{{OfWebSearchTool20250305: &anthropic.BetaWebSearchTool20250305Param{}}}
				params.Thinking.OfAdaptive = &anthropic.BetaThinkingConfigAdaptiveParam{}
				runner := client.Beta.Messages.NewToolRunner(tools, anthropic.BetaToolRunnerParams{BetaMessageNewParams: params})
				_, err := runner.RunToCompletion(ctx)
				history = runner.Messages()
				return err
			},
			Reload: func() error {
				saved, _ := json.Marshal(history)
				history = nil
				return json.Unmarshal(saved, &history)
			},
		}
	})
}

// One thread, and a streaming runner over it for each prompt.
func TestThread(t *testing.T) {
	agenttest.Run(t, func(t *testing.T, e *agenttest.Env) agenttest.Agent {
		client, tools := setup(t, e)
		thread := client.Beta.Messages.NewThread(anthropic.BetaMessageThreadCreateParams{Model: "m", MaxTokens: 2000})
		return agenttest.Agent{Send: func(ctx context.Context, prompt string) error {
			thread.Append(user(prompt))
			return drain(ctx, thread.NewToolRunnerStreaming(tools))
		}}
	})
}

// A streaming runner for each prompt, which goes on after a cancel.
func TestStreaming(t *testing.T) {
	agenttest.Run(t, func(t *testing.T, e *agenttest.Env) agenttest.Agent {
		client, tools := setup(t, e)
		params := anthropic.BetaToolRunnerParams{DisableThread: true}
		params.Model, params.MaxTokens = "m", 2000
		runner := client.Beta.Messages.NewToolRunnerStreaming(tools, params)
		return agenttest.Agent{
			Send: func(ctx context.Context, prompt string) error {
				params.Messages = append(runner.Messages(), user(prompt))
				runner = client.Beta.Messages.NewToolRunnerStreaming(tools, params)
				return drain(ctx, runner)
			},
			Resume: func(ctx context.Context) error { return drain(ctx, runner) },
		}
	})
}

func drain(ctx context.Context, runner *anthropic.BetaToolRunnerStreaming) error {
	for events, err := range runner.AllStreaming(ctx) {
		if err != nil {
			return err
		}
		for _, err := range events {
			if err != nil {
				return err
			}
		}
	}
	return nil
}
