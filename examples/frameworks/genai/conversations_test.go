package genai_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"google.golang.org/genai"

	"github.com/racehunt/racehunt/fakeapi"
)

// converse holds one conversation with the awkward replies, and sends again what failed.
func converse(t *testing.T, api *fakeapi.Server, stream, drop bool) error {
	chat := newChat(t, api.Client())
	parts := []*genai.Part{{Text: "Go."}}
	for range 20 {
		wanted, err := calls(t.Context(), chat, stream, parts)
		if api.Err() != nil {
			return err
		}
		if err != nil {
			continue
		}
		parts = nil
		for _, call := range wanted {
			parts = append(parts, response(call, "ok", nil))
		}
		if drop {
			parts = slices.Delete(parts, 0, 1)
		}
		if len(parts) == 0 {
			return nil
		}
	}
	return errors.New("the conversation does not end")
}

func TestSoundConversationsAreAccepted(t *testing.T) {
	for _, stream := range []bool{false, true} {
		api := &fakeapi.Server{Seed: 1}
		for range 200 {
			if err := converse(t, api, stream, false); err != nil || api.Err() != nil {
				t.Fatal(err, api.Err())
			}
		}
		t.Logf("streamed: %v, requests: %d", stream, api.Requests())
	}
}

func TestADroppedResultIsRejected(t *testing.T) {
	for _, stream := range []bool{false, true} {
		err := converse(t, &fakeapi.Server{Kinds: []fakeapi.Kind{fakeapi.Parallel}}, stream, true)
		got, _ := errors.AsType[genai.APIError](err)
		if got.Code != 400 || got.Status != "INVALID_ARGUMENT" || !strings.Contains(got.Message, "number of function response parts") {
			t.Errorf("streamed: %v, got %v", stream, err)
		}
	}
}
