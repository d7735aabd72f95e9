package calls

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/probe"
)

// judgeAimed returns what a program's log could tell of: a hang, or any panic, even if a serial order has one too.
func (t *trial) judgeAimed() *fault {
	switch {
	case t.crashed:
		stage.Stage(probe.Plain, callSteps) // which closes the part that Convict tells of
		f := &fault{kind: crash, alone: t.oneByOne()}
		if site := t.panicSite.Load(); site != nil { // the same calls may panic elsewhere too, so they are not kept apart
			f.avoid = *site
		}
		if f.avoid != "" && probe.Current.Param(f.avoid) == 1 {
			return nil
		}
		return f
	case len(t.blocked()) > 0:
		f := t.judge()
		if f != nil { // two hangs of different methods are not one
			var names []string
			for _, i := range t.blocked() {
				names = append(names, t.calls[i].Name)
			}
			slices.Sort(names)
			f.rule = strings.Join(slices.Compact(names), " ")
		}
		return f
	}
	return nil
}

// notePanic is deferred around call i, and keeps the line at which that panics.
func (t *trial) notePanic(i int) {
	if _, ended := t.span(i); ended > 0 {
		return
	}
	var callers [64]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if !strings.HasPrefix(frame.Function, "runtime.") {
			site := fmt.Sprintf("panic in %s at %d", frame.Function, frame.Line)
			t.panicSite.Store(&site)
			return
		}
	}
}

// oneByOne reports whether each call had returned before the next began.
func (t *trial) oneByOne() bool {
	begun := t.begun()
	for n := 1; n < len(begun); n++ {
		if !t.precedes(begun[n-1], begun[n]) {
			return false
		}
	}
	return true
}
