package watchdog

import (
	"sync"
	"testing"

	"github.com/racehunt/racehunt/harness"
	"github.com/racehunt/racehunt/pairing"
)

func toolAgainstWatchdog(answer func(*Session, string)) func(*testing.T) {
	return func(t *testing.T) {
		var session Session
		var actors sync.WaitGroup
		for _, name := range []string{"tool", "watchdog"} {
			actors.Go(func() {
				harness.Name(name)
				answer(&session, "toolu_1")
				harness.Event("answered the call")
			})
		}
		actors.Wait()

		var request pairing.Checker
		request.Add(pairing.Message{Role: pairing.Assistant, Blocks: []pairing.Block{{Kind: pairing.Call, ID: "toolu_1"}}})
		for _, id := range session.Results() {
			request.Add(pairing.Message{Role: pairing.User, Blocks: []pairing.Block{{Kind: pairing.Result, ID: id}}})
		}
		if err := request.Err(); err != nil {
			harness.Breach(t, "pairing", err.Error())
		}
	}
}

func TestFixed(t *testing.T) { harness.Explore(t, toolAgainstWatchdog((*Session).Answer)) }
