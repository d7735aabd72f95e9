// Package landmark moves a schedule's choices from one run to another that takes
// other steps. It knows goroutines and steps by their places in the program,
// which extra goroutines and steps elsewhere do not shift.
package landmark

import (
	"slices"
	"sync"

	"github.com/racehunt/racehunt/internal/sched"
)

// A Map holds one run's landmarks. G is the place of a goroutine, and S that of a step.
type Map[G, S comparable] struct {
	births  map[uint64]nth[G] // by key
	byBirth map[nth[G]]uint64
	born    map[G]int

	visits  map[position]nth[S]
	byVisit map[visit[S]]uint32
	visited map[visit[S]]int
}

// An nth is one of the goroutines or steps at a place, counted from 1.
type nth[P comparable] struct {
	at P
	n  int
}

// A position is a step, by its goroutine's own count.
type position struct {
	goroutine uint64
	step      uint32
}

type visit[S comparable] struct {
	goroutine uint64
	nth[S]
}

// New returns an empty Map.
func New[G, S comparable]() *Map[G, S] {
	return &Map[G, S]{map[uint64]nth[G]{}, map[nth[G]]uint64{}, map[G]int{}, map[position]nth[S]{}, map[visit[S]]uint32{}, map[visit[S]]int{}}
}

// AddGoroutine adds the next goroutine at a place.
func (m *Map[G, S]) AddGoroutine(key uint64, at G) {
	m.born[at]++
	birth := nth[G]{at, m.born[at]}
	m.births[key], m.byBirth[birth] = birth, key
}

// AddStep adds a goroutine's next step at a place.
func (m *Map[G, S]) AddStep(goroutine uint64, step uint32, at S) {
	place := visit[S]{goroutine, nth[S]{at: at}}
	m.visited[place]++
	m.SetStep(goroutine, step, at, m.visited[place])
}

// SetStep says that a step was its goroutine's nth at a place.
func (m *Map[G, S]) SetStep(goroutine uint64, step uint32, at S, n int) {
	m.visits[position{goroutine, step}], m.byVisit[visit[S]{goroutine, nth[S]{at, n}}] = nth[S]{at, n}, step
}

// Step returns what SetStep was told of a step, or zeros.
func (m *Map[G, S]) Step(goroutine uint64, step uint32) (at S, n int) {
	v := m.visits[position{goroutine, step}]
	return v.at, v.n
}

// maxRuns bounds one refit. Each run gets past at least one more place where
// the steps differ, and an edit or a first use makes only a few.
const maxRuns = 8

// Refit has try run choices that were made in another run, whose landmarks then gives
// if they are needed. try returns the landmarks of its own run, by which the choices
// are moved for the next, or nil once it is content.
func Refit[G, S comparable](choices []sched.Choice, then func() *Map[G, S], try func([]sched.Choice) *Map[G, S]) {
	latest, then := choices, sync.OnceValue(then)
	for range maxRuns {
		now := try(latest)
		if now == nil {
			return
		}
		moved := now.place(choices, then())
		if slices.Equal(moved, latest) {
			return
		}
		latest = moved
	}
}

// place returns choices that were made in another run, placed in this one.
func (m *Map[G, S]) place(choices []sched.Choice, from *Map[G, S]) []sched.Choice {
	goroutine := func(key uint64) uint64 {
		was, known := from.births[key]
		if other, ok := m.byBirth[was]; known && ok && m.births[key].at != was.at {
			return other
		}
		return key
	}
	moved := slices.Clone(choices)
	shifts := map[uint64]uint32{} // the latest of each goroutine, for the steps that this run did not reach
	for i, c := range choices {
		after := goroutine(c.After)
		if step, ok := m.byVisit[visit[S]{after, from.visits[position{c.After, c.Step}]}]; ok {
			shifts[c.After] = step - c.Step
		}
		moved[i].After, moved[i].Step, moved[i].Run = after, c.Step+shifts[c.After], goroutine(c.Run)
	}
	return moved
}
