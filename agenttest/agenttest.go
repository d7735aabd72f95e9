// Package agenttest tests an agent that calls tools. You say how to send it a
// message, and [Run] plays the user, the model and the tool:
//
//	func TestAgent(t *testing.T) {
//		agenttest.Run(t, func(t *testing.T, e *agenttest.Env) agenttest.Agent {
//			a := NewAgent(e.Client)
//			a.AddTool("work", e.Work)
//			return agenttest.Agent{Send: a.Send}
//		})
//	}
//
// Plain go test plays each situation once. racehunt test and harness.Explore also
// vary the order of the goroutines, and the step at which the user acts.
package agenttest

import (
	"context"
	"net/http"
	"slices"
	"testing"
	"time"
)

// Agent is one conversation with the agent under test. Only Send is needed.
// Situations that need another function are skipped without it.
type Agent struct {
	// Send holds one turn: it returns when the model has answered the prompt, or
	// the turn has failed. Two calls never overlap.
	Send func(ctx context.Context, prompt string) error
	// Steer gives the agent a message while a turn runs, or just as it ends.
	Steer func(prompt string)
	// Reload saves the conversation and loads it again, between two turns.
	Reload func() error
	// Meanwhile runs beside a turn. It may start a subagent, reload the tools or
	// compact the history. Its context ends soon after the turn.
	Meanwhile func(ctx context.Context)
	// Resume goes on with a turn whose Send was cancelled and returned an error.
	Resume func(ctx context.Context) error
	// Another starts a second user's conversation with the same agent.
	Another func() Agent
}

// Env is what the agent is built from.
type Env struct {
	// Client reaches the model under any host name, with no socket. The model
	// speaks each API of package fakeapi.
	Client *http.Client

	play *play
}

// Input is the argument of the tool "work", for frameworks that take a type.
type Input struct {
	Key string `json:"key"`
}

// Work is the body of the tool that the agent must offer: its name is "work", and
// it has one string argument, "key".
func (e *Env) Work(ctx context.Context, key string) (string, error) { return e.play.work(ctx, key) }

// An Option changes what [Run] plays or demands.
type Option func(*settings)

type settings struct {
	skipped  []string
	allowed  []Rule
	panics   bool
	patience time.Duration
}

// Skip leaves out situations, by the names of their subtests. A name's first
// words, such as "cancel", stand for all that begin so.
func Skip(situations ...string) Option {
	return func(s *settings) { s.skipped = append(s.skipped, situations...) }
}

// Allow turns off rules that the agent does not promise to keep.
func Allow(rules ...Rule) Option {
	return func(s *settings) { s.allowed = append(s.allowed, rules...) }
}

// PanickingTools adds the situation in which the tool panics. If the agent does
// not recover from that in a goroutine of its own, the test binary ends.
func PanickingTools() Option { return func(s *settings) { s.panics = true } }

// Patience sets how long a function of the [Agent] may take before that counts as
// a hang. The default is 20 seconds. Goroutines get a quarter of it to end.
func Patience(d time.Duration) Option { return func(s *settings) { s.patience = d } }

// Run plays each situation as a subtest, with a new agent from build. It fails
// the subtest at the first broken [Rule].
func Run(t *testing.T, build func(t *testing.T, e *Env) Agent, options ...Option) {
	t.Helper()
	s := settings{patience: 20 * time.Second}
	for _, option := range options {
		option(&s)
	}
	for _, rule := range s.allowed {
		if !slices.Contains(rules, rule) {
			t.Fatalf("agenttest.Allow: there is no rule %q; the rules are %v", rule, rules)
		}
	}
	if s.patience < shortestPatience {
		t.Fatalf("agenttest.Patience: %v is less than a sound turn may take; give at least %v", s.patience, shortestPatience)
	}
	chosen, err := s.situations()
	if err != nil {
		t.Fatal(err)
	}
	for _, situation := range chosen {
		t.Run(situation.name, func(t *testing.T) {
			t.Helper()
			newPlay(t, s).run(build, situation, chosen)
		})
	}
}
