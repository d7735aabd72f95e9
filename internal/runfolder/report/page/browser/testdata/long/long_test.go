package long

import (
	"sync"
	"sync/atomic"
	"testing"
)

// One update can be lost, after 100,000 steps that do no harm.
func TestLong(t *testing.T) {
	var warm, total atomic.Int64
	for range 100_000 {
		warm.Add(1)
	}
	bump := func() {
		total.Store(total.Load() + 1) // </script><img src=x onerror="document.title='taken'">
	}
	var wg sync.WaitGroup
	wg.Go(bump)
	wg.Go(bump)
	wg.Wait()
	if total.Load() != 2 {
		t.Error("<!--</script><img src=x onerror=\"document.title='taken'\"> \u202eevil")
	}
}

func TestRace(t *testing.T) {
	n, done := 0, make(chan bool)
	go func() {
		n++
		close(done)
	}()
	n++
	<-done
}
