package runtime

import rhsched "internal/runtime/racehunt/sched"

// Invariant checks and the formatting of events run aside: they take no steps,
// hold no locks, and the race detector does not see them. So they change nothing
// about the schedule that they observe.

type rhInvariant struct {
	name  string
	check func() error
}

type rhAsideState struct {
	list          []*rhInvariant
	active        bool
	arena, global uintptr // the detector's bounds, while they are moved away
}

var rhChecks rhAsideState

type rhAsideError string

func (e rhAsideError) Error() string { return string(e) }

const (
	rhLockedAside rhAsideError = "a mutex that it needs is held"
	rhWaitedAside rhAsideError = "the check must not wait on a channel, a timer or a group"
)

func (a *rhAsideState) enter() {
	// The detector ignores addresses below these. On arm64 it compares them as signed numbers.
	const highest = ^uintptr(0) >> 1
	a.active, a.arena, a.global = true, racearenastart, racedatastart
	racearenastart, racedatastart = highest, highest
}

func (a *rhAsideState) leave() {
	if a.active {
		a.active, racearenastart, racedatastart = false, a.arena, a.global
	}
}

// rhAside returns f's error, or why f could not finish.
func rhAside(f func() error) (err error) {
	rhChecks.enter()
	defer func() {
		rhChecks.leave()
		switch r := recover().(type) {
		case nil:
		case rhAsideError:
			err = r
		default:
			panic(r)
		}
	}()
	return f()
}

// RhAside reports whether the caller runs aside, where mutexes are only looked at.
func RhAside() bool { return rhChecks.active && getg().rh != nil }

// RhNeedFree abandons what runs aside unless the mutex that it wants is free.
func RhNeedFree(free bool) {
	if !free {
		panic(rhLockedAside)
	}
}

func rhCheckInvariants() {
	if rhChecks.active || rh.sched.Late() {
		return
	}
	for _, inv := range rhChecks.list {
		if inv.check == nil {
			continue
		}
		var message string
		err := rhAside(func() error {
			err := inv.check()
			if err != nil {
				message = err.Error()
			}
			return err
		})
		if err == nil || err == rhLockedAside { //nolint:errorlint // the runtime has no package errors
			continue
		}
		if message == "" {
			message = err.Error()
		}
		inv.check = nil // it would stay broken, and fail again at each step
		rhFail(rhsched.Failure{Kind: rhsched.Invariant, Rule: inv.name, Message: message})
		return
	}
}
