package ledger

import (
	"sync"
	"testing"
)

func busy() {}

func TestTransfer(t *testing.T) {
	var a, b sync.Mutex
	transfer := func(from, to *sync.Mutex) {
		from.Lock()
		defer from.Unlock()
		busy()
		to.Lock()
		defer to.Unlock()
	}
	var wg sync.WaitGroup
	wg.Go(func() { transfer(&a, &b) })
	wg.Go(func() { transfer(&b, &a) })
	wg.Wait()
}
