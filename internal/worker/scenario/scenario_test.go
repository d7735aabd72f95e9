//go:build racehunt

package scenario

import (
	"flag"
	"testing"

	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/scenarios"
)

var (
	scenario = flag.String("scenario", "", "the scenario to run")
	variant  = flag.String("variant", "", "its variant")
)

func TestScenario(t *testing.T) {
	param := probe.Current.Param
	scenarios.Run(t, *scenario, *variant, scenarios.Workload{
		Schedule:  param(probe.Schedule),
		FirstIter: param(probe.FirstIter),
		Calls:     param(probe.Calls),
		Subagents: param(probe.Subagents),
		Batch:     param(probe.Batch),
		Minimal:   param(probe.Minimal) != 0,
	})
}
