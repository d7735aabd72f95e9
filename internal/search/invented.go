package search

import (
	"slices"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// inventedRepeats ends the search of a type once one fault has shown this often.
// A repeat costs as much as a hundred schedules that pass.
const inventedRepeats = 64

// accountsFor reports whether methods that are known not to be atomic are all
// among those that a later fault blames.
func accountsFor(known, later *wire.Fault) bool {
	if later == nil {
		return false
	}
	culprits, ok1 := strings.CutPrefix(known.Rule, probe.AtomicRule)
	suspects, ok2 := strings.CutPrefix(later.Rule, probe.AtomicRule)
	return ok1 && ok2 && !slices.ContainsFunc(strings.Fields(culprits), func(method string) bool {
		return !slices.Contains(strings.Fields(suspects), method)
	})
}

// inventedSpin is far longer than a call with small arguments computes.
const inventedSpin = 2 * time.Second

// maxUnrepeated is how many races may be passed over before one counts as it is.
const maxUnrepeated = 8

// passesOver reports whether the search goes on as if a race of invented calls had not
// shown, because a new process did not show it. The detector remembers only a few
// accesses of each word, so a use with fewer calls is likely to give one that replays.
func (s *Search) passesOver(c judge.Case, v judge.Verdict) bool {
	unrepeated := v.Ruling == judge.CarriedOver || v.Finding != nil && v.Finding.Flaky
	if !s.Test.Invented || !unrepeated || c.Fault.Kind != sched.Race || s.Unrepeated >= maxUnrepeated {
		return false
	}
	s.Unrepeated++
	s.note("one use showed this, but not again in a new process: %s", c.Fault.Message)
	return true
}
