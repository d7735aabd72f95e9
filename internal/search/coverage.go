package search

import "github.com/racehunt/racehunt/internal/worker/wire"

// Coverage holds the cross-goroutine orders seen: pairs of source positions at
// which one goroutine's operation on an object directly followed another's.
type Coverage struct {
	Orders  map[uint64]bool
	LastNew int // the latest schedule that added one, counted from 1
}

// saturationFloor is the fewest schedules after which a lull means anything.
const saturationFloor = 200

// add takes the orders from a reply that were seen up to the given schedule.
func (c *Coverage) add(reply *wire.Reply, through int) {
	for i, order := range reply.Orders {
		if reply.SeenAt[i] <= through && !c.Orders[order] {
			if c.Orders == nil {
				c.Orders = map[uint64]bool{}
			}
			c.Orders[order], c.LastNew = true, reply.SeenAt[i]+1
		}
	}
}

// Saturated reports whether the latter half of the schedules showed no new
// order. A bug may still need a combination of known ones.
func (s *State) Saturated() bool {
	return s.Next >= saturationFloor && s.Coverage.LastNew <= s.Next/2 && s.Profile != nil
}
