package pairs

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
)

// want: deadlock 1
func TestChannelLenFaulty(t *testing.T) {
	c := make(chan int, 1)
	offer := func() {
		if len(c) < cap(c) {
			c <- 1
		}
	}
	together(offer, offer)
}

func TestChannelLenFixed(t *testing.T) {
	c := make(chan int, 1)
	offer := func() {
		select {
		case c <- 1:
		default:
		}
	}
	together(offer, offer)
}

// want: panic 1
func TestCloseFaulty(t *testing.T) {
	done := make(chan bool)
	stop := func() {
		select {
		case <-done:
		default:
			close(done)
		}
	}
	together(stop, stop)
}

func TestCloseFixed(t *testing.T) {
	done := make(chan bool)
	stop := sync.OnceFunc(func() { close(done) })
	together(stop, stop)
}

func drain(t *testing.T, thorough bool) {
	work, quit, handled := make(chan int, 1), make(chan bool), 0
	together(func() {
		for {
			select {
			case <-work:
				handled++
			case <-quit:
				if thorough {
					handled += len(work)
				}
				return
			}
		}
	}, func() {
		work <- 1
		close(quit)
	})
	want(t, handled, 1)
}

// want: assert 0
func TestSelectFaulty(t *testing.T) { drain(t, false) }
func TestSelectFixed(t *testing.T)  { drain(t, true) }

func firstOrCancel(buffer int) {
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan int, buffer)
	go func() { result <- 1 }()
	go cancel()
	select {
	case <-result:
	case <-ctx.Done():
	}
}

// want: leak 0
func TestContextFaulty(t *testing.T) { firstOrCancel(0) }
func TestContextFixed(t *testing.T)  { firstOrCancel(1) }

func pipeline(watch bool) {
	g, ctx := errgroup.WithContext(context.Background())
	items := make(chan int)
	g.Go(func() error {
		if !watch {
			items <- 1
			return nil
		}
		select {
		case items <- 1:
		case <-ctx.Done():
		}
		return nil
	})
	g.Go(func() error {
		select {
		case <-items:
		case <-ctx.Done():
		}
		return nil
	})
	g.Go(func() error { return errors.New("unrelated failure") })
	_ = g.Wait()
}

// want: deadlock 0
func TestErrgroupFaulty(t *testing.T) { pipeline(false) }
func TestErrgroupFixed(t *testing.T)  { pipeline(true) }

func frames(t *testing.T, write func(w io.Writer, head, body string)) {
	r, w := io.Pipe()
	go func() {
		together(func() { write(w, "a", "1") }, func() { write(w, "b", "2") })
		w.Close()
	}()
	got, _ := io.ReadAll(r)
	want(t, string(got) == "a1b2" || string(got) == "b2a1", true)
}

// want: assert 1
func TestIOPipeFaulty(t *testing.T) {
	frames(t, func(w io.Writer, head, body string) { io.WriteString(w, head); io.WriteString(w, body) })
}

func TestIOPipeFixed(t *testing.T) {
	frames(t, func(w io.Writer, head, body string) { io.WriteString(w, head+body) })
}

func logLate(t *testing.T, wait bool) {
	var finished atomic.Bool
	started, ended := make(chan bool), make(chan bool)
	go func() {
		defer close(ended)
		started <- true
		finished.Store(true)
		t.Log("finished")
	}()
	if <-started; wait {
		<-ended
	}
}

// want: panic 1
func TestLateLogFaulty(t *testing.T) { logLate(t, false) }
func TestLateLogFixed(t *testing.T)  { logLate(t, true) }
