package agenttest

import (
	"context"
	"fmt"
	"net/http"
	"runtime/pprof"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/racehunt/racehunt/fakeapi"
	"github.com/racehunt/racehunt/harness"
	"github.com/racehunt/racehunt/internal/probe"
)

const (
	// pause is long enough for an agent to deal with what has happened: longer
	// than racehunt holds goroutines up in a schedule.
	pause            = 80 * time.Millisecond
	shortestPatience = time.Second
)

// play is one situation with one agent.
type play struct {
	settings
	t       *testing.T
	ctx     context.Context
	api     *fakeapi.Server
	varies  bool // choices may depart from the plainest
	reloads bool // the conversation may be saved and loaded between turns

	mu            sync.Mutex // guards the rest, and all that it leads to
	conversations []*conversation
	calls         []*call
	requests      int      // that were accepted
	offered       bool     // some request has listed a tool
	callAnyway    bool     // the agent keeps its tools on the server, so requests list none
	unsuited      bool     // the agent's requests do not allow the awkward reply
	unserved      string   // the latest request to an endpoint that fakeapi lacks
	log           []string // all that has happened
	troubles      []string // the part of that which a finding starts with
	stopped       bool     // a rule was broken, or the test is over
}

// conversation is one user's.
type conversation struct {
	Agent
	user     string
	turn     *turn // the latest
	messages []*message
	requests int
	latest   string // how far the agent has got, to follow "after"
	changed  bool   // Meanwhile has run, and may have taken messages or tools away
	reloaded bool   // since the latest turn
	waits    []*task
}

// message is a prompt, or what the user steers with.
type message struct {
	text     string
	steered  bool
	sent     bool // some request has had it
	answered bool // its turn went well, so the conversation must keep it
	excused  bool // a turn failed while it waited, which may empty a queue
}

// played holds the names of the tests that have run in this process.
var played sync.Map

func newPlay(t *testing.T, s settings) *play {
	// With no search, one run always plays the same, and those that -count adds vary.
	p := &play{settings: s, t: t, varies: probe.InWorker}
	if !probe.InWorker {
		_, p.varies = played.LoadOrStore(t.Name(), true)
	}
	p.ctx = pprof.WithLabels(t.Context(), pprof.Labels(leakLabel, t.Name()))
	p.api = &fakeapi.Server{Respond: p.respond, OnReject: p.rejected}
	return p
}

func (p *play) choose(names ...string) int {
	if !p.varies {
		return 0
	}
	return harness.ChooseNamed(names...)
}

func (p *play) run(build func(*testing.T, *Env) Agent, s situation, all []situation) {
	p.t.Helper()
	pprof.SetGoroutineLabels(p.ctx)
	defer p.locked(func() { p.stopped = true })
	agent := build(p.t, &Env{Client: &http.Client{Transport: transport{p}}, play: p})
	if missing := agent.lacks(s); missing != "" {
		p.t.Skipf("the agent has no %s", missing)
	}
	all = slices.DeleteFunc(slices.Clone(all), func(s situation) bool { return agent.lacks(s) != "" })
	p.reloads = slices.Contains(names(all), reload)
	ann := p.open(agent, "ann")

	plans := []plan{p.vary(s)}
	var story func()
	switch s.name {
	case twoUsers:
		story = p.twoUsers(ann, plans[0], all)
	case reload:
		story = func() {
			p.hold(ann, plans[0])
			p.hold(ann, plan{}) // to see what the agent keeps without a reload
			p.reload(ann)
			p.hold(ann, plan{})
		}
	case mixed:
		plans = []plan{p.combine(all), p.combine(all), p.combine(all)}
		fallthrough
	default:
		story = func() { p.converse(ann, plans) }
	}
	p.withoutLeaks(func() {
		story()
		p.conclude()
	})
	p.locked(func() {
		if p.unsuited && s.name != mixed && !p.stopped {
			p.t.Skipf("the agent's requests do not allow the reply %q", s.reply)
		}
	})
}

func (p *play) open(agent Agent, user string) *conversation {
	p.t.Helper()
	if agent.Send == nil {
		p.t.Fatal("agenttest: the Agent has no Send")
	}
	c := &conversation{Agent: agent, user: user}
	p.locked(func() { p.conversations = append(p.conversations, c) })
	return c
}

// converse holds a turn for each plan, and then a calm one.
func (p *play) converse(c *conversation, plans []plan) {
	for _, plan := range plans {
		p.hold(c, plan)
		if p.reloads && p.choose("no reload", "a reload between the turns") == 1 {
			p.reload(c)
		}
	}
	p.hold(c, plan{})
}

func (p *play) twoUsers(ann *conversation, both plan, all []situation) func() {
	bob := p.open(ann.Another(), "bob")
	bobs := both
	if slices.Contains(names(all), "cancel-in-tool") && p.choose("both users wait", "one user cancels") == 1 {
		bobs = plan{user: cancels, at: inTool}
	}
	p.reloads = false // it may touch what the other user is using
	return func() {
		p.locked(func() { p.trouble("two users shared the agent") })
		var users sync.WaitGroup
		users.Go(func() { harness.Name("ann"); p.converse(ann, []plan{both}) })
		users.Go(func() { harness.Name("bob"); p.converse(bob, []plan{bobs}) })
		users.Wait()
	}
}

func (p *play) reload(c *conversation) {
	skip := false
	p.locked(func() {
		// A message that the user steered with may wait in a queue, or have a turn of its own.
		skip = p.stopped || slices.ContainsFunc(c.messages, func(m *message) bool { return m.steered })
	})
	if skip {
		return
	}
	err := p.await(p.start("Reload", c.Reload))
	p.locked(func() {
		c.reloaded = true
		p.trouble("the conversation was saved and loaded")
		if err != nil {
			p.breach(NoAnswer, "Reload failed: %v", err)
		}
	})
}

func (p *play) locked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}

// note records what has just happened. The caller holds the lock.
func (p *play) note(format string, args ...any) {
	p.log = append(p.log, fmt.Sprintf(format, args...))
}

// trouble is note for what the agent has to cope with.
func (p *play) trouble(format string, args ...any) {
	p.note(format, args...)
	p.troubles = append(p.troubles, p.log[len(p.log)-1])
}

// who names the user of a conversation.
func (p *play) who(c *conversation) string {
	if len(p.conversations) == 1 {
		return "the user"
	}
	return c.user
}
