package small

import (
	"sync"
	"testing"
)

func TestLookupBesideReload(t *testing.T) {
	var mu sync.RWMutex
	tools := map[string]bool{"read": true}
	var wg sync.WaitGroup
	wg.Go(func() {
		mu.Lock()
		defer mu.Unlock()
		tools = map[string]bool{"read": true}
	})
	for range 2 {
		mu.RLock()
		if !tools["read"] {
			t.Error("read is gone")
		}
		mu.RUnlock()
	}
	wg.Wait()
}
