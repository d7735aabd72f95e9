// Package report shows a run to people: in the terminal, and in files.
package report

import (
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/racehunt/racehunt/internal/text"

	"golang.org/x/term"
)

const (
	barEvery  = 200 * time.Millisecond
	lineEvery = 10 * time.Second
	barWidth  = 20
	paceEvery = 5 * time.Second
)

// Iterations is the Unit of a scenario. They all cost about the same, so their pace says how long the rest will take.
// Schedules do not: one test's can take a million times as long as another's, and many searches end early.
const Iterations = "iterations"

// Status is how far a run has come.
type Status struct {
	Count int64   // of units done
	Unit  string  // such as Iterations
	Share float64 // of the whole; 0 if that is unknown
	Extra string
	// Preparing, if set, is all that there is to say: what is done before the search.
	Preparing string
}

// Progress shows a bar on a terminal, and elsewhere an occasional line. All
// other output goes through Print, so that the two do not mix.
type Progress struct {
	mu      sync.Mutex
	w       io.Writer
	columns int // 0 if w is no terminal
	drawn   bool
	pace    pace
	stop    chan struct{}
	stopped sync.WaitGroup
}

// NewProgress returns a display on w, which shows nothing until Start.
func NewProgress(w io.Writer) *Progress {
	p := &Progress{w: w}
	if f, ok := w.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		if columns, _, err := term.GetSize(int(f.Fd())); err == nil {
			p.columns = max(columns, 40)
		}
	}
	return p
}

// Start shows status until Stop, after which it may be called again.
func (p *Progress) Start(status func() Status) {
	every := lineEvery
	if p.columns > 0 {
		every = barEvery
	}
	start, resumed := time.Now(), status()
	p.stop, p.pace = make(chan struct{}), pace{share: resumed.Share}
	p.stopped.Go(func() {
		ticks := time.NewTicker(every)
		defer ticks.Stop()
		for {
			select {
			case <-ticks.C:
				p.show(status(), resumed, time.Since(start))
			case <-p.stop:
				return
			}
		}
	})
}

func (p *Progress) show(now, before Status, elapsed time.Duration) {
	rate := int64(float64(now.Count-before.Count) / elapsed.Seconds())
	words := fmt.Sprintf("%v in, %s %s, %s/s", elapsed.Round(time.Second), text.Count(now.Count), now.Unit, text.Count(rate))
	share := min(now.Share, 1)
	if share > 0 {
		words = fmt.Sprintf("%3.0f%%  %s", 100*share, words)
	}
	p.pace.observe(share, elapsed)
	if now.Unit == Iterations && p.pace.steady {
		words += fmt.Sprintf(", about %v left", p.pace.left(share).Round(time.Second))
	}
	if now.Extra != "" {
		words += ", " + now.Extra
	}
	if now.Preparing != "" {
		words = fmt.Sprintf("%v in, %s", elapsed.Round(time.Second), now.Preparing)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.columns == 0 {
		fmt.Fprintln(p.w, "racehunt:", words)
		return
	}
	filled := int(share * barWidth)
	words = "[" + strings.Repeat("=", filled) + strings.Repeat(" ", barWidth-filled) + "] " + words
	fmt.Fprint(p.w, "\r\x1b[K", words[:min(len(words), p.columns-1)])
	p.drawn = true
}

// A pace is how fast the share has grown of late.
type pace struct {
	at     time.Duration // of the last measurement
	share  float64       // by then
	rate   float64       // per second
	steady bool          // it is within a fifth of the rate before
}

func (p *pace) observe(share float64, elapsed time.Duration) {
	if elapsed-p.at < paceEvery {
		return
	}
	rate := (share - p.share) / (elapsed - p.at).Seconds()
	*p = pace{at: elapsed, share: share, rate: rate, steady: math.Abs(rate-p.rate) < rate/5}
}

func (p *pace) left(share float64) time.Duration {
	return time.Duration((1 - share) / p.rate * float64(time.Second))
}

// Print writes text to w, clear of the bar.
func (p *Progress) Print(w io.Writer, text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.drawn {
		fmt.Fprint(p.w, "\r\x1b[K")
		p.drawn = false
	}
	fmt.Fprint(w, text)
}

// Log prints a step of the run, unless there is a bar to show it.
func (p *Progress) Log(step string) {
	if p.columns == 0 {
		p.Print(p.w, "racehunt: "+step+"\n")
	}
}

// Write is Print to the display's own writer.
func (p *Progress) Write(text []byte) (int, error) {
	p.Print(p.w, string(text))
	return len(text), nil
}

// Stop ends the display.
func (p *Progress) Stop() {
	close(p.stop)
	p.stopped.Wait()
	p.Print(p.w, "")
}
