package shrink

import (
	"cmp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A suspect is something in a failing run that could have gone otherwise.
type suspect struct {
	move   int
	waited bool  // the move could have been made sooner
	value  int32 // or else with this case or value
	standing
}

// A standing says how likely a suspect is: the lowest is tried first.
type standing int

const (
	essential standing = iota // without it the run does not fail
	inProgram
	inLibrary // of Go's own
	input     // another order says more than another input
)

// likeSuspects is how many are tried that have the same sites.
const likeSuspects = 2

// suspects lists them, the likeliest first, and among equals the nearest to the failure.
func (q *inquiry) suspects() []suspect {
	held, pinned := map[int]bool{}, map[int]bool{}
	for _, h := range q.fewest {
		if h.Case == 0 {
			held[int(h.Rank)] = true
		} else {
			pinned[int(h.Rank)] = true
		}
	}
	var all []suspect
	for i := range q.moves {
		m := &q.moves[i]
		standing := func(matters bool) standing {
			if matters {
				return essential
			}
			return q.standingOf(m)
		}
		if m.ready < min(i, q.end) {
			all = append(all, suspect{move: i, waited: true, standing: standing(held[i])})
		}
		if i >= q.end {
			continue
		}
		for v := range int32(64) {
			if m.cases&(1<<v) != 0 && v != m.taken {
				all = append(all, suspect{move: i, value: v, standing: standing(pinned[i])})
			}
		}
		if m.Arg != 0 || m.option {
			all = append(all, suspect{move: i, standing: input})
		} else if m.Op == sched.OpChoose {
			for v := range int32(min(m.Object, maxWays)) - 1 {
				all = append(all, suspect{move: i, value: v + 1, standing: input})
			}
		}
	}
	// The end of an endless run is no nearer to the cause than its start.
	if q.Fault.Kind != sched.Livelock {
		slices.Reverse(all)
	}
	slices.SortStableFunc(all, func(a, b suspect) int { return cmp.Compare(a.standing, b.standing) })
	seen := map[[3]uint32]int{}
	return slices.DeleteFunc(all, func(s suspect) bool {
		m := &q.moves[s.move]
		like := [3]uint32{m.Site, uint32(s.value)}
		if s.waited {
			like = [3]uint32{m.from.Site, q.moves[m.ready].Site, 1}
		}
		seen[like]++
		return s.standing != essential && seen[like] > likeSuspects
	})
}

func (q *inquiry) standingOf(m *move) standing {
	for _, f := range q.Stacks[m.Stack] {
		if !f.Std {
			return inProgram
		}
		if m.cases != 0 && !isRuntime(f.Func) { // a select is that of the code that holds it
			break
		}
	}
	return inLibrary
}

func isProgram(f wire.Frame) bool { return !f.Std }

func isRuntime(function string) bool { return strings.HasPrefix(function, "runtime.") }
