package repro

import (
	"context"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/testlog"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// This file tells a hunt that has found nothing from one that could not have.

// unsearched returns why a hunt without a match is no pass, or "".
func (h *hunt) unsearched(ctx context.Context) string {
	schedules, natively := h.runs()
	switch other := h.alwaysFails(); {
	case schedules+natively == 0 && h.partlyUncontrolled() != "":
		return h.partlyUncontrolled()
	case h.skips():
		return "it skips itself"
	case schedules+natively == 0:
		return "no run of it ended in time" + text.Indent(text.List(h.notes, len(h.notes)), "\n")
	case other != nil:
		return "not reproduced, since it now always fails in another way" + at(other.Where) + ": " + testlog.Gist(other.Message)
	case h.gone != "":
		return fmt.Sprintf("not reproduced: there is no subtest %s here, and the rest of %s did not have its failure", h.gone, h.Test)
	}
	return h.returnsEarly(ctx)
}

func (h *hunt) passedNatively() bool {
	return slices.ContainsFunc(h.ways, func(w *way) bool { n, ok := w.attempt.(*native); return ok && n.passes > 0 })
}

// skips reports whether the test was seen to skip itself, and never to pass. The runs of other ways were then only of other tests.
func (h *hunt) skips() (skipped bool) {
	for _, w := range h.ways {
		switch a := w.attempt.(type) {
		case *native:
			skipped = skipped || a.skipped
		case controlled:
			if a.Root != "" && a.Root == h.Test && !a.Scope.Whole && a.Totals.Schedules > 0 {
				skipped = skipped || a.Totals.Skipped == a.Totals.Schedules
			}
		}
	}
	return skipped && !h.passedNatively()
}

// alwaysFails returns another failure that the usual schedule has, if no native run has passed either.
func (h *hunt) alwaysFails() *wire.Fault {
	if h.passedNatively() {
		return nil
	}
	var fault *wire.Fault
	for _, other := range h.others {
		inTest := runner.Within(other.Fault.Test, h.Test) || runner.Within(h.Test, other.Fault.Test)
		atOnce := other.Number == 1 && (other.replayable() || h.uncontrolled() != "")
		if fault == nil && inTest && atOnce && other.Fault.Kind != sched.Race && !h.suite.Test.Invented {
			fault = &other.Fault
		}
	}
	return fault
}

// returnsEarly says so if the usual schedule takes no step beyond a return that comes before the log's checks.
// Coverage cannot tell, since it leaves out the tests' own files.
func (h *hunt) returnsEarly(ctx context.Context) string {
	var exits []stretch
	for _, check := range h.Checks(h.suite.Package) {
		exits = append(exits, afterExit(h.suite.Package, check))
	}
	if len(exits) == 0 || slices.Contains(exits, stretch{}) || h.Test == "" || h.partlyUncontrolled() != "" {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, leastPatience)
	defer cancel()
	s := h.alone(h.Test)
	usual, err := s.Test.Once(ctx, runner.Schedule{Plan: runner.WarmUp(0), Scope: s.Scope}, runner.Stacks)
	if err != nil || usual.Truncated || usual.End != sched.Finished || !usual.Passed() {
		return ""
	}
	for _, frame := range slices.Concat(usual.Stacks...) {
		if slices.ContainsFunc(exits, func(rest stretch) bool { return rest.has(frame) }) {
			return ""
		}
	}
	return fmt.Sprintf("not reproduced: no run was seen to get past the return at %s:%d", exits[0].base, exits[0].first-1)
}

// A stretch is some lines of a file.
type stretch struct {
	base        string
	first, last int
}

func (s stretch) has(f wire.Frame) bool {
	return filepath.Base(f.File) == s.base && s.first <= f.Line && f.Line <= s.last
}

// afterExit returns the rest of a test's function after its first "if ... { return }", if that comes before a check.
// A return that follows t.Error or the like is no such exit, as a run that takes it does not pass.
func afterExit(pkg build.Package, check wire.Frame) stretch {
	lines := token.NewFileSet()
	code, _ := pkg.ReadFile(check.File) // the build has read it
	file, _ := parser.ParseFile(lines, check.File, code, parser.SkipObjectResolution)
	line := func(at token.Pos) int { return lines.Position(at).Line }
	for _, declaration := range file.Decls {
		fn, ok := declaration.(*ast.FuncDecl)
		if !ok || fn.Body == nil || !testlog.IsTest(fn.Name.Name) || check.Line < line(fn.Pos()) || line(fn.End()) < check.Line {
			continue
		}
		for _, statement := range fn.Body.List {
			if branch, ok := statement.(*ast.IfStmt); ok && line(branch.End()) < check.Line && leavesQuietly(branch.Body) {
				return stretch{filepath.Base(check.File), line(branch.Body.List[len(branch.Body.List)-1].End()) + 1, line(fn.End()) - 1}
			}
		}
	}
	return stretch{}
}

func leavesQuietly(block *ast.BlockStmt) (leaves bool) {
	for _, statement := range block.List {
		_, leaves = statement.(*ast.ReturnStmt)
	}
	for node := range ast.Preorder(block) {
		if name, ok := node.(*ast.Ident); ok && slices.Contains([]string{"Error", "Errorf", "Fail"}, name.Name) {
			return false
		}
	}
	return leaves
}
