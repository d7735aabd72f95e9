package scenarios

import (
	"cmp"
	"strconv"

	"github.com/racehunt/racehunt/harness"
	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/scenarios/agent"
)

// callsPerTask is how many calls the parent makes for each further task that a
// subagent gets: often enough to keep tools vanishing, and seldom enough that
// the loop is most of the work.
const callsPerTask = 64

// startSubagents has every subagent do task at once, and again as the
// conversation goes on.
func (r *run) startSubagents(task func(name string)) {
	r.startEachSubagent(func() func(string) { return task })
}

// startEachSubagent is startSubagents for tasks with state of their own.
func (r *run) startEachSubagent(newTask func() func(name string)) {
	if !r.Minimal {
		r.startPacing(r.Subagents * (r.Calls / callsPerTask))
	}
	for i := range r.Subagents {
		r.startActor("subagent "+strconv.Itoa(i+1), newTask())
	}
}

// startRepeating has one goroutine do task at once, and again each time the
// parent has made that many calls.
func (r *run) startRepeating(name string, calls int, task func(name string)) {
	r.startPacing(r.Calls / calls)
	r.startActor(name, task)
}

func (r *run) startActor(name string, task func(name string)) {
	cues := r.pace.cues
	r.others.Go(func() error {
		harness.Name(name)
		task(name)
		if cues != nil {
			for range cues {
				task(name)
			}
		}
		return nil
	})
}

// pace spreads the others' tasks over the conversation. Left alone they would
// finish in its first steps. A cue makes a task due; the schedule decides when
// it runs.
type pace struct {
	cues        chan struct{} // nil if there are no further tasks; never full
	total, sent int
}

func (r *run) startPacing(tasks int) {
	if tasks == 0 {
		return
	}
	p := &r.pace
	p.cues, p.total = make(chan struct{}, tasks), tasks
	r.parent.AfterStep = func() error {
		r.cue()
		return nil
	}
}

// cue hands out the tasks that are due, the last while calls still remain.
func (r *run) cue() {
	p := &r.pace
	for due := min(p.total, (p.total+1)*r.model.Issued()/r.Calls); p.sent < due; p.sent++ {
		p.cues <- struct{}{}
	}
}

func (p *pace) stop() {
	if p.cues != nil {
		close(p.cues)
	}
}

// nameAfter labels a goroutine that runs one call.
func nameAfter(call *agent.Call) {
	if probe.Current.Tracing() {
		harness.Name("tool " + cmp.Or(call.ID, call.Name))
	}
}
