package sdks

import (
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func openAIClient(url string) openai.Client {
	return openai.NewClient(option.WithBaseURL(url+"/v1"), option.WithAPIKey("none"))
}

func isOpenAI400(text string) func(*testing.T, error) {
	return func(t *testing.T, err error) {
		var apiErr *openai.Error
		require.ErrorAs(t, err, &apiErr)
		assert.Equal(t, 400, apiErr.StatusCode)
		assert.Equal(t, "invalid_request_error", apiErr.Type)
		assert.Contains(t, apiErr.Message, text)
	}
}

func TestOpenAIChat(t *testing.T) {
	exercise(t, chatLoop, []string{"read", "no_such_tool", "length", "content_filter"}, isOpenAI400("did not have response messages: call_"))
}

func chatLoop(t *testing.T, url string, stream, drop bool, seen map[string]bool) error {
	params := openai.ChatCompletionNewParams{
		Model:    "gpt-4.1",
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("Go.")},
		Tools:    []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: "read", Parameters: readSchema})},
	}
	for {
		completion, err := chatReply(t, openAIClient(url), params, stream)
		if brokeOff(seen, err) {
			continue
		}
		if err != nil || completion.Choices[0].FinishReason == "stop" {
			return err
		}
		if reason := completion.Choices[0].FinishReason; reason != "tool_calls" {
			seen[reason] = true
			continue
		}
		assert.Positive(t, completion.Usage.TotalTokens)
		reply := completion.Choices[0].Message
		params.Messages = append(params.Messages, reply.ToParam())
		for _, call := range reply.ToolCalls {
			noteCall(t, seen, call.Function.Name, call.Function.Arguments)
			if !drop {
				params.Messages = append(params.Messages, openai.ToolMessage("ok", call.ID))
			}
			drop = false
		}
	}
}

func chatReply(t *testing.T, client openai.Client, params openai.ChatCompletionNewParams, stream bool) (*openai.ChatCompletion, error) {
	if !stream {
		return client.Chat.Completions.New(t.Context(), params)
	}
	params.StreamOptions.IncludeUsage = openai.Bool(true)
	chunks := client.Chat.Completions.NewStreaming(t.Context(), params)
	defer chunks.Close()
	var whole openai.ChatCompletionAccumulator
	for chunks.Next() {
		require.True(t, whole.AddChunk(chunks.Current()))
	}
	return &whole.ChatCompletion, chunks.Err()
}

func TestOpenAIResponses(t *testing.T) {
	exercise(t, responsesLoop, []string{"read", "no_such_tool", "web_search_call", "max_output_tokens", "content_filter"}, isOpenAI400("No tool output found for function call call_"))
}

// responsesLoop leaves the history on the server, so only the server's memory
// can show that an output is missing.
func responsesLoop(t *testing.T, url string, stream, drop bool, seen map[string]bool) error {
	params := responses.ResponseNewParams{
		Model: "gpt-4.1",
		Input: responses.ResponseNewParamsInputUnion{OfString: openai.String("Go.")},
		Tools: []responses.ToolUnionParam{
			responses.ToolParamOfFunction("read", readSchema, false),
			responses.ToolParamOfWebSearch(responses.WebSearchToolTypeWebSearch),
		},
	}
	for {
		reply, err := responsesReply(t, openAIClient(url), params, stream)
		if brokeOff(seen, err) {
			continue
		}
		if err != nil || reply.OutputText() == "All done." {
			return err
		}
		if reply.Status == responses.ResponseStatusIncomplete {
			seen[reply.IncompleteDetails.Reason] = true
			continue
		}
		outputs := responses.ResponseInputParam{}
		for _, item := range reply.Output {
			if seen[item.Type] = true; item.Type != "function_call" {
				continue
			}
			call := item.AsFunctionCall()
			noteCall(t, seen, call.Name, call.Arguments)
			if !drop {
				output := responses.ResponseInputItemParamOfFunctionCallOutput("ok")
				output.OfFunctionCallOutput.CallID = openai.String(call.CallID)
				outputs = append(outputs, output)
			}
			drop = false
		}
		params.PreviousResponseID = openai.String(reply.ID)
		params.Input = responses.ResponseNewParamsInputUnion{OfInputItemList: outputs}
	}
}

func responsesReply(t *testing.T, client openai.Client, params responses.ResponseNewParams, stream bool) (*responses.Response, error) {
	if !stream {
		return client.Responses.New(t.Context(), params)
	}
	events := client.Responses.NewStreaming(t.Context(), params)
	defer events.Close()
	var reply responses.Response
	text := ""
	for events.Next() {
		switch event := events.Current().AsAny().(type) {
		case responses.ResponseTextDeltaEvent:
			text += event.Delta
		case responses.ResponseIncompleteEvent:
			reply = event.Response
		case responses.ResponseCompletedEvent:
			reply = event.Response
			assert.Equal(t, reply.OutputText(), text)
		}
	}
	return &reply, events.Err()
}
