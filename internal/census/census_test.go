package census

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
)

func of(tests ...*sched.Test) *Census {
	piece, c := &runner.Result{}, &Census{}
	piece.End, piece.Tests = sched.Finished, tests
	c.Add(piece)
	return c
}

func passed(name string, steps int64) *sched.Test {
	return &sched.Test{Name: name, State: sched.Passed, Steps: steps}
}

func TestSubtestsKeepTheirParentsInACheckpoint(t *testing.T) {
	data, err := json.Marshal(of(passed("TestA", 1), passed("TestA/GET /x/y", 10)))
	require.NoError(t, err)
	var c Census
	require.NoError(t, json.Unmarshal(data, &c))
	assert.Same(t, c.Test("TestA"), c.Test("TestA/GET /x/y").Parent)
	assert.EqualValues(t, 11, c.Test("TestA").Steps)
}

func TestOnlyBriefTestsRunBeforeExperiments(t *testing.T) {
	c := of(passed("TestA", 600_000), passed("TestB", 10), passed("TestC", 500_000), passed("TestD", 1))
	assert.Equal(t, []string{"TestB", "TestC"}, c.Earlier("TestD", true))
}

func TestParallelTestsEndLast(t *testing.T) {
	parallel := passed("TestParallel", 1000)
	parallel.Parallel = true
	c := of(parallel, passed("TestA", 10), passed("TestB", 10))
	assert.Equal(t, []string{"TestA", "TestB"}, c.Earlier("TestParallel", false))
	assert.Equal(t, map[string]time.Duration{"TestA": 1010 * stepTime, "TestB": 1000 * stepTime, "TestParallel": 0}, c.TimeAfter())
}

func TestANameThatTheCensusLacksIsBlamedOnItsParent(t *testing.T) {
	c := of(passed("TestA", 1), passed("TestA/group", 1), passed("TestA/group/r17", 1), &sched.Test{Name: "TestCutOff"})
	assert.Equal(t, "TestA/group/r17", c.Blames("TestA/group/r17"))
	assert.Equal(t, "TestA/group/r48", c.Blames("TestA/group/r48"), "the census may yet come to it")
	c.Done = true
	assert.Equal(t, "TestA/group", c.Blames("TestA/group/r48"))
	assert.Equal(t, "TestCutOff/row", c.Blames("TestCutOff/row"))
}
