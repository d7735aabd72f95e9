package scenarios

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/pairing"
	"github.com/racehunt/racehunt/scenarios/agent"
	"github.com/racehunt/racehunt/scenarios/internal/model"
)

// recorder stands in for a worker, and keeps what the parent reports.
type recorder struct {
	probe.Worker
	choose   func(n int) int
	counts   map[string]int
	lines    []byte
	attached map[string][]byte
	breaches []string
	settled  bool
}

func record(t *testing.T) *recorder {
	r := &recorder{Worker: probe.Current, choose: probe.Current.Choose, counts: map[string]int{}, attached: map[string][]byte{}}
	probe.Current = r
	t.Cleanup(func() { probe.Current = r.Worker })
	return r
}

func (r *recorder) Choose(n int) int                { return r.choose(n) }
func (r *recorder) Count(name string, n int)        { r.counts[name] += n }
func (r *recorder) Record(lines []byte)             { r.lines = append(r.lines, lines...) }
func (r *recorder) Attach(name string, data []byte) { r.attached[name] = data }
func (r *recorder) Breach(rule, message string)     { r.breaches = append(r.breaches, rule+": "+message) }
func (r *recorder) Settle()                         { r.settled = true }

func eachVariant(t *testing.T, test func(t *testing.T, scenario string, v *Variant)) {
	for _, s := range All() {
		for _, v := range s.Variants {
			t.Run(s.Name+"/"+v.Name, func(t *testing.T) { test(t, s.Name, &v) })
		}
	}
}

var workloads = []Workload{
	{Calls: 1, Subagents: 1, Batch: 1},
	{Calls: 1, Subagents: 4, Batch: 8},
	{Calls: 2, Subagents: 2, Batch: 2, Minimal: true},
	{Calls: 2, Subagents: 2, Batch: 1, Minimal: true},
	{Calls: 17, Subagents: 70, Batch: 1, FirstIter: 1},
	{Calls: 130, Subagents: 4, Batch: 8, FirstIter: 39_999_000},
}

func TestCatalogueShape(t *testing.T) {
	seen := map[string]bool{}
	for _, s := range All() {
		assert.False(t, seen[s.Name], "two scenarios are called %s", s.Name)
		seen[s.Name] = true
		require.GreaterOrEqual(t, len(s.Variants), 2, s.Name)
		assert.True(t, s.Variants[0].Name == "fixed" && !s.Variants[0].Fails, s.Name)
		assert.True(t, s.Variants[1].Name == "faulty" && s.Variants[1].Fails, s.Name)
		for _, v := range s.Variants {
			assert.Equal(t, v.Fails, len(v.Rules) > 0, "%s/%s", s.Name, v.Name)
		}
	}
}

func TestSoundVariantsPassAtEverySize(t *testing.T) {
	eachVariant(t, func(t *testing.T, scenario string, v *Variant) {
		if v.Fails {
			return
		}
		for _, w := range workloads {
			t.Run(fmt.Sprint(w), func(t *testing.T) {
				worker := record(t)
				Run(t, scenario, v.Name, w)
				assert.Equal(t, w.Calls, worker.counts["iters"])
				assert.True(t, worker.settled)
			})
		}
	})
}

// Go's own scheduler decides here whether a fault shows; `make catalogue` checks
// that racehunt finds each. Whichever way it goes, it must go cleanly.
func TestFaultyVariantsFailOnlyAsDeclared(t *testing.T) {
	eachVariant(t, func(t *testing.T, _ string, v *Variant) {
		if !v.Fails {
			return
		}
		for _, w := range workloads {
			synctest.Test(t, func(t *testing.T) {
				worker := record(t)
				err := newRun(w).play(v)
				if err == nil {
					assert.Equal(t, w.Calls, worker.counts["iters"])
					return
				}
				assert.Contains(t, v.Rules, string(ruleOf(t, err)))
				assert.Positive(t, worker.counts["iters"])
			})
		}
	})
}

// ruleOf also checks that a rejected body, read from scratch, is rejected alike.
func ruleOf(t *testing.T, err error) pairing.Rule {
	t.Helper()
	if b, ok := errors.AsType[*breach](err); ok {
		return b.rule
	}
	var rejection *model.Rejection
	require.ErrorAs(t, err, &rejection)
	body, err := rejection.Body()
	require.NoError(t, err)
	request, err := pairing.ReadRequest(body, pairing.Anthropic)
	require.NoError(t, err)
	var again pairing.Finding
	require.ErrorAs(t, pairing.FirstError(request.Check()), &again)
	assert.Equal(t, rejection.Finding.Message, again.Message)
	return rejection.Finding.Rule
}

func TestFaultsThatNeedNoRace(t *testing.T) {
	for _, c := range []struct {
		scenario, variant string
		calls             int
		rule              pairing.Rule
	}{
		{"silent-tool", "faulty", 1, pairing.MissingResult},
		{"orphan-result", "unknown-tool", 1, pairing.OrphanResult},
		{"hosted-call", "faulty", 1, pairing.ServerToolMismatch},
		{"hosted-call", "id-set", 2, pairing.ServerToolMismatch},
	} {
		t.Run(c.scenario+"/"+c.variant, func(t *testing.T) {
			record(t).choose = func(int) int { return 0 }
			err := newRun(Workload{Calls: c.calls, Subagents: 1, Batch: 1}).play(find(c.scenario, c.variant))
			assert.Equal(t, c.rule, ruleOf(t, err))
		})
	}
}

// lastChoice makes every reply end with a markdown call of a tool that is not
// loaded; oneBeforeLast, of one that is.
func lastChoice(n int) int    { return n - 1 }
func oneBeforeLast(n int) int { return n * 6 / 8 }

// spy counts the markdown calls in replies, and the results with no id in requests.
type spy struct {
	agent.API
	markdown, unnamed int
}

func (s *spy) Send(request []agent.Message) (agent.Message, error) {
	for _, m := range request {
		if slices.ContainsFunc(m.Results, func(r agent.Result) bool { return r.CallID == "" }) {
			s.unnamed++
		}
	}
	reply, err := s.API.Send(request)
	s.markdown += len(agent.Parse(nil, reply.Text, agent.MarkdownFormat))
	return reply, err
}

func TestMarkdownCallsGetNoResult(t *testing.T) {
	eachVariant(t, func(t *testing.T, scenario string, v *Variant) {
		if scenario == "hosted-call" {
			return // its replies are JSON blocks
		}
		for _, choose := range []func(int) int{lastChoice, oneBeforeLast} {
			synctest.Test(t, func(t *testing.T) {
				record(t).choose = choose
				r := newRun(Workload{Calls: 6, Subagents: 1, Batch: 2})
				api := &spy{API: r.model}
				r.parent.API = api
				_ = r.play(v) // the variant's own fault may show
				assert.Positive(t, api.markdown)
				assert.Zero(t, api.unnamed)
			})
		}
	})
}

func TestPlantedExecutorFaultsAreCaught(t *testing.T) {
	for rule, execute := range map[pairing.Rule]agent.Executor{
		pairing.MissingResult: func(ctx context.Context, a *agent.Agent, calls []agent.Call) {
			agent.Execute(ctx, a, calls[1:])
		},
		pairing.DuplicateResult: func(ctx context.Context, a *agent.Agent, calls []agent.Call) {
			agent.Execute(ctx, a, append(calls, calls[0]))
		},
		pairing.OrphanResult: func(ctx context.Context, a *agent.Agent, calls []agent.Call) {
			markdown := calls[len(calls)-1]
			a.History.Append(agent.Results(markdown.Unavailable()))
			agent.Execute(ctx, a, calls)
		},
		pairing.ResultNotFirst: func(ctx context.Context, a *agent.Agent, calls []agent.Call) {
			a.History.Append(agent.Prompt("Wait."))
			agent.Execute(ctx, a, calls)
		},
	} {
		t.Run(string(rule), func(t *testing.T) {
			record(t).choose = lastChoice
			r := newRun(Workload{Calls: 60, Subagents: 1, Batch: 3})
			r.parent.AfterStep = func() error {
				if r.model.Issued() == 30 {
					r.parent.Execute = execute
				}
				return nil
			}
			assert.Equal(t, rule, ruleOf(t, r.converse()))
			assert.Equal(t, 33, r.model.Issued(), "the very next request is rejected")
		})
	}
}

type failures struct {
	testing.TB
	count int
}

func (f *failures) Errorf(string, ...any) { f.count++ }
func (f *failures) Error(...any)          { f.count++ }

func TestWorkerReportsALeak(t *testing.T) {
	probe.InWorker = true
	defer func() { probe.InWorker = false }()
	goleak.VerifyNone(t) // waits for those of earlier tests to exit
	test, before := &failures{TB: t}, runtime.NumGoroutine()
	go func() { <-t.Context().Done() }()
	verifyNoLeak(test, before)
	assert.Equal(t, 1, test.count)
}

func TestRejectionIsReportedWithItsRequest(t *testing.T) {
	worker, test := record(t), &failures{TB: t}
	worker.choose = func(int) int { return 0 }
	report(test, newRun(Workload{Calls: 1, Subagents: 1, Batch: 1, FirstIter: 7}).play(find("silent-tool", "faulty")))

	assert.Equal(t, 1, test.count)
	require.Len(t, worker.breaches, 1)
	assert.Contains(t, worker.breaches[0], "missing-result: call toolu_7 (read)")
	assert.Contains(t, worker.breaches[0], "`tool_use` ids were found without `tool_result` blocks immediately after: toolu_7")
	assert.JSONEq(t, `{"model": "scripted", "max_tokens": 1024, "messages": [
		{"role": "user", "content": [{"type": "text", "text": "Carry on."}]},
		{"role": "assistant", "content": [{"type": "tool_use", "id": "toolu_7", "name": "read", "input": {"path": "README.md"}}]}
	]}`, string(worker.attached["request.json"]))
}
