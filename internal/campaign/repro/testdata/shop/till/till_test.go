package till

import (
	"errors"
	"os/exec"
	"sync/atomic"
	"testing"
)

func TestChange(t *testing.T) {
	t.Fatal("wrong change")
	t.Fatal("negative change")
}

func TestPrinters(t *testing.T) {
	t.Run("first", func(t *testing.T) { _ = exec.Command("go", "version").Run() })
}

func TestDrawer(t *testing.T) {
	var shut atomic.Bool
	errs := make(chan error, 1)
	go func() {
		defer close(errs)
		if !shut.Load() {
			errs <- errors.New("the drawer is jammed")
		}
	}()
	shut.Store(true)
	for err := range errs {
		t.Errorf("cannot cash up: %v", err)
	}
}
