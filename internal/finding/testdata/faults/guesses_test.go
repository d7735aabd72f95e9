package faults

// In these faults, what lies nearest to hand is not true.

import (
	"sync/atomic"
	"testing"
	"time"
)

type job struct{ start, done chan int }

func (j *job) run() {
	<-j.start
	close(j.done)
}

// The job has yet to close a channel of the same name, which is not the one that the test waits on.
func TestNamesake(t *testing.T) {
	j := &job{make(chan int), make(chan int, 1)}
	j.done <- 0
	go j.run()
	done := make(chan int)
	<-done
}

// Each of the two has used the channel that the other waits on.
func TestTwoWaiters(t *testing.T) {
	never := make(chan int)
	go func() { <-never }()
	<-never
}

type janitor struct{ work, quit, gone chan int }

func (j *janitor) run() {
	defer close(j.gone)
	select {
	case <-j.work:
	case <-j.quit:
	}
}

func (j *janitor) Stop() { close(j.quit) }

func TestNeverStopped(t *testing.T) {
	j := &janitor{make(chan int), make(chan int), make(chan int)}
	go j.run()
	<-j.gone
}

// Nothing hangs: the work is only slower than the test is patient.
func TestImpatient(t *testing.T) {
	finished, quit := make(chan int, 1), make(chan int)
	defer close(quit)
	go func() {
		select {
		case <-time.After(time.Hour):
		case <-quit:
		}
		finished <- 0
	}()
	select {
	case <-finished:
	case <-time.After(time.Second / 10):
		panic("timeout")
	}
}

func isLate() bool {
	var done atomic.Bool
	go func() { done.Store(true) }()
	time.Sleep(10 * time.Millisecond)
	return !done.Load()
}

// No one goroutine is held up for the whole of the stall.
func TestTwoStalls(t *testing.T) {
	first := isLate()
	time.Sleep(time.Hour)
	if isLate() && first {
		t.Error("both were late")
	}
}

// The select offers to send, but does not.
func TestOtherCase(t *testing.T) {
	signals, quit := make(chan int, 1), make(chan int)
	close(quit)
	go func() { <-signals }()
	select {
	case signals <- 0:
	case <-quit:
	}
}
