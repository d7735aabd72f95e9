// Package transient logs the lookups that missed a tool while it was being reloaded.
package transient

import (
	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/registry"
	"github.com/racehunt/racehunt/scenarios/internal/unraced"
)

// Log accounts for the windows of the parent's registry. It needs no
// lock: its halves meet only once every goroutine has been waited for.
type Log struct {
	// Written under the registry's lock.
	windows int
	lengths []int32 // by window id

	// Written by the parent.
	transients int
	hits       []hit
}

// hit is a window that lookups of the parent fell into.
type hit struct {
	registry.Window
	lookups, firstIter, lastIter int
}

var changeEvents = [...]string{
	registry.Cleared:  "cleared the registry",
	registry.Refilled: "refilled the registry",
	registry.Replaced: "swapped the registry",
}

// Changed implements registry.Observer.
func (l *Log) Changed(c registry.Change) {
	if probe.Current.Tracing() {
		probe.Current.Event(1, changeEvents[c])
	}
}

// Returned implements registry.Observer. Every scenario puts back what it
// removes, so this sees every window.
func (l *Log) Returned(w registry.Window, length int) {
	unraced.Writes(&l.windows)
	l.windows++
	if w.ID >= len(l.lengths) {
		l.lengths = append(l.lengths, make([]int32, w.ID+32)...)
	}
	l.lengths[w.ID] = int32(length)
}

// Missed logs that the lookup for an iteration fell into a window.
func (l *Log) Missed(w registry.Window, iter int) {
	unraced.Writes(&l.transients)
	l.transients++
	// Only a tool's latest window can still be open.
	for i := len(l.hits) - 1; i >= 0; i-- {
		h := &l.hits[i]
		if h.ID == w.ID {
			h.lookups++
			h.firstIter, h.lastIter = min(h.firstIter, iter), max(h.lastIter, iter)
			return
		}
		if h.Tool == w.Tool {
			break
		}
	}
	l.hits = append(l.hits, hit{Window: w, lookups: 1, firstIter: iter, lastIter: iter})
}

// First returns the window of the first miss, if there was one.
func (l *Log) First() (w registry.Window, missed bool) {
	unraced.Reads(&l.transients)
	if len(l.hits) == 0 {
		return w, false
	}
	return l.hits[0].Window, true
}

// Report hands the log of a finished schedule to the worker.
func (l *Log) Report(schedule int) {
	unraced.Reads(&l.windows)
	unraced.Reads(&l.transients)
	probe.Current.Count("windows", l.windows)
	probe.Current.Count("transients", l.transients)
	if l.transients > 0 {
		probe.Current.Record(l.lines(schedule))
	}
}

// lines returns a line of JSON for each hit. There are millions in a run, so it
// does without encoding/json; the names are the scenarios', and need no escapes.
func (l *Log) lines(schedule int) []byte {
	out := make([]byte, 0, 176*len(l.hits))
	var site registry.Site
	var where string
	for i := range l.hits {
		h := &l.hits[i]
		if h.RemovedAt != site {
			site, where = h.RemovedAt, h.RemovedAt.String()
		}
		out = append(append(out, `{"tool":"`...), h.Tool...)
		out = appendInt(out, `","lookups":`, h.lookups)
		out = appendInt(out, `,"schedule":`, schedule)
		out = appendInt(out, `,"first_iter":`, h.firstIter)
		out = appendInt(out, `,"last_iter":`, h.lastIter)
		out = appendInt(out, `,"length":`, int(l.lengths[h.ID]))
		out = append(append(out, `,"removed_by":"`...), h.RemovedBy...)
		out = append(append(out, `","removed_at":"`...), where...)
		out = append(out, "\"}\n"...)
	}
	return out
}

func appendInt(out []byte, key string, n int) []byte {
	return unraced.AppendInt(append(out, key...), n)
}
