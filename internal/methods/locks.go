package methods

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/worker/wire"
)

var lockName = regexp.MustCompile(`^R?([Ll]ock|[Uu]nlock)$`)

// locksAt reports whether a frame's function plainly takes a lock on the way to that line, and whether it still has one.
// It asks the source, since a run shows neither every path nor whether an unlock was deferred.
func locksAt(f wire.Frame) (takes, holds bool) {
	lines := token.NewFileSet()
	file, err := parser.ParseFile(lines, f.File, nil, parser.SkipObjectResolution)
	if err != nil {
		return false, false
	}
	held, onLine := map[string]bool{}, map[string]bool{} // by the expression for the lock
	ast.Inspect(file, func(node ast.Node) bool {
		if node == nil || lines.Position(node.Pos()).Line > f.Line {
			return false
		}
		if lock, method, ok := plainCall(node); ok && lockName.MatchString(method) {
			locks := !strings.HasSuffix(method, "nlock")
			held[lock] = locks || onLine[lock] // a line that both locks and unlocks does its work in between
			onLine[lock] = locks && lines.Position(node.Pos()).Line == f.Line
		}
		around := lines.Position(node.End()).Line >= f.Line // a branch that has ended may not have been taken
		if _, literal := node.(*ast.FuncLit); literal && around && lines.Position(node.Pos()).Line < f.Line {
			clear(held) // it may run later
		}
		return around
	})
	return len(held) > 0, slices.Contains(slices.Collect(maps.Values(held)), true)
}

// onlyCounts reports whether a frame's line adds to an atomic and ignores the sum, which shuts nobody out.
func onlyCounts(f wire.Frame) bool {
	lines := token.NewFileSet()
	file, err := parser.ParseFile(lines, f.File, nil, parser.SkipObjectResolution)
	if err != nil {
		return false
	}
	for node := range ast.Preorder(file) {
		if _, method, ok := plainCall(node); ok && lines.Position(node.Pos()).Line == f.Line && strings.HasPrefix(method, "Add") {
			return true
		}
	}
	return false
}

// plainCall takes apart a statement that only calls a method.
func plainCall(node ast.Node) (receiver, method string, ok bool) {
	if statement, ok := node.(*ast.ExprStmt); ok {
		if call, ok := statement.X.(*ast.CallExpr); ok {
			if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
				return types.ExprString(selector.X), selector.Sel.Name, true
			}
		}
	}
	return "", "", false
}
