package report

import (
	"slices"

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
	if err := page.Write(folder, s, terminalOf(s)); err != nil {
		return err
	}
	return folder.WriteJSON(runfolder.SummaryFile, s)
}

// terminalOf gives the page the terminal's own words and counts.
func terminalOf(s *summary.Summary) page.Terminal {
	counted := unexpected(s)
	return page.Terminal{
		Headline: headline(s),
		Closing:  closing(s, ""),
		Depth:    func(t summary.Test) string { return Depth(t, s.Native) },
		Fails: func(f summary.Finding) bool {
			return slices.ContainsFunc(counted, func(c summary.Finding) bool {
				return c.Package == f.Package && c.Test == f.Test && c.Signature == f.Signature
			})
		},
	}
}
