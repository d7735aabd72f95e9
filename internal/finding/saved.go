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

	"github.com/racehunt/racehunt/internal/finding/identity"
	"github.com/racehunt/racehunt/internal/finding/replay"
	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// fitTime is how long Saved may spend on one file, should its test be slow.
const fitTime = 10 * time.Second

// SavedDir returns the folder in which -save keeps a package's replays.
func SavedDir(pkg build.Package) string { return filepath.Join(pkg.Dir, "testdata", "racehunt") }

// save keeps a replay as a regression test, and returns a line that says so.
// Its name outlasts edits, so that saving a fault again replaces its file.
func (s *story) save(data []byte) string {
	if s.target.Scenario != "" || s.caveat != "" {
		return "Not saved: only a test's repeatable finding can be."
	}
	folder := &runfolder.Folder{Dir: SavedDir(s.target.Package)}
	fault := s.result.Fault
	name := fileName(s.target, string(s.kind()), fmt.Sprint(fault.Identity(), identity.Lines(s.target.Package, fault))) + ".json"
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
// fitted to its code as that now is. A regression test must not lapse unseen: a
// file that cannot be read is an error, and one whose test is gone is told in lapsed.
func Saved(ctx context.Context, suite *runner.Suite) (schedules map[string][]runner.Schedule, lapsed []string, err error) {
	dir := SavedDir(suite.Package)
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	schedules = map[string][]runner.Schedule{}
	for _, entry := range entries {
		if entry.IsDir() || filepath.Ext(entry.Name()) != ".json" || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		file, err := replay.Load(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, nil, err
		}
		if t := file.In(suite); t != nil {
			schedules[t.Test.Name] = append(schedules[t.Test.Name], Fitted(ctx, t, file))
		} else if !suite.Package.Declares(file.Test) {
			lapsed = append(lapsed, fmt.Sprintf(`%s has no test %s, for which testdata/racehunt/%s was saved: put the test's new name in that file's "test", or delete the file`,
				suite.PackageName(), file.Test, entry.Name()))
		}
	}
	return schedules, lapsed, nil
}

// Fitted returns a schedule with the file's failure: its own, or one of a round of others. Failing that, it returns its own.
func Fitted(ctx context.Context, t *runner.Target, file *replay.File) runner.Schedule {
	if t.Test.Mode == wire.Native || t.Uncontrolled != "" {
		return file.Schedule()
	}
	ctx, cancel := context.WithTimeout(ctx, fitTime)
	defer cancel()
	outcome, err := file.Follow(ctx, t)
	if err != nil {
		return file.Schedule() // any trouble in running it is the search's to report
	}
	if outcome.Passed() || outcome.Fault != nil && outcome.Likeness == replay.Unlike {
		file.SearchAround(ctx, t, outcome, func(tried int) bool { return tried >= replay.Round })
	}
	if outcome.Fault != nil {
		return outcome.Schedule
	}
	return outcome.Fitted
}
