package campaign

import (
	"fmt"

	"github.com/racehunt/racehunt/internal/runfolder/report"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/text"
)

// This file tells each package's result, as text or as events.

// say prints lines on one package.
func (r *run) say(pkg, lines string) {
	if r.Events != nil {
		r.Events.Say(pkg, lines)
		return
	}
	r.progress.Print(r.Stdout, lines)
}

// tellEnd prints a package's last lines. Only events need the rest of o.
func (r *run) tellEnd(o report.Outcome) {
	if r.Events != nil {
		r.Events.End(o)
		return
	}
	r.progress.Print(r.Stdout, o.Closing)
}

func (r *run) buildFailed(pkg build.Package, err error) {
	r.problems = append(r.problems, pkg.ImportPath+" could not be built or started")
	complaint, closing := text.Indent(err.Error(), ""), fmt.Sprintf("FAIL\t%s [build failed]\n", text.Line(pkg.ImportPath))
	if r.Events != nil {
		r.Events.BuildFailed(pkg.ImportPath, complaint, closing)
		return
	}
	r.progress.Print(r.Stderr, complaint)
	r.progress.Print(r.Stdout, closing)
}

// recap prints a run that was done before -resume.
func (r *run) recap(s *summary.Summary) {
	if r.Events != nil {
		r.Events.Recap(s, r.Out)
		fmt.Fprint(r.Stdout, report.Conclusion(s, r.Out))
		return
	}
	fmt.Fprint(r.Stdout, report.Recap(s, r.Out))
}
