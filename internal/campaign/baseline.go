package campaign

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/racehunt/racehunt/internal/finding/baseline"
	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/text"
)

// NoBaseline is the value of Config.Baseline that accepts nothing.
const NoBaseline = "off"

// loadBaseline reads the file that the user has named, or else the one in the first package's module.
func (r *run) loadBaseline(first build.Package) (err error) {
	r.baselinePath = r.Baseline
	switch {
	case r.Baseline == NoBaseline:
		return nil
	case r.Baseline == "" && first.Module.Dir == "" && r.UpdateBaseline:
		return fmt.Errorf("%s is in no module, so name the file to write with -baseline", first.ImportPath)
	case r.Baseline == "" && first.Module.Dir == "":
		return nil
	case r.Baseline == "":
		r.baselinePath = filepath.Join(first.Module.Dir, baseline.Name)
	}
	r.baseline, err = baseline.Load(r.baselinePath, r.Baseline == "" || r.UpdateBaseline)
	return err
}

// baselineSetting stands for the accepted findings in a run's identity.
func (r *run) baselineSetting() string {
	if len(r.baseline.Entries) == 0 || r.UpdateBaseline {
		return ""
	}
	return fmt.Sprintf("%.4x", sha256.Sum256(baseline.File{Entries: r.baseline.Entries}.Bytes()))
}

// lookedFor returns the run as a baseline needs it.
func (r *run) lookedFor(s *summary.Summary) baseline.Run {
	patterns := r.Flags.Run + r.Flags.Skip
	run := baseline.Run{Summary: s, PartsOnly: r.Flags.Native || strings.Contains(patterns, "/"),
		Leaks: r.Search.Leaks != search.NoLeaks, Stalls: r.Search.Slack > 0}
	if patterns == "" {
		run.Whole = r.imports
	}
	return run
}

// updateBaseline writes what this run has found, and keeps the entries that it did not look for.
func (r *run) updateBaseline(s *summary.Summary) error {
	for _, added := range r.baseline.Update(r.lookedFor(s)) {
		fmt.Fprintf(r.Stdout, "racehunt: accepting %s\n", text.Line(added.String()))
	}
	dir, name := filepath.Split(r.baselinePath)
	if err := (&runfolder.Folder{Dir: filepath.Clean(dir)}).Write(name, r.baseline.Bytes()); err != nil {
		return fmt.Errorf("cannot write the baseline: %w", err)
	}
	fmt.Fprintf(r.Stdout, "racehunt: %s now accepts %s; commit it\n", text.Line(r.baselinePath), text.Counted(len(r.baseline.Entries), "finding"))
	return nil
}
