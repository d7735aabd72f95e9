// Package agent is a small tool-using agent on Anthropic's Go SDK. It comes in
// two versions, [Racy] and [Fixed], which differ in how a result is handed back.
package agent

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/anthropics/anthropic-sdk-go/v2"
)

// Tool is something that the model can call.
type Tool struct {
	Name string
	Run  func(ctx context.Context, input json.RawMessage) (string, error)
}

// Agent holds one conversation. It is not safe for concurrent use.
type Agent struct {
	Client anthropic.Client
	Tools  []Tool
	// Deliver is Racy or Fixed.
	Deliver func(ctx context.Context, results chan<- Result, result Result)

	history []anthropic.MessageParam
}

// Result is a tool_result block.
type Result = anthropic.ContentBlockParamUnion

// Ask sends a prompt and runs tools until the model is done. Cancelling ctx
// interrupts the turn; the conversation can go on with another Ask.
func (a *Agent) Ask(ctx context.Context, prompt string) error {
	a.history = append(a.history, anthropic.NewUserMessage(anthropic.NewTextBlock(prompt)))
	for {
		reply, err := a.nextReply(ctx)
		if err != nil {
			return err
		}
		a.history = append(a.history, reply.ToParam())
		if reply.StopReason != anthropic.StopReasonToolUse {
			return nil
		}
		if results := a.runTools(ctx, reply); len(results) > 0 {
			a.history = append(a.history, anthropic.NewUserMessage(results...))
		}
	}
}

func (a *Agent) nextReply(ctx context.Context) (anthropic.Message, error) {
	params := anthropic.MessageNewParams{Model: anthropic.ModelClaudeSonnet5_5, MaxTokens: 1024, Messages: a.history}
	for _, tool := range a.Tools {
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{Name: tool.Name}})
	}
	stream := a.Client.Messages.NewStreaming(ctx, params)
	defer stream.Close()
	var reply anthropic.Message
	for stream.Next() {
		if err := reply.Accumulate(stream.Current()); err != nil {
			return reply, err
		}
	}
	return reply, stream.Err()
}

func (a *Agent) run(ctx context.Context, name string, input json.RawMessage) (string, error) {
	for _, tool := range a.Tools {
		if tool.Name == name {
			return tool.Run(ctx, input)
		}
	}
	return "", fmt.Errorf("there is no tool %q", name)
}
