package genai_test

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"google.golang.org/genai"

	"github.com/racehunt/racehunt/agenttest"
)

var config = &genai.GenerateContentConfig{
	ThinkingConfig: &genai.ThinkingConfig{IncludeThoughts: true},
	Tools: []*genai.Tool{{FunctionDeclarations: []*genai.FunctionDeclaration{{Name: "work", Parameters: &genai.Schema{
		Type: genai.TypeObject, Required: []string{"key"}, Properties: map[string]*genai.Schema{"key": {Type: genai.TypeString}},
	}}}}},
}

// calls sends parts, and returns the calls of the reply.
func calls(ctx context.Context, chat *genai.Chat, stream bool, parts []*genai.Part) (all []*genai.FunctionCall, err error) {
	replies := chat.SendStream(ctx, parts...)
	if !stream {
		replies = func(yield func(*genai.GenerateContentResponse, error) bool) { yield(chat.Send(ctx, parts...)) }
	}
	for reply, err := range replies {
		if err != nil {
			return nil, err
		}
		all = append(all, reply.FunctionCalls()...)
	}
	return all, nil
}

func newChat(t *testing.T, client *http.Client) *genai.Chat {
	c, err := genai.NewClient(t.Context(), &genai.ClientConfig{APIKey: "none", Backend: genai.BackendGeminiAPI, HTTPClient: client})
	if err != nil {
		t.Fatal(err)
	}
	chat, err := c.Chats.Create(t.Context(), "gemini-3-pro", config, nil)
	if err != nil {
		t.Fatal(err)
	}
	return chat
}

func response(call *genai.FunctionCall, output string, err error) *genai.Part {
	result := map[string]any{"output": output}
	if err != nil {
		result = map[string]any{"error": err.Error()}
	}
	return &genai.Part{FunctionResponse: &genai.FunctionResponse{ID: call.ID, Name: call.Name, Response: result}}
}

// The SDK has no tool runner, but its Chat keeps the history. It records nothing of
// a request that fails, so results stay owed until they have been sent.
func run(t *testing.T, stream bool) {
	agenttest.Run(t, func(t *testing.T, e *agenttest.Env) agenttest.Agent {
		chat := newChat(t, e.Client)
		var owed []*genai.Part
		return agenttest.Agent{Send: func(ctx context.Context, prompt string) error {
			for parts := append(owed, &genai.Part{Text: prompt}); len(parts) > 0; parts = owed {
				wanted, err := calls(ctx, chat, stream, parts)
				if err != nil {
					return err
				}
				owed = nil
				for _, call := range wanted {
					output, err := "", errors.New("there is no such tool")
					if key, _ := call.Args["key"].(string); call.Name == "work" {
						output, err = e.Work(ctx, key)
					}
					owed = append(owed, response(call, output, err))
				}
			}
			return nil
		}}
	})
}

func TestChat(t *testing.T)       { run(t, false) }
func TestChatStream(t *testing.T) { run(t, true) }
