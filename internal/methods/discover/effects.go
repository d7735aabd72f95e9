package discover

import (
	"cmp"
	"go/types"
	"maps"
	"slices"
)

type fields = map[*types.Var]bool

// effects are what a function does, as far as its package's source shows.
type effects struct {
	syncs     bool   // it uses a lock, an atomic, a channel or the like
	piecewise bool   // it does so for each of several parts
	waits     bool   // for another goroutine, by other means than a lock
	tries     bool   // it goes another way if a lock is taken
	joins     bool   // it waits for a WaitGroup
	phase     phase  // how far it gets
	measures  bool   // it passes on how much time has gone by
	bare      bool   // it writes a field with no lock held
	chains    bool   // it returns its receiver
	files     bool   // it opens or changes files
	raw       string // the C function or system call that it reaches

	touches fields
	writes  fields
	mutates fields // those that it writes otherwise than by replacing the whole value
	locked  fields // those that it touches with a lock held

	events []event // in order, with the deferred ones last
}

// An event is a call of a function, or else a write or a call of a function value.
type event struct {
	callee         *types.Func
	value          *types.Var // the field or parameter that holds the function
	inLoop, locked bool
}

// A phase tells a method that announces its work, runs the caller's function, and
// then records the outcome, as a circuit breaker does. Others may see it in between.
type phase int

const (
	unannounced phase = iota
	announced
	calledBack
	recorded
)

func (p phase) after(e event) phase {
	switch {
	case e.value != nil && !e.locked && p == announced, e.value == nil && (p == unannounced || p == calledBack):
		return p + 1
	}
	return p
}

func newEffects() *effects {
	return &effects{touches: fields{}, writes: fields{}, mutates: fields{}, locked: fields{}}
}

// reach returns the effects of fn and of all that it calls in the package.
func (p *source) reach(fn *types.Func) *effects {
	type visited struct {
		event
		phase
	}
	all, seen := newEffects(), map[visited]bool{}
	var visit func(event)
	visit = func(at event) {
		// Unless fn itself takes a function, one that is passed around is the package's own.
		if at.callee == nil && (at.value == nil || at.value.IsField() || takesFunction(fn)) {
			all.phase = all.phase.after(at)
		}
		e := p.direct[at.callee]
		if e == nil || seen[visited{at, all.phase}] {
			return
		}
		seen[visited{at, all.phase}] = true
		all.joins, all.measures = all.joins || e.joins, all.measures || e.measures
		all.syncs, all.waits, all.tries = all.syncs || e.syncs, all.waits || e.waits, all.tries || e.tries
		all.piecewise = all.piecewise || e.piecewise || e.syncs && at.inLoop && !at.locked
		all.chains, all.bare = all.chains || e.chains, all.bare || e.bare && !at.locked
		all.files, all.raw = all.files || e.files, cmp.Or(all.raw, e.raw)
		maps.Copy(all.touches, e.touches)
		maps.Copy(all.writes, e.writes)
		maps.Copy(all.mutates, e.mutates)
		maps.Copy(all.locked, e.locked)
		if at.locked {
			maps.Copy(all.locked, e.touches)
		}
		for _, next := range e.events {
			visit(event{next.callee, next.value, at.inLoop || next.inLoop, at.locked || next.locked})
		}
	}
	visit(event{callee: fn.Origin()})
	return all
}

func takesFunction(fn *types.Func) bool {
	return slices.ContainsFunc(slices.Collect(fn.Signature().Params().Variables()), func(param *types.Var) bool {
		_, is := param.Type().Underlying().(*types.Signature)
		return is
	})
}
