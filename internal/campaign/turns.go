package campaign

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/turns"
)

// This file says where the time goes.

// The stages of a job, in the order in which they get turns.
const (
	censusStage = iota
	failedStage // its test has failed, now or in an earlier run, or has been edited
	firstStage  // it has not had its first few dozen schedules
	laterStage
)

const (
	// Every test gets firstSchedules before any gets a second turn, unless they take it longer than firstTime.
	firstSchedules = 32
	firstTime      = 2 * time.Second
	// A slow one in which goroutines meet may take this share of the run, to get the few that make a search.
	slowShare = 6

	// After that, these get so much less time than a test that still shows new orders.
	saturatedShare = 8
	lonelyShare    = 16 // a test in which no two goroutines have met
	// Under -since, a test that runs changed code gets this much more.
	touchedShare = 8
	// The package as a whole gets this much less than its tests together.
	wholeShare = 10

	// A search stops in time to judge a failure in its last schedule: so many schedules
	// early, but by no more than that share of the run.
	judgeSchedules = 10
	judgeShare     = 5
	// What still runs when the time is up gets this long to end, and to be judged.
	overtime = 600 * time.Millisecond
)

// share gives out turns until all jobs are done or the time is up.
func (r *run) share(ctx context.Context) (err error) {
	for _, g := range r.groups {
		err = cmp.Or(err, r.closeIdle(ctx, g))
	}
	pool := turns.Pool{Workers: r.Workers, Deadline: r.deadline, Jobs: r.waiting, Running: r.showRunning,
		Ended: func(j turns.Job) error { return r.endTurn(ctx, j) }}
	for err == nil {
		err = pool.Share(ctx)
		if err != nil || ctx.Err() != nil || !r.keepsTimeToProve() || !r.hasTime() {
			break
		}
		err = r.prove(ctx) // the searches go on in the time that this leaves
	}
	return err
}

func (r *run) waiting() (all []turns.Job) {
	for _, g := range r.groups {
		all = append(all, g.waiting...)
	}
	return all
}

func (r *run) hasTime() bool { return r.deadline.IsZero() || time.Now().Before(r.deadline) }

// Wants implements turns.Job.
func (j *job) Wants() (turns.Place, bool) {
	r, s := j.run, j.search
	place := turns.Place{Stage: laterStage, Time: j.weightedTime(), Lock: j.group.lock()}
	place.OneWorker = place.Lock != nil || s.Exhaustive
	switch {
	case j.turns == 0 && s.Role == search.OwnTest && j.group.FailedPlainly(s.Root):
		place.Stage, place.Time = failedStage, 0
	case r.failedFast.Load(): // only the failures that are known are still searched
		return place, false
	case j.turns == 0 && len(s.Ledger.Of(s.Name(), judge.Open))+len(s.Saved) > 0:
		place.Stage, place.Time = failedStage, 1
	case j.turns == 0 && j.touched:
		place.Stage, place.Time = failedStage, 2
	case s.Root == "" && r.deadline.IsZero(): // whatever a test shows alone is best told by its own search
		return place, j.group.testsSearched() == 0
	case j.lacksFirstSchedules():
		place.Stage, place.Time = firstStage, j.had.Time+j.spent+j.headStart()
	case j.runsTheChange() && j.had.Schedules+s.Next < DefaultRuns: // it need not wait for the slow tests of other code
		place.Stage = firstStage
	}
	return place, r.deadline.IsZero() || time.Now().Before(j.deadline())
}

func (j *job) lacksFirstSchedules() bool {
	s := j.search
	had := j.had.Schedules + s.Next
	if s.Root == "" || had >= firstSchedules {
		return false
	}
	unsearched := had < sched.ProfileRuns && !j.isLonely()
	return j.spent < firstTime || unsearched && j.spent < j.run.Time/slowShare
}

// runsTheChange reports whether the change of -since is in the job's test, or in code that this was seen to run.
func (j *job) runsTheChange() bool {
	return j.run.change != nil && j.search.Root != "" && (j.touched || j.search.Suspected)
}

// isLonely reports whether the search has had its chance to show a meeting of two goroutines, and has shown none.
func (j *job) isLonely() bool {
	s := j.search
	startsNone := s.Next > 0 && s.Census.Sound() && !s.Census.Spawns
	return len(s.Coverage.Orders) == 0 && (s.Next >= firstSchedules || startsNone)
}

// headStart orders the first turns: tests that start goroutines before others, slow ones last, and else by the seed.
func (j *job) headStart() time.Duration {
	hash := fnv.New32a()
	fmt.Fprint(hash, j.search.Seed, j.search.Name())
	place := time.Duration(hash.Sum32()) % time.Millisecond
	switch e := j.search.Census; {
	case j.search.Package == nil:
	case !e.Sound():
		place += 2 * firstTime
	case !e.Spawns:
		place += firstTime / 100
	}
	return place
}

// weightedTime counts what earlier runs gave the same code too, so that the least searched comes first.
func (j *job) weightedTime() time.Duration {
	s, spent := j.search, j.had.Time+j.spent
	if j.runsTheChange() {
		spent /= touchedShare
	}
	switch {
	case s.Role == search.WholePackage:
		return spent * wholeShare / time.Duration(max(j.group.testsSearched(), 1))
	case j.isLonely():
		return spent * lonelyShare
	case s.Saturated():
		return spent * saturatedShare
	}
	return spent
}

// deadline returns when the job's search must end, or zero.
func (j *job) deadline() time.Time {
	r := j.run
	if r.deadline.IsZero() {
		return r.deadline
	}
	reserve := min(judgeSchedules*j.search.PerSchedule(), r.Time/judgeShare)
	if r.keepsTimeToProve() && j.turns > 0 {
		reserve = max(reserve, min(r.Time/4, maxProofReserve))
	}
	return r.deadline.Add(-reserve)
}

// budget returns what the job may use in a turn.
func (j *job) budget(turn turns.Turn) search.Budget {
	end := j.deadline()
	after := func(length time.Duration) time.Time {
		if at := time.Now().Add(length); end.IsZero() || at.Before(end) {
			return at
		}
		return end
	}
	budget := search.Budget{Workers: turn.Workers, Until: after(turn.Length), Least: firstSchedules, Latest: after(2 * turn.Length)}
	if j.run.isLone(j) && !j.search.KeepGoing { // nothing waits for it, not even an explanation
		budget.Until, budget.Latest = end, end
	}
	return budget
}

func (r *run) isLone(j *job) bool {
	return j.group.isScenarios() && len(r.groups) == 1 && len(r.Variants) == 1
}

func (r *run) showRunning(jobs []turns.Job) {
	var labels []string
	for _, j := range jobs {
		labels = append(labels, fmt.Sprint(j))
	}
	slices.Sort(labels)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.current = labels
}
