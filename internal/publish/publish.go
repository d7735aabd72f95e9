// Package publish writes the files that are made from a run's summary.
package publish

import (
	"github.com/racehunt/racehunt/internal/page"
	"github.com/racehunt/racehunt/internal/report"
	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/summary"
)

// Write writes junit.xml, report.html and then summary.json, so that a summary
// that says a run is finished always has the others beside it.
func Write(folder *runfolder.Folder, s *summary.Summary) error {
	if err := folder.Write(runfolder.JUnitFile, report.JUnit(s, folder.Dir)); err != nil {
		return err
	}
	if err := page.Write(folder, s); err != nil {
		return err
	}
	return folder.WriteJSON(runfolder.SummaryFile, s)
}
