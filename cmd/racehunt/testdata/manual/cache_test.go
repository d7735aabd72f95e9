package app

import (
	"sync"
	"testing"
)

func TestCache(t *testing.T) {
	t.Run("evict", func(t *testing.T) {
		var cache sync.Map
		var wg sync.WaitGroup
		wg.Go(func() { cache.Delete("old") })
		cache.Store("new", true)
		wg.Wait()
		if _, ok := cache.Load("new"); !ok {
			t.Error("the new entry was evicted")
		}
	})
}
