package campaign

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/search"
)

const (
	// No job keeps its workers for longer than this while others wait.
	maxStretch = 3 * time.Second
	// A shorter turn would go mostly on starting processes.
	minStretch = 100 * time.Millisecond
	// A saturated job gets this much less time than one that still shows new orders.
	saturatedShare = 8
	// A test that has yet to get through its first run gets this much more.
	unrunShare = 8
	// The package as a whole earns this share of the time that its tests get.
	wholeShare = 10
	// A schedule may outlast its turn this many times over before it makes way. Its job then gets twice as long.
	turnsPerSchedule = 5
	// What still runs when the time is up gets this long to end.
	overtime = 200 * time.Millisecond
	// And the judge this long, to confirm what that has shown.
	judgeOvertime = 400 * time.Millisecond
)

// A turn is one stretch of one job.
type turn struct {
	job    *job
	budget search.Budget
	began  time.Time
	err    error
}

// A pool hands out the workers. Only the goroutine in share touches it.
type pool struct {
	*run
	running map[*job]*turn
	busy    int // workers
	ended   chan *turn
}

// share gives out turns, to the job that has had least first, until all are done or the time is up.
func (r *run) share(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p := &pool{run: r, running: map[*job]*turn{}, ended: make(chan *turn)}
	for _, g := range r.groups {
		err = cmp.Or(err, r.follow(ctx, g))
	}
	for {
		if err == nil && ctx.Err() == nil {
			p.startTurns(ctx)
		}
		p.showCurrent()
		if len(p.running) == 0 && err == nil && ctx.Err() == nil && r.keepsTimeToProve() && time.Now().Before(r.deadline) {
			err = r.prove(ctx)
			continue
		}
		if len(p.running) == 0 {
			return cmp.Or(err, r.explainLeftovers(ctx))
		}
		t := <-p.ended
		delete(p.running, t.job)
		p.busy -= t.budget.Workers
		t.job.running = false
		t.job.settle(time.Since(t.began) * time.Duration(t.budget.Workers))
		if err = cmp.Or(err, t.err); err == nil {
			err = r.follow(ctx, t.job.group)
		}
		if err != nil {
			cancel()
		}
	}
}

func (p *pool) startTurns(ctx context.Context) {
	var waiting []*job
	for _, g := range p.groups {
		for _, j := range g.open {
			if !j.running && p.wantsTurn(j) {
				waiting = append(waiting, j)
			}
		}
	}
	patient := p.mayBePatient()
	slices.SortStableFunc(waiting, func(a, b *job) int { return cmp.Compare(a.claim(patient), b.claim(patient)) })
	blocked := map[*group]bool{} // by a job that needs it to itself
	natives := 0
	for j := range p.running {
		blocked[j.group] = blocked[j.group] || j.search.Package != nil && p.running[j].budget.Alone
		if p.running[j].budget.Workers == 0 {
			natives++
		}
	}
	for i, j := range waiting {
		native, quiet := j.search.Role == search.NativeRunner, j.search.NeedsQuiet()
		if blocked[j.group] || native && natives >= p.Workers || !native && p.busy >= p.Workers {
			continue
		}
		blocked[j.group] = quiet
		if quiet && p.runsIn(j.group) {
			continue
		}
		budget := p.budget(j, len(waiting)+len(p.running))
		budget.Patient = j.search.Unrun() && !quiet && p.mayBePatient()
		switch {
		case native: // it mostly sleeps, so it takes no worker from the others
			natives++
		case quiet || j.search.Role == search.Surveyor:
			budget.Workers = 1
		case j.search.Role == search.WholePackage && j.group.earned > 0: // the turn is short, and its workers would be idle after it
			budget.Workers = p.Workers - p.busy
		default:
			budget.Workers = max((p.Workers-p.busy)/(len(waiting)-i), 1)
		}
		t := &turn{job: j, budget: budget, began: time.Now()}
		p.running[j], p.busy, j.running = t, p.busy+budget.Workers, true
		crowded := len(waiting)+len(p.running) > p.Workers+1
		go func() {
			t.err = p.advance(ctx, j, budget, crowded)
			p.ended <- t
		}()
	}
}

// mayBePatient reports whether one more test may take all the time that its first
// run needs. Half of the workers are for that, since a run that is cut off is lost.
func (p *pool) mayBePatient() bool {
	patient := 0
	for _, t := range p.running {
		if t.budget.Patient {
			patient++
		}
	}
	return patient < p.Workers/2
}

func (p *pool) runsIn(g *group) bool {
	for j := range p.running {
		if j.group == g {
			return true
		}
	}
	return false
}

// claim orders the jobs: the lowest goes first.
func (j *job) claim(patient bool) time.Duration {
	s := j.search
	switch {
	case s.Role == search.Surveyor:
		return -2
	case s.Urgent() && j.turns == 0:
		return -1
	case s.Role == search.WholePackage && j.group.earned > 0:
		return minStretch
	case s.Role == search.WholePackage:
		return math.MaxInt64
	case s.Role == search.NativeRunner && s.NeedsQuiet():
		return j.spent + minStretch // it keeps the others waiting, so they get a first turn before it
	case s.Unrun() && patient:
		return 0
	case s.Unrun():
		return j.spent / unrunShare
	case s.Saturated():
		return j.spent * saturatedShare
	}
	return j.spent + min(s.Cost(), minStretch-1)
}

// settle takes account of the workers' time that a turn of j has used.
func (j *job) settle(used time.Duration) {
	if j.search.Role == search.WholePackage {
		j.group.earned -= used
	} else if j.search.Root != "" {
		j.group.earned += used / wholeShare
	}
}

// makesWay reports whether j is the search of a whole package that has only the time which its tests earn it.
func (j *job) makesWay() bool {
	s := j.search
	return s.Role == search.WholePackage && s.Runs == 0 && !s.Urgent() && j.group.searchesTests()
}

// wantsTurn reports whether j is to get another turn. The default time limit
// never keeps anything from running at all.
func (r *run) wantsTurn(j *job) bool {
	s := j.search
	switch {
	case j.closed || r.failedFast.Load() || s.Waits() && !j.unexplained():
		return false
	case r.deadline.IsZero():
		// Whatever a test shows alone is best told by its own search.
		return s.Role != search.WholePackage && s.Role != search.Parallels || !j.group.searchesTests()
	case j.group.earned <= 0 && j.makesWay():
		return false
	}
	return time.Now().Before(r.searchDeadline(j)) || r.thrifty && (s.Next == 0 || s.Done)
}

// budget returns what j may use in its next turn, when so many jobs want one.
func (r *run) budget(j *job, contenders int) search.Budget {
	budget := search.Budget{Alone: j.search.NeedsQuiet() || j.search.Package == nil, Until: r.searchDeadline(j), End: r.deadline}
	if !r.deadline.IsZero() && !r.thrifty {
		budget.Cutoff = r.deadline.Add(overtime)
	}
	if j.search.Role == search.Surveyor || j.search.Package == nil && len(j.group.jobs) == 1 && !r.Search.KeepGoing {
		return budget
	}
	stretch, left := maxStretch, time.Until(r.searchDeadline(j))
	if !r.deadline.IsZero() {
		// Turns overrun, so they are planned for only half of what is left.
		stretch = min(stretch, left*time.Duration(r.Workers)/time.Duration(2*max(contenders, r.Workers)))
		if j.turns == 0 && contenders > r.Workers && !r.thrifty {
			stretch = minStretch // all get a brief turn before any gets a long one
		}
	}
	stretch = max(stretch, minStretch)
	patience := max(turnsPerSchedule*stretch, 2*j.fruitless)
	if j.makesWay() {
		stretch = min(stretch, max(j.group.earned/time.Duration(r.Workers), minStretch))
	}
	if r.deadline.IsZero() || stretch < left {
		budget.Until = time.Now().Add(stretch)
	}
	if contenders > r.Workers && j.search.Role != search.NativeRunner && !r.deadline.IsZero() && patience < left {
		budget.Cutoff = time.Now().Add(patience)
	}
	return budget
}

func (p *pool) showCurrent() {
	var labels []string
	for j := range p.running {
		labels = append(labels, j.label())
	}
	slices.Sort(labels)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.current = labels
}
