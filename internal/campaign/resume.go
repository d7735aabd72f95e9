package campaign

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"time"

	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/search"
)

// An earlier run is what -resume finds in the folder.
type earlier struct {
	summary    *summary.Summary // of an unfinished run, only what identifies it
	checkpoint *checkpoint      // nil if it is done
}

// openFolder takes the folder that -out names, and returns the run to go on with, if any.
func (r *run) openFolder() (*earlier, error) {
	folder, err := runfolder.Hold(r.Out)
	if err != nil {
		return nil, err
	}
	r.folder = folder
	folder.Reserve()
	if !r.Resume {
		if err = folder.Begin(); errors.Is(err, runfolder.ErrTaken) {
			err = fmt.Errorf("%w: choose another -out, or add -resume to continue it", err)
		}
		return nil, err
	}
	s, err := folder.Summary()
	before := &earlier{summary: s}
	if err != nil || s.Unfinished {
		c := new(checkpoint)
		switch unread := folder.ReadJSON(runfolder.CheckpointFile, checkpointVersion, c); {
		case unread == nil:
			before = &earlier{&summary.Summary{Seed: c.Seed, Identity: c.Identity, Shard: c.Shard, Command: c.Command}, c}
		case !errors.Is(unread, fs.ErrNotExist):
			return nil, r.cannotResume(unread)
		case errors.Is(err, fs.ErrNotExist):
			return nil, folder.Begin()
		case err != nil:
			return nil, r.cannotResume(err)
		default: // it was stopped before its first checkpoint, so it starts afresh
			return nil, nil
		}
	}
	if !r.Seeded {
		r.Search.Seed, r.Command = before.summary.Seed, before.summary.Command
	}
	return before, nil
}

func (r *run) cannotResume(why error) error {
	return fmt.Errorf("cannot resume the run in %s: %w; to start afresh, choose another -out", r.Out, why)
}

// sameRun returns an error unless this is the earlier run, with the same code.
func (r *run) sameRun(before *earlier) error {
	difference := before.summary.Difference(&summary.Summary{Seed: r.Search.Seed, Identity: r.identity})
	if then, now := before.summary.Shard, r.shard(); difference == "" && then != now {
		difference = summary.Differs("-shard", then.String(), now.String())
	}
	if difference != "" {
		return fmt.Errorf("it has %s", difference)
	}
	if before.checkpoint == nil && before.summary.Code == "" {
		return errors.New("it is done, and began without -out, so it has no record of its code")
	}
	if before.checkpoint == nil {
		return nil
	}
	hashes, err := r.hashWorkers()
	if err != nil {
		return err
	}
	for pkg, hash := range before.checkpoint.Workers {
		if hashes[pkg] != hash {
			return fmt.Errorf("it has another build of %s (the code, its testdata, its folder, the cache's folder, Go or racehunt differs)", pkg)
		}
	}
	return nil
}

// restore puts the jobs, the log and the clock where the checkpoint has them.
func (r *run) restore(c *checkpoint) (err error) {
	if c.Sum != c.sum() {
		return fmt.Errorf("%s is damaged: it has been changed since racehunt wrote it", runfolder.CheckpointFile)
	}
	for _, g := range r.groups {
		if err := r.restoreGroup(g, c.Groups[g.Target.PackageName()]); err != nil {
			return err
		}
		for _, j := range g.jobs {
			if err := r.restoreJob(j, c.Jobs[j.key()]); err != nil {
				return err
			}
		}
	}
	if c.Log != nil {
		r.log, err = r.folder.ResumeTransientLog(c.Log)
	}
	fmt.Fprintf(r.progress, "racehunt: resuming the run in %s, %v into it\n", r.Out, c.Elapsed.Round(time.Second))
	return err
}

// restoreGroup brings back the plain run, the ledger, and the census with the jobs that follow from it.
func (r *run) restoreGroup(g *group, data json.RawMessage) error {
	saved := savedGroup{Failures: g.failures}
	var fixed fixedPart
	if err := cmp.Or(json.Unmarshal(data, &saved), json.Unmarshal(saved.Fixed, &fixed)); err != nil {
		return err
	}
	g.Plain = fixed.Plain
	if g.Plain != nil {
		g.Plain.Index()
		if g.Plain.Unbuilt != "" && !g.Unbuilt {
			r.buildFailed(g, errors.New(g.Plain.Unbuilt))
			g.pkg, g.Tests, g.waiting = nil, nil, nil
		}
	}
	for _, f := range g.failures.Plain() {
		r.printPlain(g, f)
	}
	if g.pkg != nil && fixed.Census != nil {
		g.pkg.Census = *fixed.Census
		r.addSearches(g)
	}
	return nil
}

func (r *run) restoreJob(j *job, data json.RawMessage) error {
	if data == nil {
		return nil
	}
	j.search.State = search.State{}
	saved := savedJob{State: &j.search.State}
	if err := json.Unmarshal(data, &saved); err != nil {
		return err
	}
	j.saved, j.spent, j.next, j.search.Saved = data, saved.Spent, j.search.Next, nil
	r.show(j)
	return nil
}

// dropCheckpoint is for a run that is done. Someone may since have put a file of their own there.
func (r *run) dropCheckpoint() {
	var c struct{ summary.Identity }
	if r.folder.ReadJSON(runfolder.CheckpointFile, checkpointVersion, &c) == nil && maps.Equal(c.Settings, r.identity.Settings) {
		r.folder.Remove(runfolder.CheckpointFile)
	}
}
