package campaign

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/racehunt/racehunt/internal/census"
	"github.com/racehunt/racehunt/internal/plain"
	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/verdict"
)

const (
	checkpointVersion = 1
	checkpointEvery   = time.Second
	// On a slow disk they come less often, so as to take a twentieth of the time.
	checkpointRest = 20
	longestRest    = 10 * time.Second
)

// A checkpoint is checkpoint.json. Its jobs and its log mark are of one moment.
type checkpoint struct {
	Version int    `json:"version"`
	Seed    uint64 `json:"seed"`
	summary.Identity
	Shard   summary.Shard              `json:"shard"`
	Command string                     `json:"command"`
	Workers map[string]string          `json:"workers"` // each package's hash
	Elapsed time.Duration              `json:"elapsed"`
	Log     *runfolder.LogMark         `json:"log,omitempty"`
	Jobs    map[string]json.RawMessage `json:"jobs"`   // a savedJob, for those that can go on
	Groups  map[string]json.RawMessage `json:"groups"` // a savedGroup for each package
	Sum     string                     `json:"sum"`
}

// sum covers all that -resume takes on trust. A search's state has too many
// parts that must fit together for each to be checked.
func (c *checkpoint) sum() string {
	data, _ := json.Marshal([]any{c.Seed, c.Workers, c.Elapsed, c.Log, c.Jobs, c.Groups}) // all of it has been JSON before
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

type savedJob struct {
	State *search.State
	Spent time.Duration
}

// A savedGroup's ledger may be ahead of its jobs' states. They then come to its failures again.
type savedGroup struct {
	Fixed    json.RawMessage // a fixedPart
	Failures *verdict.Failures
}

// A fixedPart is large, and changes only once.
type fixedPart struct {
	Plain  *plain.Package
	Census *census.Census
}

// saved returns g for a checkpoint. The caller holds the lock.
func (g *group) saved() (data json.RawMessage, err error) {
	if g.fixed == nil {
		if g.fixed, err = json.Marshal(fixedPart{g.Plain, g.Census}); err != nil {
			return nil, err
		}
	}
	return json.Marshal(savedGroup{g.fixed, g.failures})
}

func (j *job) key() string { return j.target.PackageName() + " " + j.search.Name() }

// resumable reports whether the state holds all that the search knows. The
// traces for a profile, and an exhaustive search's tree, are only in memory.
func (j *job) resumable() bool {
	s := j.search
	return s.Done || !s.Exhaustive && (s.Next > sched.ProfileRuns || s.Profile != nil)
}

// save is show for a moment at which j's state is consistent. The lines that
// j holds reach the log only together with a state that has counted them.
func (r *run) save(j *job) error {
	r.show(j)
	if !j.resumable() {
		return nil
	}
	data, err := json.Marshal(savedJob{State: &j.search.State, Spent: j.spent})
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	j.saved = data
	return r.release(j)
}

// release moves the lines that j holds to the log.
func (r *run) release(j *job) error {
	if len(j.held) == 0 || r.log == nil {
		return nil
	}
	err := r.log.Add(j.held)
	j.held = nil
	return err
}

// keepCheckpoints writes them until ctx ends or one fails.
func (r *run) keepCheckpoints(ctx context.Context) error {
	for rest := checkpointEvery; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(rest):
		case <-r.news:
		}
		started := time.Now()
		if err := r.checkpoint(); err != nil {
			return err
		}
		rest = min(max(checkpointEvery, checkpointRest*time.Since(started)), longestRest)
	}
}

// checkpoint writes one, and the summary so far, if the run has a folder.
func (r *run) checkpoint() error {
	c, s, err := r.thisMoment()
	if c == nil || err != nil {
		return err
	}
	if r.log != nil {
		if err := r.log.Sync(); err != nil {
			return err
		}
	}
	if c.Workers, err = r.hashWorkers(); err != nil {
		return err
	}
	c.Sum = c.sum()
	data, _ := json.Marshal(c) // as in sum
	if err := r.folder.Write(runfolder.CheckpointFile, data); err != nil {
		return err
	}
	return r.folder.WriteJSON(runfolder.SummaryFile, s)
}

// thisMoment returns the parts of a checkpoint that must be of one moment, or nil if the run has no folder.
func (r *run) thisMoment() (c *checkpoint, s *summary.Summary, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.folder == nil {
		return nil, nil, nil
	}
	s = r.summarize(runfolder.NotFinished, true)
	c = &checkpoint{Version: checkpointVersion, Seed: s.Seed, Identity: s.Identity, Shard: s.Shard, Command: s.Command,
		Elapsed: time.Since(r.start), Jobs: map[string]json.RawMessage{}, Groups: map[string]json.RawMessage{}}
	for _, j := range r.jobs() {
		if j.saved != nil {
			c.Jobs[j.key()] = j.saved
		}
	}
	for _, g := range r.groups {
		if c.Groups[g.Target.PackageName()], err = g.saved(); err != nil {
			return nil, nil, err
		}
	}
	if r.log != nil {
		c.Log, err = r.log.Mark()
	}
	return c, s, err
}

// checkpointSoon asks for one without delay.
func (r *run) checkpointSoon() {
	select {
	case r.news <- struct{}{}:
	default:
	}
}
