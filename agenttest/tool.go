package agenttest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/racehunt/racehunt/harness"
	"github.com/racehunt/racehunt/internal/probe"
)

// call is one that the model has made to the tool.
type call struct {
	key       string
	turn      *turn
	behaviour behaviour
	run       *run // the latest
	seen      bool // the model has read its result
	carried   bool // it has in a later turn too
}

func (c *call) id() string     { return "call_" + c.key }
func (c *call) result() string { return "Result of " + c.key + "." }
func (c *call) String() string { return "`work` " + c.key }

func callNames(calls []*call) string {
	keys := make([]string, len(calls))
	for i, c := range calls {
		keys[i] = c.key
	}
	return "`work` " + strings.Join(keys, ", ")
}

// run is one time that the agent ran a call.
type run struct {
	ctx      context.Context
	requests int  // of the conversation, when it began
	late     bool // it began after the user had broken in
	ending   bool // it has done its work
	ended    bool
	failed   bool
	finished time.Time // zero unless the agent was still waiting when it returned a result
	lingered bool
}

// taken reports whether the agent has surely got the call's result. An agent may
// stop waiting for its tools when the user breaks in, so it is not held to a result
// that came just then.
func (c *call) taken() bool {
	r, interrupt := c.run, c.turn.interruptAt
	if r == nil || r.finished.IsZero() {
		return false
	}
	return interrupt.IsZero() || r.lingered || interrupt.Sub(r.finished) >= pause*3/4
}

// assignBehaviour gives the plan's trouble to the middle call of the batch.
func (t *turn) assignBehaviour() {
	middle := t.batch[len(t.batch)/2]
	if middle.behaviour = t.tool; t.tool == "" && t.at == inTool {
		middle.behaviour = slow
	}
	if last := t.batch[len(t.batch)-1]; last != middle && (t.tool == fails || t.tool == panics) {
		last.behaviour = slow // to be running still
	}
}

var (
	errToolFails = errors.New("the disk is full")
	errNoSuchKey = errors.New("the key is missing or unknown")
	errTurnOver  = errors.New("the turn is over")
)

func (p *play) work(ctx context.Context, key string) (string, error) {
	c, r, how := p.startRun(ctx, key)
	if c == nil {
		return "", errNoSuchKey
	}
	t := c.turn
	if err := p.behave(ctx, c, how); err != nil {
		return "", p.failRun(c, r, err)
	}

	inBatch, last := false, false
	p.locked(func() {
		r.ending, t.conversation.latest = true, fmt.Sprintf("%s had finished", c)
		inBatch = slices.Contains(t.batch, c)
		last = !slices.ContainsFunc(t.batch, func(c *call) bool { return c.run == nil || !c.run.ending })
	})
	if inBatch {
		p.reach(t, afterTool)
		if last {
			p.reach(t, afterTools)
		}
	}
	if !p.endRun(c, r, false) {
		// The user has broken in. An agent that is still waiting after a pause does wait for its tools.
		closesWithin(t.over, p.timeToGiveUp())
		p.endRun(c, r, true)
	}
	if how == empty {
		return "", nil
	}
	return c.result(), nil
}

// timeToGiveUp is how long an agent that does not wait for its tools may take to
// return. In real time that includes its work, such as saving the session on a busy machine.
func (p *play) timeToGiveUp() time.Duration {
	if probe.InWorker {
		return pause
	}
	return min(8*pause, p.patience/4)
}

func (p *play) failRun(c *call, r *run, err error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	r.ending, r.ended, r.failed = true, true, true
	switch {
	case !errors.Is(err, errToolFails):
		p.note("%s gave up: %v", c, err)
	case c.behaviour == panics:
		p.trouble("%s panicked", c)
		panic("the tool has a bug")
	default:
		p.trouble("%s failed", c)
	}
	return err
}

func (p *play) startRun(ctx context.Context, key string) (*call, *run, behaviour) {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := slices.IndexFunc(p.calls, func(c *call) bool { return c.key == key })
	if at < 0 {
		p.breach(HalfArguments, "`work` ran with the key %.40q, which the model never gave", key)
		return nil, nil, ""
	}
	c := p.calls[at]
	harness.Event("began %s", c)
	stillRuns := c.run != nil && !c.run.ended && c.run.ctx.Err() == nil && !c.turn.interrupted()
	if stillRuns || c.taken() || c.seen {
		p.breach(RanTwice, "%s ran twice", c)
	}
	how := c.behaviour
	if how == hangs && c.turn.interrupted() {
		how = "" // the user cancels only once
	}
	c.run = &run{ctx: ctx, requests: c.turn.conversation.requests, late: c.turn.interrupted()}
	c.turn.conversation.latest = fmt.Sprintf("%s had begun", c)
	if how == hangs {
		p.trouble("%s hung", c)
	} else {
		p.note("%s began", c)
	}
	return c, c.run, how
}

// behave does the call's work, and returns its error.
func (p *play) behave(ctx context.Context, c *call, how behaviour) error {
	t := c.turn
	if how != "" && ctx.Err() == nil {
		p.reach(t, inTool)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	switch how {
	case fails, panics:
		return errToolFails
	case slow:
		if closesWithin(ctx.Done(), pause/4) {
			return ctx.Err()
		}
	case hangs:
		p.reach(t, stuck)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-t.over:
			return errTurnOver
		}
	}
	return nil
}

// endRun records that a run returns its result, or reports false if it is to linger
// first. In a race it never does: every goroutine would get to finish in the pause.
func (p *play) endRun(c *call, r *run, lingered bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := c.turn
	if t.interrupted() && !lingered && !r.late && !t.racing {
		return false
	}
	harness.Event("finished %s", c)
	r.ended, r.lingered = true, lingered
	if waitedFor := t.running && !t.resumed && r.requests == t.conversation.requests; waitedFor {
		r.finished = time.Now()
	}
	if c.behaviour == empty {
		p.trouble("%s returned nothing", c)
	} else {
		p.note("%s returned its result", c)
	}
	return true
}
