package report

import (
	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/report/page"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

// WriteFiles writes junit.xml, report.html and then summary.json, so that a summary
// that says a run is finished always has the others beside it.
func WriteFiles(folder *runfolder.Folder, s *summary.Summary) error {
	if err := folder.Write(runfolder.JUnitFile, JUnit(s, folder.Dir)); err != nil {
		return err
	}
	if err := page.Write(folder, s); err != nil {
		return err
	}
	return folder.WriteJSON(runfolder.SummaryFile, s)
}
