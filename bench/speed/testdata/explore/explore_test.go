package explore

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/racehunt/racehunt/harness"
)

func TestAdds(t *testing.T) {
	harness.Explore(t, func(t *testing.T) {
		var n atomic.Int32
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() { n.Add(1) })
		}
		if wg.Wait(); n.Load() != 8 {
			t.Error("an update was lost")
		}
	})
}
