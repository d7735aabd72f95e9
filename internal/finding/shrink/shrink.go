package shrink

import (
	"cmp"
	"context"
	"slices"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
)

// Smallest returns the smallest run it finds that has failed's fault: that with
// the least workload and stall, then the fewest preemptions, other choices and steps. When
// ctx ends it returns the best so far, which may be failed itself.
//
// That run may owe its steps to those before it in its process. So it also
// returns a larger one, which is more likely to repeat in a new process.
func Smallest(ctx context.Context, test runner.Test, failed *runner.Result) (smallest, sturdy *runner.Result) {
	s := &shrinker{lab: newLab(ctx, test, failed), best: failed}
	defer s.runner.Close()
	s.allow(8 * second)
	s.shrinkWorkload()
	budget := int64(2 * second)
	if failed.Stall > 0 { // a suite can have many of those, and their story is short
		budget /= 4
	}
	s.allow(budget / 2)
	s.leaveOutSubtests()
	s.allow(budget)
	s.merge()
	sturdy = s.best
	if test.Invented {
		return s.fewestCalls(), sturdy
	}
	// In a long run, what choices are left mostly keep one goroutine waiting.
	long := s.best.Steps > longRun && s.best.Preemptions <= 2
	s.least = 0
	if long {
		budget /= 8
	}
	s.allow(budget)
	s.best = s.prune(s.best)
	if !long && (s.best.Preemptions > 0 || len(s.best.Schedule.Params) > 0) {
		s.widen(budget / 4)
		s.allow(budget / 4)
		s.best = s.prune(s.best)
	}
	s.allow(second / 2)
	s.lowerValues()
	return s.best, sturdy
}

// A longRun has too many steps for trying schedules one by one to find much.
const longRun = 2000

// fewChoices can be dropped one by one about as quickly as holds can be halved.
const fewChoices = 6

// merge joins the stretches of each goroutine, as far as the fault allows.
func (s *shrinker) merge() {
	if len(s.best.Choices) <= fewChoices || s.crash || s.fault.Kind == sched.Livelock {
		return
	}
	traced := s.run(s.best.Schedule, runner.Steps)
	if !s.fails(traced) {
		return
	}
	c := newCourse(traced)
	// The choices that holds come to are taken from a new process, since a replay starts in one.
	offer := func(holds []sched.Hold) bool {
		s.runner.Close()
		return s.offer(s.run(c.ordered(holds), runner.Verdict))
	}
	// A cold run costs a process. So does a race, which each process reports only once.
	if plan := &traced.Schedule.Plan; plan.Cold && !traced.Schedule.Scope.Whole && s.fault.Kind != sched.Race {
		plan.Cold = false
		holds, warm := s.fewestHolds(c)
		plan.Cold, s.isolated = true, false
		if warm != nil && offer(holds) {
			return
		}
	}
	if holds, fewest := s.fewestHolds(c); fewest != nil && !offer(holds) {
		s.offer(fewest)
	}
}

// widen looks further afield, since pruning stops at a local minimum. Each way gets so much work.
func (s *shrinker) widen(each int64) {
	if s.best.Preemptions > 1 {
		if traced := s.run(s.best.Schedule, runner.Steps); traced != nil {
			s.tender = preemptedSites(traced)
		}
	}
	s.allow(each)
	s.enumerate(1)
	s.allow(each)
	for seed := uint64(1); seed <= 4 && len(s.best.Choices) > 3; seed++ {
		if other := s.search(s.best.Schedule, seed, 2000); other != nil {
			s.offer(s.prune(other))
		}
	}
	s.allow(each)
	for s.exchange() {
	}
	s.allow(each)
	s.enumerate(4)
}

type shrinker struct {
	*lab
	best   *runner.Result
	tender []uint32 // sites after which a preemption has helped the fault along
}

// promising returns r's forks, with the earliest few at each tender site in front.
func (s *shrinker) promising(r *runner.Result) []fork {
	var front, rest []fork
	taken := map[uint32]int{}
	for _, f := range forks(r) {
		taken[f.site]++
		if slices.Contains(s.tender, f.site) && taken[f.site] <= maxWays {
			front = append(front, f)
		} else {
			rest = append(rest, f)
		}
	}
	return append(front, rest...)
}

func compare(a, b *runner.Result) int {
	return cmp.Or(cmp.Compare(stallClass(a.Stall), stallClass(b.Stall)), cmp.Compare(a.Preemptions, b.Preemptions), cmp.Compare(len(a.Choices), len(b.Choices)), cmp.Compare(a.Steps, b.Steps))
}

// offer keeps r if it fails and is the smallest yet.
func (s *shrinker) offer(r *runner.Result) bool {
	better := s.fails(r) && compare(r, s.best) < 0
	if better {
		s.best = r
	}
	return better
}

// couldBeat reports whether a schedule of that size would be worth running.
func (s *shrinker) couldBeat(preemptions, choices int) bool {
	return cmp.Or(cmp.Compare(preemptions, s.best.Preemptions), cmp.Compare(choices, len(s.best.Choices))) < 0
}

// prune drops r's choices, in ever shorter runs, for as long as it still fails.
func (l *lab) prune(r *runner.Result) *runner.Result {
	for again := true; again; {
		again = false
		for size := len(r.Choices); size > 0; size = halve(size) {
			stride := size
			if size == 2 { // a switch and its return can stand anywhere
				stride = 1
			}
			// From the end, where choices made after the failure are.
			for end := len(r.Choices); end > 0 && !l.spent(); end = min(end-stride, len(r.Choices)) {
				from := max(end-size, 0)
				fewer := l.once(r.Schedule.With(without(r.Choices, from, end-from)), runner.Verdict)
				if l.fails(fewer) && compare(fewer, r) < 0 {
					r, again = fewer, true
				}
			}
		}
	}
	return r
}

// halve returns the next size after size, by way of 2 and 1.
func halve(size int) int {
	if size == 3 {
		return 2
	}
	return size / 2
}

// enumerate tries every schedule of up to depth choices that could beat the best.
func (s *shrinker) enumerate(depth int) {
	if !s.couldBeat(0, 1) || s.crash {
		return
	}
	usual := s.run(s.best.Schedule.With(nil), runner.Steps)
	if usual == nil {
		return
	}
	level := []*runner.Result{usual}
	for range depth {
		var next []*runner.Result
		for _, r := range level {
			for _, f := range s.promising(r) {
				if s.spent() {
					return
				}
				if f.made < len(r.Choices) || !s.couldBeat(r.Preemptions+count(f.preempts), f.made+1) {
					continue
				}
				if child := s.run(f.taken(r), runner.Steps); !s.offer(child) && child != nil && len(child.Choices) > f.made {
					next = append(next, child)
				}
			}
		}
		level = next
	}
}

// exchange puts one new choice in place of two, or of a preemption, or of one
// that takes more steps. It reports whether that helped.
func (s *shrinker) exchange() bool {
	best := s.best
	for _, size := range []int{2, 1} {
		for from := len(best.Choices) - size; from >= 0 && !s.spent() && !s.crash; from-- {
			base := s.run(best.Schedule.With(without(best.Choices, from, size)), runner.Steps)
			if base == nil {
				continue
			}
			// Choices that did not fit without the dropped ones may fit again.
			wanted := *base
			wanted.Choices = without(best.Choices, from, size)
			for _, f := range s.promising(base) {
				if s.spent() {
					return false
				}
				f.made = min(f.made, len(wanted.Choices))
				if base.Preemptions+count(f.preempts) <= best.Preemptions && s.offer(s.once(f.added(&wanted), runner.Verdict)) {
					return true
				}
			}
		}
	}
	return false
}

// lowerValues moves the program's own choices and randomness towards 0.
func (s *shrinker) lowerValues() {
	keep := func(schedule runner.Schedule) bool {
		r := s.once(schedule, runner.Verdict)
		ok := s.fails(r) && r.Preemptions <= s.best.Preemptions && len(r.Choices) <= len(s.best.Choices)
		if ok {
			s.best = r
		}
		return ok
	}
	for i := 0; i < len(s.best.Choices); i++ {
		for low, high := int32(1), s.best.Choices[i].Value; low < high && i < len(s.best.Choices) && !s.spent(); {
			choices, middle := slices.Clone(s.best.Choices), low+(high-low)/2
			choices[i].Value = middle
			if keep(s.best.Schedule.With(choices)) {
				high = middle
			} else {
				low = middle + 1
			}
		}
	}
	if plain := s.best.Schedule; plain.Plan.Data != 0 {
		plain.Plan.Data = 0
		keep(plain)
	}
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}
