package search

import (
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/probe"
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
