package scenarios

import (
	"strconv"
	"strings"
	"sync"

	"github.com/racehunt/racehunt/harness"
	"github.com/racehunt/racehunt/pairing"
	"github.com/racehunt/racehunt/scenarios/agent"
)

const noticeOnce pairing.Rule = "notice-once"

// A subagent that has finished tells its parent. Might the notice land between
// a call and its result? Not while it waits in a queue that the parent drains
// between turns. It does once subagents write to the history themselves.
var promptQueue = Scenario{
	Name:    "prompt-queue",
	Summary: "subagents announce that they have finished while the parent is mid-turn",
	Variants: []Variant{
		passes("fixed", "notices wait in a queue until the turn is over", func(r *run) error {
			var queue noticeQueue
			return r.converseAmidNotices(&queue, queue.post)
		}),
		fails("faulty", "notices go straight into the history", func(r *run) error {
			r.parent.History.Share()
			return r.converseAmidNotices(&noticeQueue{}, func(notice string) {
				r.parent.History.Append(agent.Prompt(notice))
				harness.Event("appended its notice to the history")
			})
		}, pairing.ResultNotFirst),
	},
}

const finishedTask = " finished task "

func (r *run) converseAmidNotices(queue *noticeQueue, post func(notice string)) error {
	r.model.StepsPerTurn = 2
	r.startEachSubagent(func() func(name string) {
		tasks := 0
		return func(name string) {
			tasks++
			post(name + finishedTask + strconv.Itoa(tasks))
		}
	})
	for prompts := []string{"Carry on."}; len(prompts) > 0; {
		if err := r.parent.Turn(r.ctx, prompts[0]); err != nil {
			return err
		}
		prompts = append(prompts[1:], queue.drain()...)
		if len(prompts) == 0 && !r.model.Finished() {
			prompts = append(prompts, "Carry on.")
		}
	}
	return noNoticeTwice(r.parent.History.Messages())
}

func noNoticeTwice(history []agent.Message) error {
	seen := map[string]bool{}
	for _, m := range history {
		if m.Role == pairing.User && strings.Contains(m.Text, finishedTask) {
			if seen[m.Text] {
				return &breach{noticeOnce, "the parent was told twice that " + m.Text}
			}
			seen[m.Text] = true
		}
	}
	return nil
}

type noticeQueue struct {
	mu      sync.Mutex
	notices []string
}

func (q *noticeQueue) post(notice string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.notices = append(q.notices, notice)
	harness.Event("queued its notice")
}

func (q *noticeQueue) drain() []string {
	q.mu.Lock()
	defer q.mu.Unlock()
	notices := q.notices
	q.notices = nil
	return notices
}
