package worker

import (
	"cmp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// leaks counts the goroutines that the schedule has left behind.
func (w *worker) leaks(s *sched.Scheduler) (leaks []wire.Leak) {
	for t := s.Living(); t != nil; t = t.Next() {
		leak := w.leak(t)
		if leak.Func == "" {
			continue
		}
		i, found := slices.BinarySearchFunc(leaks, leak, func(a, b wire.Leak) int {
			return cmp.Or(cmp.Compare(a.Func, b.Func), a.Line-b.Line)
		})
		if !found {
			leaks = slices.Insert(leaks, i, leak)
		}
		leaks[i].N++
	}
	return leaks
}

// leak names a surviving goroutine, or returns the zero value if it is no leak.
func (w *worker) leak(t *sched.Task) wire.Leak {
	if t.Resident() || t.InOnce > 0 || t.Invented() {
		return wire.Leak{}
	}
	if w.InBubble(t) { // synctest panics for those, so a test that passes has expected them
		return wire.Leak{}
	}
	pcs, waitsFor := w.Inspect(t)
	frames := w.symbols.frames(pcs)
	leak := wire.Leak{Func: funcName(t.Entry)}
	if origin := w.symbols.siteFrames(t.Origin.Site); len(origin) > 0 {
		leak.Line = origin[max(slices.IndexFunc(origin, func(f wire.Frame) bool { return !f.Std }), 0)].Line
	}
	if own, ok := outermost(frames, func(f wire.Frame) bool { return !f.Std && !strings.HasPrefix(f.Func, "golang.org/x/net/http2.") }); ok {
		leak.Func = own.Func
	} else if idleConnection(frames, waitsFor) {
		return wire.Leak{}
	} else if library, ok := outermost(frames, func(f wire.Frame) bool { return !strings.Contains(f.Func, ".gowrap") }); ok {
		leak.Func = library.Func
	}
	return leak
}

func outermost(frames []wire.Frame, fits func(wire.Frame) bool) (wire.Frame, bool) {
	for _, f := range slices.Backward(frames) {
		if fits(f) {
			return f, true
		}
	}
	return wire.Frame{}, false
}

// idlers are where the goroutines of an HTTP connection wait between requests.
var idlers = []string{
	"persistConn).writeLoop", "(*conn).serve", "connReader).backgroundRead",
	"ClientConn).readLoop", "serverConn).serve", "serverConn).readFrames",
}

func idleConnection(frames []wire.Frame, waitsFor string) bool {
	return slices.ContainsFunc(frames, func(f wire.Frame) bool {
		// This one also waits for a response's body to be closed, but not on the socket.
		if strings.HasSuffix(f.Func, "persistConn).readLoop") {
			return waitsFor == "IO wait"
		}
		return slices.ContainsFunc(idlers, func(name string) bool { return strings.HasSuffix(f.Func, name) })
	})
}
