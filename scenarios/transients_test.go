package scenarios

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/pairing"
	"github.com/racehunt/racehunt/registry"
	"github.com/racehunt/racehunt/scenarios/agent"
)

// flicker empties the registry for certain lookups, counted from 0, as a
// subagent would on one schedule.
type flicker struct {
	registry.Registry
	during  []int
	lookups int
}

func (f *flicker) Lookup(name string) (*registry.Tool, error) {
	if slices.Contains(f.during, f.lookups) {
		f.Reinit("subagent 2")
	}
	tool, err := f.Registry.Lookup(name)
	if f.lookups++; !slices.Contains(f.during, f.lookups) {
		for _, tool := range usualTools[:2] {
			f.Add(tool)
		}
	}
	return tool, err
}

func playFlickering(w Workload, execute agent.Executor, during ...int) error {
	w.Subagents, w.Minimal = 1, true
	return newRun(w).play(&Variant{play: func(r *run) error {
		r.parent.Registry, r.parent.Execute = &flicker{Registry: r.sharedRegistry(), during: during}, execute
		return r.converse()
	}})
}

func TestExecutorsAgainstAVanishingTool(t *testing.T) {
	for name, c := range map[string]struct {
		execute agent.Executor
		during  int
		rule    pairing.Rule
	}{
		"fixed":                     {agent.Execute, 0, ""},
		"dropped":                   {dropNonRunnable, 0, pairing.MissingResult},
		"checked once":              {checkOnce, 0, ""},
		"back for the second pass":  {checkTwice, 0, pairing.MissingResult},
		"gone for the second pass":  {checkTwice, 1, pairing.DuplicateResult},
		"gone at the first lookup":  {lookUpAgain, 0, ""},
		"gone at the second lookup": {lookUpAgain, 1, pairing.MissingResult},
	} {
		t.Run(name, func(t *testing.T) {
			worker := record(t)
			err := playFlickering(Workload{Calls: 1, Batch: 1}, c.execute, c.during)
			if c.rule == "" {
				require.NoError(t, err)
			} else {
				assert.Equal(t, c.rule, ruleOf(t, err))
			}
			assert.Equal(t, map[string]int{"iters": 1, "windows": 2, "transients": 1}, worker.counts)
		})
	}
}

type logLine struct {
	Tool                      string
	Lookups, Schedule, Length int
	FirstIter                 int    `json:"first_iter"`
	LastIter                  int    `json:"last_iter"`
	RemovedBy                 string `json:"removed_by"`
	RemovedAt                 string `json:"removed_at"`
}

func (r *recorder) log(t *testing.T) (lines []logLine) {
	for text := range bytes.Lines(r.lines) {
		var line logLine
		require.NoError(t, json.Unmarshal(text, &line))
		lines = append(lines, line)
	}
	return lines
}

func TestTransientLog(t *testing.T) {
	worker := record(t)
	// The calls alternate between read and shell.
	require.NoError(t, playFlickering(Workload{Schedule: 9, FirstIter: 100, Calls: 8, Batch: 2}, agent.Execute, 0, 1, 2, 6))

	const at = "transients_test.go:27"
	assert.Equal(t, []logLine{
		{Tool: "read", Lookups: 2, Schedule: 9, Length: 6, FirstIter: 100, LastIter: 102, RemovedBy: "subagent 2", RemovedAt: at},
		{Tool: "shell", Lookups: 1, Schedule: 9, Length: 7, FirstIter: 101, LastIter: 101, RemovedBy: "subagent 2", RemovedAt: at},
		{Tool: "read", Lookups: 1, Schedule: 9, Length: 2, FirstIter: 106, LastIter: 106, RemovedBy: "subagent 2", RemovedAt: at},
	}, worker.log(t))
	assert.Equal(t, map[string]int{"iters": 8, "windows": 4, "transients": 4}, worker.counts)
}

func TestAccountsAgreeOnRealCores(t *testing.T) {
	for _, variant := range []string{"fixed", "isolated", "swap"} {
		t.Run(variant, func(t *testing.T) {
			worker := record(t)
			for i := range 20 {
				Run(t, "subagent", variant, Workload{Schedule: i, FirstIter: 400 * i, Calls: 400, Subagents: 4, Batch: 4})
			}
			lookups := 0
			for _, line := range worker.log(t) {
				lookups += line.Lookups
				assert.Less(t, line.Lookups, line.Length)
				assert.Equal(t, []int{line.Schedule, line.Schedule}, []int{line.FirstIter / 400, line.LastIter / 400})
			}
			assert.Equal(t, worker.counts["transients"], lookups)
			assert.Equal(t, variant == "fixed", worker.counts["windows"] > 0)
		})
	}
}

func TestSubagentsKeepWorking(t *testing.T) {
	r := newRun(Workload{Calls: 400, Subagents: 4, Batch: 1})
	var cued []int
	tasks := make(chan string, 100)
	require.NoError(t, r.play(&Variant{play: func(r *run) error {
		r.startSubagents(func(name string) { tasks <- name })
		r.parent.Request = func() []agent.Message {
			cued = append(cued, r.pace.sent)
			return r.parent.History.Messages()
		}
		return r.converse()
	}}))
	assert.Len(t, tasks, 4+24)
	assert.Equal(t, []int{0, 6, 12, 18, 24}, []int{cued[0], cued[100], cued[200], cued[300], cued[399]})
}

func TestNoticeDeliveredTwiceIsABreach(t *testing.T) {
	notice, other := agent.Prompt("subagent 1"+finishedTask+"1"), agent.Prompt("Carry on.")
	require.NoError(t, noNoticeTwice([]agent.Message{other, notice, other}))
	assert.Equal(t, noticeOnce, ruleOf(t, noNoticeTwice([]agent.Message{notice, other, notice})))
}
