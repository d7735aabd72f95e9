// Package scenariotest is the test package that racehunt -scenario hunts in.
package scenariotest

// The names of the test, and of the parameters that size its conversation.
const (
	Test      = "TestScenario"
	Schedule  = "schedule"
	FirstIter = "first_iter"
	Calls     = "calls"
	Subagents = "subagents"
	Batch     = "batch"
	Minimal   = "minimal"
)
