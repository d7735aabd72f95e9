// Package turns shares a machine's cores among jobs that could each use all of them for ever.
package turns

import (
	"cmp"
	"context"
	"slices"
	"time"
)

const (
	// No job keeps its workers for longer than this while others wait.
	longest = 3 * time.Second
	// A shorter turn would go mostly on starting processes.
	shortest = 50 * time.Millisecond
)

// A Job does its work a turn at a time. A turn is never cut short, so no work is lost.
type Job interface {
	// Wants returns the job's place in the queue, and whether it wants a turn at all.
	Wants() (Place, bool)
	// Run takes a turn, on a goroutine of its own.
	Run(context.Context, Turn) error
}

// A Place orders the jobs that wait: by Stage, and then by Time, the lowest first.
type Place struct {
	Stage int
	Time  time.Duration // that it has had, weighted by how little more is worth

	OneWorker bool // it has no use for more
	// Lock, if not nil, is something that only one running job can hold.
	Lock any
}

// A Turn is what a job may use.
type Turn struct {
	Workers int
	Length  time.Duration // half of its fair share of the time that is left, within bounds
	Crowded bool          // others wait, so it should leave no process behind
}

// A Pool hands out turns. Its functions are called by the goroutine in Share alone.
type Pool struct {
	Workers  int
	Deadline time.Time // zero for none; it only shortens the turns
	// Jobs returns those that may want a turn. It is asked again after each.
	Jobs func() []Job
	// Ended, if set, is told of each turn's end.
	Ended func(Job) error
	// Running, if set, is told of each change in who has a turn.
	Running func([]Job)
}

type waiting struct {
	Job
	Place
}

type running struct {
	waiting
	workers int
	err     error
}

// Share gives out turns until no job wants one, or one fails.
func (p Pool) Share(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var all []*running
	ended := make(chan *running)
	for {
		if ctx.Err() == nil {
			all = p.start(ctx, all, ended)
		}
		p.tell(all)
		if len(all) == 0 {
			return err
		}
		r := <-ended
		all = slices.DeleteFunc(all, func(other *running) bool { return other == r })
		if err = cmp.Or(err, r.err); err == nil && p.Ended != nil {
			err = p.Ended(r.Job)
		}
		if err != nil {
			cancel()
		}
	}
}

// start begins as many turns as there are workers for, and returns all that are running.
func (p Pool) start(ctx context.Context, all []*running, ended chan<- *running) []*running {
	queue, free := p.queue(all), p.Workers
	for _, r := range all {
		free -= r.workers
	}
	contenders := len(queue) + len(all)
	for i, w := range queue {
		if free == 0 {
			break
		}
		if w.Lock != nil && slices.ContainsFunc(all, func(r *running) bool { return r.Lock == w.Lock }) {
			continue
		}
		turn := Turn{Workers: max(free/(len(queue)-i), 1), Length: p.length(contenders), Crowded: contenders > p.Workers}
		if w.OneWorker {
			turn.Workers = 1
		}
		r := &running{waiting: w, workers: turn.Workers}
		all, free = append(all, r), free-turn.Workers
		go func() {
			r.err = r.Run(ctx, turn)
			ended <- r
		}()
	}
	return all
}

func (p Pool) queue(all []*running) (queue []waiting) {
	for _, job := range p.Jobs() {
		if slices.ContainsFunc(all, func(r *running) bool { return r.Job == job }) {
			continue
		}
		if place, wants := job.Wants(); wants {
			queue = append(queue, waiting{job, place})
		}
	}
	slices.SortStableFunc(queue, func(a, b waiting) int { return cmp.Or(cmp.Compare(a.Stage, b.Stage), cmp.Compare(a.Time, b.Time)) })
	return queue
}

// length plans for only half of what is left, since turns overrun.
func (p Pool) length(contenders int) time.Duration {
	if p.Deadline.IsZero() {
		return longest
	}
	share := time.Until(p.Deadline) * time.Duration(p.Workers) / time.Duration(2*max(contenders, p.Workers))
	return min(max(share, shortest), longest)
}

func (p Pool) tell(all []*running) {
	if p.Running == nil {
		return
	}
	var jobs []Job
	for _, r := range all {
		jobs = append(jobs, r.Job)
	}
	p.Running(jobs)
}
