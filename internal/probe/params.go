package probe

// ScenarioTest is the one test of the package that the scenarios run in.
const ScenarioTest = "TestScenario"

// The parameters that size a scenario's conversation; see [Worker.Param].
const (
	Schedule  = "schedule"
	FirstIter = "first_iter"
	Calls     = "calls"
	Subagents = "subagents"
	Batch     = "batch"
	Minimal   = "minimal"
)

// PlainEnv names the variable that is set in the plain run and in a proof's runs, where harness.Explore must not start racehunt again.
const PlainEnv = "RACEHUNT_PLAIN"

// ChoiceName starts an event that only names the value of the choice before it.
const ChoiceName = "the choice is named "
