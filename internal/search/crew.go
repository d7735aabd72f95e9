package search

import (
	"sync"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A crew is the processes that a search keeps from one stretch to the next.
type crew struct {
	seats []*seat
	// While batches run ahead, their processes cannot be closed, so that waits.
	runsAhead, closing bool
}

// A seat is one worker's pair of processes.
type seat struct {
	blind *runner.Runner

	mu      sync.Mutex // the first seat's sighted process also checks what the blind ones have found
	sighted *runner.Runner
}

func (s *Search) seat(i int) *seat {
	for len(s.seats) <= i {
		pair := &seat{blind: &runner.Runner{Test: s.Test}, sighted: &runner.Runner{Test: s.Test}}
		pair.blind.Mode = wire.Blind
		s.seats = append(s.seats, pair)
	}
	return s.seats[i]
}

func (s *Search) runner(i int) *runner.Runner { return s.seat(i).sighted }

// Close ends the search's processes. It starts others if it is advanced again.
func (c *crew) Close() {
	if c.closing = c.runsAhead; c.closing {
		return
	}
	for _, pair := range c.seats {
		pair.sighted.Close()
		pair.blind.Close()
	}
}

// rest follows the last batch of a stretch.
func (c *crew) rest(staleBlind bool) {
	if c.runsAhead = false; c.closing {
		c.Close()
	}
	for i := 0; staleBlind && i < len(c.seats); i++ {
		c.seats[i].blind.Close()
	}
}
