package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/racehunt/racehunt/fakeapi"
	"github.com/racehunt/racehunt/harness"
)

// TestRacy nearly always passes under go test, and fails under racehunt test.
func TestRacy(t *testing.T) { interruptAndCarryOn(t, Racy) }

func TestFixed(t *testing.T) { interruptAndCarryOn(t, Fixed) }

// interruptAndCarryOn plays a user who sees a tool start, presses Escape, and
// types a new prompt.
func interruptAndCarryOn(t *testing.T, deliver func(context.Context, chan<- Result, Result)) {
	api := &fakeapi.Server{
		Script:   []fakeapi.Reply{{Calls: []fakeapi.Call{{Name: "read"}}}},
		OnReject: func(_ fakeapi.Rejection, body []byte) { harness.Attach("request.json", body) },
	}
	started := make(chan struct{})
	read := Tool{Name: "read", Run: func(ctx context.Context, _ json.RawMessage) (string, error) {
		harness.Name("tool")
		close(started)
		return "port = 8080", ctx.Err()
	}}
	agent := &Agent{
		Client:  anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithAPIKey("none"), option.WithHTTPClient(api.Client())),
		Tools:   []Tool{read},
		Deliver: deliver,
	}

	turn, escape := context.WithCancel(t.Context())
	defer escape()
	var user sync.WaitGroup
	user.Go(func() {
		harness.Name("user")
		<-started
		escape()
		harness.Event("pressed Escape")
	})
	if err := agent.Ask(turn, "Read the config."); err != nil && !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	user.Wait()

	if err := agent.Ask(t.Context(), "Never mind. Say hello."); err != nil {
		t.Fatal(cmp.Or(api.Err(), err))
	}
}
