// Package pairs holds a faulty and a fixed version of one small program for each
// primitive. The line above a faulty one gives the kind of its finding, and the
// fewest preemptions that show it.
package pairs

import (
	"sync"
	"testing"
)

// together runs the functions at once, and waits for them.
func together(fs ...func()) {
	var wg sync.WaitGroup
	for _, f := range fs {
		wg.Go(f)
	}
	wg.Wait()
}

func want[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
