// Package report shows a run to people: in the terminal, and in files.
package report

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

const (
	barEvery  = 200 * time.Millisecond
	lineEvery = 10 * time.Second
	barWidth  = 20
)

// Status is how far a run has come.
type Status struct {
	Count int64   // of units done
	Unit  string  // such as "iterations"
	Share float64 // of the whole; 0 if that is unknown
	Extra string
}

// Progress shows a bar on a terminal, and elsewhere an occasional line. All
// other output goes through Print, so that the two do not mix.
type Progress struct {
	mu      sync.Mutex
	w       io.Writer
	columns int // 0 if w is no terminal
	drawn   bool
	stop    chan struct{}
	stopped sync.WaitGroup
}

// NewProgress starts showing status on w.
func NewProgress(w io.Writer, status func() Status) *Progress {
	p := &Progress{w: w, stop: make(chan struct{})}
	every := lineEvery
	if f, ok := w.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		if columns, _, err := term.GetSize(int(f.Fd())); err == nil {
			p.columns, every = max(columns, 40), barEvery
		}
	}
	start, resumed := time.Now(), status()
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
	return p
}

func (p *Progress) show(now, before Status, elapsed time.Duration) {
	text := fmt.Sprintf("%s %s, %s/s", Count(now.Count), now.Unit, Count(int64(float64(now.Count-before.Count)/elapsed.Seconds())))
	share := min(now.Share, 1)
	if share > before.Share {
		left := time.Duration(float64(elapsed) * (1 - share) / (share - before.Share))
		text = fmt.Sprintf("%3.0f%%  %s, %s left", 100*share, text, left.Round(time.Second))
	}
	if now.Extra != "" {
		text += ", " + now.Extra
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.columns == 0 {
		fmt.Fprintln(p.w, "racehunt:", text)
		return
	}
	filled := int(share * barWidth)
	text = "[" + strings.Repeat("=", filled) + strings.Repeat(" ", barWidth-filled) + "] " + text
	fmt.Fprint(p.w, "\r\x1b[K", text[:min(len(text), p.columns-1)])
	p.drawn = true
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

// Stop ends the display.
func (p *Progress) Stop() {
	close(p.stop)
	p.stopped.Wait()
	p.Print(p.w, "")
}

// Count writes n with commas.
func Count[N int | int64](n N) string {
	digits := fmt.Sprint(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Counted writes n and a noun, which takes an s unless n is 1.
func Counted[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}
