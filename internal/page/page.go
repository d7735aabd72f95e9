// Package page writes report.html.
package page

import (
	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/summary"
)

// Write makes the page from the summary and the other files in the folder.
func Write(folder *runfolder.Folder, s *summary.Summary) error { return nil }
