package finding

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/finding/replay"
	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// fitTime is how long Saved may spend on fitting one file to changed code.
const fitTime = 10 * time.Second

func savedDir(t *runner.Target) string { return filepath.Join(t.Package.Dir, "testdata", "racehunt") }

// save keeps a replay as a regression test, and returns a line that says so.
// Its name outlasts edits, so that saving a fault again replaces its file.
func (s *story) save(data []byte) string {
	if s.target.Scenario != "" || s.caveat != "" {
		return "Not saved: only a test's repeatable finding can be."
	}
	folder := &runfolder.Folder{Dir: savedDir(s.target)}
	name := fileName(s.target, string(s.kind()), s.result.Fault.Identity()) + ".json"
	// Go's own tree and the module cache are not the user's to add to.
	if module := s.target.Package.Module.Dir; module == "" || strings.Contains(filepath.Base(module), "@v") {
		return "Not saved: the package is not in a module of yours."
	}
	if err := folder.Write(name, data); err != nil {
		return fmt.Sprintf("Not saved: %v.", err)
	}
	return "Saved as " + s.source.Relative(filepath.ToSlash(folder.Path(name))) + ", which later runs try first."
}

// Saved returns the schedules that -save has kept for a package's tests, by test,
// fitted to its code as that now is. A file that cannot be read is an error: a
// regression test must not lapse unseen.
func Saved(ctx context.Context, suite *runner.Suite) (map[string][]runner.Schedule, error) {
	dir := savedDir(suite.Target)
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	schedules := map[string][]runner.Schedule{}
	for _, entry := range entries {
		if entry.IsDir() || filepath.Ext(entry.Name()) != ".json" || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		file, err := replay.Load(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		if t := file.In(suite); t != nil {
			schedules[t.Test.Name] = append(schedules[t.Test.Name], fitted(ctx, t, file))
		}
	}
	return schedules, nil
}

func fitted(ctx context.Context, t *runner.Target, file *replay.File) runner.Schedule {
	if t.Test.Mode == wire.Native || t.Uncontrolled != "" {
		return file.Schedule()
	}
	ctx, cancel := context.WithTimeout(ctx, fitTime)
	defer cancel()
	if outcome, err := file.Follow(ctx, t); err == nil && file.Recurs(outcome.Fault) {
		return outcome.Schedule
	}
	return file.Schedule() // any trouble in running it is the search's to report
}
