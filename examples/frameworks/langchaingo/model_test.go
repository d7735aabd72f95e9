package langchaingo_test

import (
	"context"
	"errors"
	"testing"

	"github.com/tmc/langchaingo/llms"
	"github.com/tmc/langchaingo/llms/anthropic"
	"github.com/tmc/langchaingo/llms/openai"

	"github.com/racehunt/racehunt/agenttest"
)

var offer = llms.WithTools([]llms.Tool{{
	Type: "function", Function: &llms.FunctionDefinition{Name: "work", Parameters: map[string]any{"type": "object"}},
}})

// loop is the usual one over a Model. It keeps a reply as one message, and answers every call.
func loop(e *agenttest.Env, model llms.Model, options ...llms.CallOption) agenttest.Agent {
	var history []llms.MessageContent
	return agenttest.Agent{Send: func(ctx context.Context, prompt string) error {
		history = append(history, llms.TextParts(llms.ChatMessageTypeHuman, prompt))
		for {
			response, err := model.GenerateContent(ctx, history, append(options, offer)...)
			if err != nil {
				return err
			}
			reply, calls := llms.MessageContent{Role: llms.ChatMessageTypeAI}, []llms.ToolCall(nil)
			for _, choice := range response.Choices {
				if choice.Content != "" {
					reply.Parts = append(reply.Parts, llms.TextPart(choice.Content))
				}
				calls = append(calls, choice.ToolCalls...)
			}
			var results []llms.MessageContent
			for _, call := range calls {
				reply.Parts, results = append(reply.Parts, call), append(results, result(ctx, e, call))
			}
			history = append(append(history, reply), results...)
			if len(calls) == 0 {
				return nil
			}
		}
	}}
}

func result(ctx context.Context, e *agenttest.Env, call llms.ToolCall) llms.MessageContent {
	output, err := "", errors.New("there is no such tool")
	if call.FunctionCall.Name == "work" {
		output, err = work{e}.Call(ctx, call.FunctionCall.Arguments)
	}
	if err != nil {
		output = err.Error()
	}
	response := llms.ToolCallResponse{ToolCallID: call.ID, Name: call.FunctionCall.Name, Content: output}
	return llms.MessageContent{Role: llms.ChatMessageTypeTool, Parts: []llms.ContentPart{response}}
}

func TestAnthropicModel(t *testing.T) {
	agenttest.Run(t, func(_ *testing.T, e *agenttest.Env) agenttest.Agent {
		model, _ := anthropic.New(anthropic.WithToken("none"), anthropic.WithHTTPClient(e.Client))
		return loop(e, model)
	})
}

func TestOpenAIModel(t *testing.T) {
	agenttest.Run(t, func(_ *testing.T, e *agenttest.Env) agenttest.Agent {
		model, _ := openai.New(openai.WithToken("none"), openai.WithHTTPClient(e.Client))
		return loop(e, model, llms.WithStreamingFunc(func(context.Context, []byte) error { return nil }))
	})
}
