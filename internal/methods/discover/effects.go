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
	elects    bool   // it lets one caller through, by a compare-and-swap or a Once
	joins     bool   // it waits for a WaitGroup
	phase     phase  // how far it gets
	measures  bool   // it passes on how much time has gone by
	chains    bool   // it returns its receiver
	files     bool   // it opens or changes files
	raw       string // the C function or system call that it reaches
	solitary  string // a sibling that it calls with no lock held, though that is for one goroutine at a time

	// These leave out what it does through its exported siblings.
	syncsItself  bool
	writesItself bool // to a field of its receiver, with no lock held

	touches  fields
	writes   fields
	mutates  fields // those that it writes otherwise than by replacing the whole value
	bare     fields // those that it writes with no lock held
	counts   fields // those that it adds to atomically
	installs fields // those in which it puts a new channel, lock or the like, with no lock held and no election won
	locked   fields // those that it touches with a lock held
	locks    fields // those of them that the very function which took the lock touches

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
	return &effects{touches: fields{}, writes: fields{}, mutates: fields{}, bare: fields{}, counts: fields{}, installs: fields{}, locked: fields{}, locks: fields{}}
}

// reach returns the effects of fn and of all that it calls in the package.
func (p *source) reach(fn *types.Func) *effects {
	type visited struct {
		event
		phase
		delegated bool
	}
	all, seen := newEffects(), map[visited]bool{}
	var visit func(at event, delegated bool)
	visit = func(at event, delegated bool) {
		// Unless fn itself takes a function, one that is passed around is the package's own.
		if at.callee == nil && (at.value == nil || at.value.IsField() || takesFunction(fn)) {
			all.phase = all.phase.after(at)
		}
		e := p.direct[at.callee]
		if e == nil || seen[visited{at, all.phase, delegated}] {
			return
		}
		seen[visited{at, all.phase, delegated}] = true
		if at.callee != fn.Origin() && at.callee.Exported() && owner(at.callee) == owner(fn) {
			delegated = true
			if !at.locked && notConcurrent.MatchString(p.doc(at.callee)) {
				all.solitary = cmp.Or(all.solitary, at.callee.Name())
			}
		}
		if !delegated {
			all.syncsItself = all.syncsItself || e.syncs
			all.writesItself = all.writesItself || !at.locked && slices.ContainsFunc(fieldsOf(owner(fn).Type()), func(f *types.Var) bool { return e.bare[f] })
		}
		all.joins, all.measures = all.joins || e.joins, all.measures || e.measures
		all.syncs, all.waits, all.tries = all.syncs || e.syncs, all.waits || e.waits, all.tries || e.tries
		all.piecewise = all.piecewise || e.piecewise || e.syncs && at.inLoop && !at.locked
		all.chains, all.elects = all.chains || e.chains, all.elects || e.elects
		all.files, all.raw = all.files || e.files, cmp.Or(all.raw, e.raw)
		maps.Copy(all.touches, e.touches)
		maps.Copy(all.writes, e.writes)
		maps.Copy(all.mutates, e.mutates)
		maps.Copy(all.counts, e.counts)
		maps.Copy(all.locked, e.locked)
		maps.Copy(all.locks, e.locked)
		if at.locked {
			maps.Copy(all.locked, e.touches)
		} else {
			maps.Copy(all.bare, e.bare)
		}
		if !at.locked && !all.elects {
			maps.Copy(all.installs, e.installs)
		}
		for _, next := range e.events {
			visit(event{next.callee, next.value, at.inLoop || next.inLoop, at.locked || next.locked}, delegated)
		}
	}
	visit(event{callee: fn.Origin()}, false)
	return all
}

// owner returns the type that declares a method, or nil for a function.
func owner(fn *types.Func) *types.TypeName {
	if receiver := fn.Signature().Recv(); receiver != nil && namedIn(receiver.Type()) != nil {
		return namedIn(receiver.Type()).Obj()
	}
	return nil
}

// fieldsOf returns those of a named struct, or of one that t points to.
func fieldsOf(t types.Type) []*types.Var {
	if named := namedIn(t); named != nil {
		if s, ok := named.Origin().Underlying().(*types.Struct); ok {
			return slices.Collect(s.Fields())
		}
	}
	return nil
}

func takesFunction(fn *types.Func) bool {
	return slices.ContainsFunc(slices.Collect(fn.Signature().Params().Variables()), func(param *types.Var) bool {
		_, is := param.Type().Underlying().(*types.Signature)
		return is
	})
}
