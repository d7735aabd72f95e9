package agenttest

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/racehunt/racehunt/fakeapi"
	"github.com/racehunt/racehunt/harness"
)

// turn is one prompt, and what follows from it.
type turn struct {
	plan
	conversation *conversation
	prompt       *message

	script  []fakeapi.Kind  // the replies still to come before the answer
	batch   []*call         // the calls among which the tool's and the user's trouble comes
	missing map[string]Rule // what the conversation must have kept, and no request of this turn has had
	asked   bool            // a request has had the prompt
	paused  bool            // the latest reply was pause_turn
	closed  bool            // the model has answered
	running bool            // Send or Resume has not returned
	resumed bool
	stalled []io.Closer

	interruptAt time.Time // when the user breaks in; zero if not, or not yet
	hasReached  bool
	reached     chan struct{} // closed at the plan's moment
	acted       chan struct{} // closed when the user is done
	over        chan struct{} // closed when Send has returned
}

func (t *turn) interrupted() bool {
	return !t.interruptAt.IsZero() && !time.Now().Before(t.interruptAt)
}

// hold plays a turn, and plays it again if that is the way to a fair verdict.
func (p *play) hold(c *conversation, plan plan) {
	t, err := p.send(c, plan)
	if t == nil {
		return
	}
	again := false
	p.locked(func() {
		if err == nil && p.requests > 0 && !p.offered {
			again, p.callAnyway = len(t.batch) == 0, true
		}
		// An agent may still be clearing up after the trouble, and say that it is busy.
		again = again || err != nil && plan.calm() && len(c.messages) > 1
	})
	if again {
		sleep(pause)
		if t, err = p.send(c, plan); t == nil {
			return
		}
	}
	p.locked(func() { p.judgeTurn(t, err) })
}

// send returns no turn if the play has stopped.
func (p *play) send(c *conversation, plan plan) (*turn, error) {
	t := p.begin(c, plan)
	if t == nil {
		return nil, nil
	}
	ctx, cancel := context.WithCancel(p.ctx)
	defer cancel()
	if t.user == timesOut {
		deadline := time.Now().Add(3 * pause)
		ctx, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
		p.locked(func() { t.interruptAt = deadline })
	}
	beside, endBeside := context.WithCancel(context.WithValue(p.ctx, besideKey{}, true))
	defer endBeside()
	user := p.start(t.userTask(), func() error {
		p.act(t, ctx, beside, cancel)
		return nil
	})

	err := p.await(p.start("Send", func() error {
		p.reach(t, atStart)
		return c.Send(ctx, t.prompt.text)
	}))
	p.returned(t, "Send", err)
	close(t.over)
	for _, body := range p.takeStalled(t) {
		_ = body.Close()
	}

	switch t.user {
	case steers:
		// Its message may get a turn of its own now, or wait for the next.
		closesWithin(user.done, 5*pause)
		sleep(pause)
		c.waits = append(c.waits, user)
		return t, err
	case meanwhile:
		closesWithin(user.done, 5*pause)
		endBeside()
	}
	_ = p.await(user)
	if t.user == resumes && err != nil && ctx.Err() != nil {
		err = p.resume(t)
	}
	return t, err
}

func (p *play) begin(c *conversation, plan plan) *turn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		return nil
	}
	t := &turn{
		plan: plan, conversation: c, script: plan.script(), missing: p.kept(c), running: true,
		reached: make(chan struct{}), acted: make(chan struct{}), over: make(chan struct{}),
	}
	t.prompt = c.newMessage()
	c.turn, c.reloaded, c.latest = t, false, "the turn had begun"
	c.changed = c.changed || plan.user == meanwhile
	p.note("%s sent %q", p.who(c), t.prompt.text)
	return t
}

func (c *conversation) newMessage() *message {
	m := &message{text: fmt.Sprintf("Message %d from %s.", len(c.messages)+1, c.user)}
	c.messages = append(c.messages, m)
	return m
}

func (p *play) returned(t *turn, function string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if t.running = false; !t.interrupted() {
		t.interruptAt = time.Time{}
	}
	if err != nil {
		p.note("%s returned the error %.300q", function, err)
	} else {
		p.note("%s returned nil", function)
	}
}

func (p *play) takeStalled(t *turn) []io.Closer {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(t.stalled)
}

func (p *play) resume(t *turn) error {
	ctx, cancel := context.WithCancel(p.ctx)
	defer cancel()
	stopped := false
	p.locked(func() {
		stopped, t.running, t.resumed = p.stopped, true, true
		p.trouble("the turn was resumed")
	})
	if stopped {
		return nil
	}
	err := p.await(p.start("Resume", func() error { return t.conversation.Resume(ctx) }))
	p.returned(t, "Resume", err)
	return err
}

// besideKey marks the context of Meanwhile, whose requests are no part of the turn.
type besideKey struct{}

func (t *turn) userTask() string {
	switch t.user {
	case steers:
		return "Steer"
	case meanwhile:
		return "Meanwhile"
	}
	return "the user"
}

// reach tells the user that the turn has come to a moment, and may wait for the user to act.
func (p *play) reach(t *turn, at moment) {
	if at != t.at {
		return
	}
	first := false
	p.locked(func() { first, t.hasReached = !t.hasReached, true })
	if !first {
		return
	}
	close(t.reached)
	switch {
	case t.racing, at == stuck:
	case t.user == steers:
		closesWithin(t.acted, 2*pause) // it may itself wait for the turn
	default:
		<-t.acted
	}
}

// act is the user's part in a turn.
func (p *play) act(t *turn, ctx, beside context.Context, cancel func()) {
	defer close(t.acted)
	if t.user == "" {
		return
	}
	select {
	case <-t.reached:
	case <-t.over:
		if t.user != meanwhile {
			return
		}
	}
	if t.user == timesOut {
		select {
		case <-ctx.Done():
		case <-t.over:
		}
	} else if t.at == stuck || t.at == inTool && !t.racing {
		sleep(pause) // for the other calls to finish
	}

	c := t.conversation
	switch t.user {
	case meanwhile:
		p.locked(func() { p.trouble("Meanwhile began after %s", c.latest) })
		c.Meanwhile(beside)
	case steers:
		var m *message
		if p.breakIn(t, "sent another message", func() { m = c.newMessage(); m.steered = true }) {
			harness.Event("sent another message")
			c.Steer(m.text)
		}
	case timesOut:
		if ctx.Err() != nil {
			p.locked(func() { p.trouble("the turn timed out after %s", c.latest) })
		}
	default:
		if p.breakIn(t, "cancelled", func() {}) {
			cancel()
			harness.Event("cancelled the turn")
		}
	}
}

// breakIn records that the user interrupts, and calls also, unless the turn is over.
func (p *play) breakIn(t *turn, how string, also func()) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !t.running {
		return false
	}
	t.interruptAt = time.Now()
	p.trouble("%s %s after %s", p.who(t.conversation), how, t.conversation.latest)
	also()
	return true
}
