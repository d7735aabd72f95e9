package sdks

import (
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnthropicGo(t *testing.T) {
	expected := []string{"read", "no_such_tool", "server_tool_use", "web_search_tool_result", "pause_turn", "max_tokens", "refusal"}
	exercise(t, anthropicLoop, expected, func(t *testing.T, err error) {
		var apiErr *anthropic.Error
		require.ErrorAs(t, err, &apiErr)
		assert.Equal(t, 400, apiErr.StatusCode)
		assert.EqualValues(t, "invalid_request_error", apiErr.Type())
		assert.ErrorContains(t, err, "`tool_use` ids were found without `tool_result` blocks immediately after: toolu_")
	})
}

func anthropicLoop(t *testing.T, url string, stream, drop bool, seen map[string]bool) error {
	client := anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithBaseURL(url), option.WithAPIKey("none"))
	params := anthropic.MessageNewParams{
		Model: anthropic.ModelClaudeSonnet5_5, MaxTokens: 1024,
		Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("Go."))},
		Tools: []anthropic.ToolUnionParam{{OfTool: &anthropic.ToolParam{
			Name:        "read",
			InputSchema: anthropic.ToolInputSchemaParam{Properties: readSchema["properties"], Required: []string{"path"}},
		}}},
	}
	if !drop {
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfWebSearchTool20250305: &anthropic.WebSearchTool20250305Param{}})
	}
	for {
		reply, err := anthropicReply(t, client, params, stream)
		if brokeOff(seen, err) {
			continue
		}
		if err != nil || reply.StopReason == anthropic.StopReasonEndTurn {
			return err
		}
		seen[string(reply.StopReason)] = true
		if reply.StopReason == anthropic.StopReasonMaxTokens || reply.StopReason == anthropic.StopReasonRefusal {
			continue // its calls are not to be run, so the reply is not kept
		}
		params.Messages = append(params.Messages, reply.ToParam())
		for _, block := range reply.Content {
			if seen[block.Type] = true; block.Type != "tool_use" {
				continue
			}
			noteCall(t, seen, block.Name, string(block.Input))
			if !drop {
				params.Messages = append(params.Messages, anthropic.NewUserMessage(anthropic.NewToolResultBlock(block.ID, "ok", false)))
			}
			drop = false
		}
	}
}

func anthropicReply(t *testing.T, client anthropic.Client, params anthropic.MessageNewParams, stream bool) (*anthropic.Message, error) {
	if !stream {
		return client.Messages.New(t.Context(), params)
	}
	events := client.Messages.NewStreaming(t.Context(), params)
	defer events.Close()
	reply := &anthropic.Message{}
	for events.Next() {
		require.NoError(t, reply.Accumulate(events.Current()))
	}
	return reply, events.Err()
}
