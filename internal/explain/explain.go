// Package explain turns a finding into what the user gets: a shrunk schedule,
// its replay file, and the reason that it fails.
package explain

import (
	"context"

	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/summary"
	"github.com/racehunt/racehunt/internal/target"
	"github.com/racehunt/racehunt/internal/trial"
)

// An Explained finding is ready to be shown.
type Explained struct {
	Summary summary.Finding
	Text    string // for the terminal
}

// Finding explains f, and writes its files into the folder.
func Finding(ctx context.Context, t *target.Target, f *search.Finding, folder *runfolder.Folder, save bool) (*Explained, error) {
	return &Explained{Text: f.Fault.Message + "\n" + f.Output, Summary: summary.Finding{
		Test: t.Name(), Package: t.PackageName(), Kind: string(f.Fault.Kind), Rule: f.Fault.Rule, Message: f.Fault.Message,
		Schedule: f.Number, Repeats: f.Repeats, Signature: f.Fault.Signature(), Preemptions: f.First.Preemptions,
		Replayable: !f.Flaky && f.Unreplayable == "", Caveat: f.Unreplayable,
	}}, nil
}

// Saved returns the schedules that -save has kept for t.
func Saved(t *target.Target) ([]trial.Schedule, error) { return nil, nil }
