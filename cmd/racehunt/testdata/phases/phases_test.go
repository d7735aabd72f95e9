// Package small can be held in any phase of a run, by a file of that name in $GATES.
package small

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func exists(name string) bool {
	_, err := os.Stat(filepath.Join(os.Getenv("GATES"), name))
	return err == nil
}

// hold computes for ever, since a sleep would take no real time.
func hold(phase string) {
	if exists(phase) && (phase == "plain") == (os.Getenv("RACEHUNT_PLAIN") != "") {
		if phase == "plain" {
			time.Sleep(500 * time.Millisecond) // for go test to pass on the failures before this
			os.WriteFile(filepath.Join(os.Getenv("GATES"), "held"), nil, 0o666)
		}
		println("is held")
		for {
		}
	}
}

func TestMain(m *testing.M) {
	m.Run()
	hold("teardown")
}

func TestAlways(t *testing.T) { t.Error("it always fails") }

func TestSlow(t *testing.T) { hold("census") }

var runs int

func TestRare(t *testing.T) {
	runs++
	var n atomic.Int32
	var wg sync.WaitGroup
	for range 2 {
		wg.Go(func() { n.Store(n.Load() + 1) })
	}
	if wg.Wait(); n.Load() != 2 && os.Getenv("RACEHUNT_PLAIN") == "" {
		if runs <= 2 { // the search has needed more
			hold("judging")
		}
		t.Error("an update was lost")
	}
}

func TestOutside(t *testing.T) {
	if err := exec.Command("true").Run(); err != nil {
		t.Skip(err)
	}
	t.Error("it fails natively")
}

func TestLast(t *testing.T) { hold("plain") }
