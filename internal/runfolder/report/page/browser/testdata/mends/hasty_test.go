//go:build hasty

package mends

import (
	"sync/atomic"
	"testing"
	"time"
)

func TestHasty(t *testing.T) {
	var done atomic.Bool
	go done.Store(true)
	if time.Sleep(40 * time.Millisecond); !done.Load() {
		t.Error("not done")
	}
}
