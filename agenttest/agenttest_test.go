package agenttest_test

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"golang.org/x/sync/errgroup"

	"github.com/racehunt/racehunt/agenttest"
	"github.com/racehunt/racehunt/internal/probe"
)

var failing = flag.Bool("failing", false, "run the tests that are meant to fail")

var options = []agenttest.Option{agenttest.PanickingTools(), agenttest.Patience(time.Second)}

// overlap saves real time. A search would take parallel subtests only all together.
func overlap(t *testing.T) {
	if !probe.InWorker {
		t.Parallel()
	}
}

func TestSound(t *testing.T) {
	for _, api := range apis {
		t.Run(api.name, func(t *testing.T) {
			overlap(t)
			agenttest.Run(t, build(api, ""), agenttest.PanickingTools())
		})
	}
	t.Run(abandons, func(t *testing.T) {
		overlap(t)
		agenttest.Run(t, build(apis[0], abandons))
	})
}

type fault struct {
	name, situation, finding string
	except                   string // the API over which it does no harm
	needsSearch              bool
}

var faults = []fault{
	{name: "returns-on-cancel", situation: "cancel-after-reply",
		finding: "missing-result: the user cancelled after reply 1 had come; request 2 has no result for `work` k1"},
	{name: "cancel-replaces-result", situation: "cancel-after-tool", finding: "result-forgotten: the user cancelled after `work` k"},
	{name: "rolls-back", situation: "model-400",
		finding: "result-forgotten: reply 2 said that the prompt is too long; `work` k1 finished, and the model never got its result"},
	{name: "error-sticks", situation: "model-529", finding: "no-answer: "},
	{name: "resume-runs-all", situation: "resume-in-tool", finding: "ran-twice: "},
	{name: "request-ignores-cancel", situation: "model-stall", finding: "hang: reply 2 stalled"},
	{name: "tool-ignores-cancel", situation: "tool-hangs", finding: "hang: `work` k2 hung"},
	{name: "drops-failed", situation: "tool-fails", finding: "missing-result: `work` k2 failed; request 2 has no result for `work` k2"},
	{name: "drops-empty", situation: "tool-empty", finding: "missing-result: `work` k2 returned nothing"},
	{name: "drops-panicked", situation: "tool-panics", finding: "missing-result: `work` k2 panicked"},
	{name: "drops-unknown", situation: "model-unknown-tool", finding: "no result for the call `no_such_tool`"},
	{name: "leaks-on-failure", situation: "tool-fails", finding: "more goroutines are left in agenttest_test.(*loop).run"},
	{name: "keeps-half-reply", situation: "model-cut", finding: "missing-result: reply 2 was cut off"},
	{name: "runs-half-reply", situation: "model-early-end", finding: "half-arguments: ", except: "gemini"},
	{name: "results-in-finish-order", situation: "plain", finding: "wrong-result: request 2 answers"},
	{name: "forgets-earlier-turns", situation: "plain", finding: "prompt-forgotten: "},
	{name: "reload-loses-results", situation: "reload", finding: "result-forgotten: the conversation was saved and loaded"},
	{name: "queue-cleared", situation: "steer-at-end",
		finding: "message-unhandled: the user sent another message after reply 2 had come"},
	{name: "steer-before-results", situation: "steer-in-tool", finding: "the user sent another message", except: "responses"},
	{name: "one-history", situation: "two-users", finding: "crossed: "},
	{name: "send-or-cancel", needsSearch: true},
	{name: "clears-then-refills", needsSearch: true},
	{name: "unlocked-queue", needsSearch: true},
}

// TestFaulty fails in every subtest under racehunt test: see make test-agenttest.
func TestFaulty(t *testing.T) {
	meantToFail(t)
	for _, api := range apis {
		for _, f := range faults {
			if f.except != api.name {
				t.Run(api.name+"-"+f.name, func(t *testing.T) { agenttest.Run(t, build(api, f.name), options...) })
			}
		}
	}
}

func TestMisused(t *testing.T) {
	meantToFail(t)
	idle := func(*testing.T, *agenttest.Env) agenttest.Agent {
		return agenttest.Agent{Send: func(context.Context, string) error { return nil }}
	}
	t.Run("idle", func(t *testing.T) { agenttest.Run(t, idle, agenttest.Allow(agenttest.MessageUnhandled)) })
	t.Run("situation", func(t *testing.T) { agenttest.Run(t, idle, agenttest.Skip("cancle")) })
	t.Run("rule", func(t *testing.T) { agenttest.Run(t, idle, agenttest.Allow("unchecked")) })
}

func meantToFail(t *testing.T) {
	if !*failing {
		t.Skip("it is meant to fail; add -failing")
	}
}

// rerun runs tests of this binary that are meant to fail.
func rerun(t *testing.T, pattern string) string {
	out, err := exec.Command(os.Args[0], "-failing", "-test.run", pattern).CombinedOutput()
	assert.Error(t, err, pattern)
	return string(out)
}

func TestEachFaultIsToldInTheAgentsTerms(t *testing.T) {
	t.Parallel()
	var all errgroup.Group // they mostly sleep
	for _, f := range slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return f.needsSearch }) {
		all.Go(func() error {
			out := rerun(t, "^TestFaulty$/-"+f.name+"$/^"+f.situation+"$")
			want := len(apis)
			if f.except != "" {
				want--
			}
			assert.Len(t, regexp.MustCompile(`\.go:\d+: .*`+regexp.QuoteMeta(f.finding)).FindAllString(out, -1), want, "%s: %s", f.name, out)
			return nil
		})
	}
	_ = all.Wait()
}

func TestMisuseFails(t *testing.T) {
	out := rerun(t, "^TestMisused$//^plain$")
	assert.Contains(t, out, "unchecked: no request reached the model")
	assert.Contains(t, out, `there is no situation "cancle"`)
	assert.Contains(t, out, `there is no rule "unchecked"`)
}

// only leaves one group of situations.
func only(group string) agenttest.Option {
	groups := strings.Fields("plain cancel resume steer timeout meanwhile tool model reload two-users mixed")
	return agenttest.Skip(slices.DeleteFunc(groups, func(g string) bool { return g == group })...)
}

func TestWhatIsNotPromisedCanBeTurnedOff(t *testing.T) {
	agenttest.Run(t, build(apis[0], "forgets-earlier-turns"), only("plain"), agenttest.Allow(agenttest.PromptForgotten))
	agenttest.Run(t, build(apis[0], "drops-failed"), only("tool"), agenttest.Skip("tool-fails", "tool-hangs"))
}

func TestToolsMayBeKeptOnTheServer(t *testing.T) {
	stored, ran := apis[2], 0
	stored.tools = object{"type": "file_search"}
	agenttest.Run(t, func(t *testing.T, e *agenttest.Env) agenttest.Agent {
		l := &loop{shared: &shared{api: stored, client: e.Client, tools: map[string]bool{"work": true}}}
		l.work = func(ctx context.Context, key string) (string, error) {
			l.mu.Lock()
			ran++
			l.mu.Unlock()
			return e.Work(ctx, key)
		}
		return l.agent()
	}, only("plain"))
	assert.Equal(t, 4, ran)
}

func TestAWorkerThatStartsOnFirstUseIsNoLeak(t *testing.T) {
	agenttest.Run(t, func(t *testing.T, e *agenttest.Env) agenttest.Agent {
		agent, started := build(apis[0], "")(t, e), false
		return agenttest.Agent{Send: func(ctx context.Context, prompt string) error {
			if !started {
				started = true
				go func() { <-t.Context().Done() }()
			}
			return agent.Send(ctx, prompt)
		}}
	}, only("plain"))
}

func TestAnAgentThatIsSlowToGiveUpIsNotHeldToLateResults(t *testing.T) {
	t.Parallel()
	if probe.InWorker {
		t.Skip("work takes no virtual time")
	}
	agenttest.Run(t, func(t *testing.T, e *agenttest.Env) agenttest.Agent {
		agent := build(apis[0], abandons)(t, e)
		return agenttest.Agent{Send: func(ctx context.Context, prompt string) error {
			err := agent.Send(ctx, prompt)
			if err != nil {
				time.Sleep(150 * time.Millisecond) // saves the session
			}
			return err
		}}
	}, only("cancel"))
}
