//go:build racehunt

package scenariotest

import (
	"flag"
	"testing"

	"github.com/racehunt/racehunt/internal/engine"
	"github.com/racehunt/racehunt/scenarios"
)

var (
	scenario = flag.String("scenario", "", "the scenario to run")
	variant  = flag.String("variant", "", "its variant")
)

func TestScenario(t *testing.T) {
	param := engine.Current.Param
	scenarios.Run(t, *scenario, *variant, scenarios.Workload{
		Schedule:  param(Schedule),
		FirstIter: param(FirstIter),
		Calls:     param(Calls),
		Subagents: param(Subagents),
		Batch:     param(Batch),
		Minimal:   param(Minimal) != 0,
	})
}
