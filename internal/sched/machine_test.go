package sched

import (
	"cmp"
	"slices"
)

// A program lists each goroutine's pending ops; goroutine 0 starts the others.
type program [][]Point

func touch(object uintptr, n int) []Point {
	return slices.Repeat([]Point{{Op: OpStore, Object: object, Site: uint32(object)}}, n)
}

func plan(strategy Strategy, seed uint64) *Plan {
	return &Plan{Strategy: strategy, Seed: seed, Limits: Limits{FairFrom: 1 << 40, MaxSteps: 1 << 40}}
}

// start begins a schedule whose first goroutine is running.
func start(s *Scheduler, p *Plan) *Task {
	s.Begin(p)
	s.Wake(s.Spawn(Point{}, nil))
	return s.Next()
}

// run plays prog as the runtime would, and returns who touched object 1, in order.
func (prog program) run(s *Scheduler, p *Plan) (order []int) {
	root := start(s, p)
	number, done := map[*Task]int{root: 0}, make([]int, len(prog))
	for i := 1; i < len(prog); i++ {
		t := s.Spawn(Point{}, nil)
		number[t] = i
		s.Wake(t)
	}
	for t := root; t != nil; {
		g := number[t]
		if done[g] > 0 && prog[g][done[g]-1].Object == 1 {
			order = append(order, g)
		}
		if done[g] == len(prog[g]) {
			s.Exit(t)
			t = s.Next()
		} else {
			done[g]++
			t = s.Step(t, prog[g][done[g]-1])
		}
	}
	return order
}

func script(choices []Choice) *Plan {
	p := plan(Scripted, 0)
	p.Choices = slices.SortedStableFunc(slices.Values(choices), func(a, b Choice) int {
		return cmp.Or(cmp.Compare(a.After, b.After), cmp.Compare(a.Step, b.Step))
	})
	return p
}
