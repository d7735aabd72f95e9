package finding

import (
	"fmt"
	"slices"

	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/text"
)

// A spinner is a goroutine that goes round for ever.
type spinner struct {
	sentence string
	at       trace.Frame
}

// loopShown is how many steps of an endless loop a trace keeps.
const loopShown = 200

// findLoop names the goroutines that fill the end of a livelock, and cuts the
// trace soon after the last thing that was not part of that.
func (s *story) findLoop() {
	type site struct{ goroutine, stack int }
	steps := s.run.Steps
	looping, places := map[site]bool{}, map[int][]string{}
	var spinners []*trace.Step
	s.cycling = map[int]bool{}
	for i := len(steps) * 3 / 4; i < len(steps); i++ {
		step := &steps[i]
		if at := (site{step.Goroutine, step.Stack}); !looping[at] {
			looping[at], s.cycling[at.goroutine] = true, true
			if place := s.run.Top(step).Place(); place != "" && step.Goroutine != trace.Clock && !slices.Contains(places[at.goroutine], place) {
				places[at.goroutine] = append(places[at.goroutine], place)
				if len(places[at.goroutine]) == 1 {
					spinners = append(spinners, step)
				}
			}
		}
	}
	slices.SortFunc(spinners, func(a, b *trace.Step) int { return a.Goroutine - b.Goroutine })
	for _, step := range spinners {
		slices.Sort(places[step.Goroutine])
		for _, other := range stepsOf(s.run, step.Goroutine, step.N, 1) {
			if meaningful(s.run, other) && (!meaningful(s.run, step) || s.run.Top(other).Line < s.run.Top(step).Line) {
				step = other
			}
		}
		s.loop = append(s.loop, spinner{at: s.run.Top(step), sentence: fmt.Sprintf("%s goes round `%s` for ever (%s)",
			s.run.Who(step), s.code(s.run.Top(step)), text.List(places[step.Goroutine], 4))})
	}
	end := len(steps)
	for end > 0 && looping[site{steps[end-1].Goroutine, steps[end-1].Stack}] && !steps[end-1].Chosen {
		end--
	}
	s.repeatsFrom = end + 1
	end = min(end+loopShown, len(steps))
	s.run.Steps, s.run.Omitted = steps[:end], s.run.Omitted+int64(len(steps)-end)
}
