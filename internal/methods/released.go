package methods

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/worker/wire"
)

// released reports whether a frame's function has plainly given up its locks on the way to that line.
// It asks the source, since a run shows neither every path nor whether an unlock was deferred.
func released(f wire.Frame) bool {
	lines := token.NewFileSet()
	file, err := parser.ParseFile(lines, f.File, nil, parser.SkipObjectResolution)
	if err != nil {
		return false
	}
	held := map[string]bool{} // by the expression for the lock
	ast.Inspect(file, func(node ast.Node) bool {
		if node == nil || lines.Position(node.Pos()).Line > f.Line {
			return false
		}
		if lock, method, ok := plainCall(node); ok && strings.HasSuffix(strings.ToLower(method), "lock") {
			held[lock] = !strings.HasSuffix(strings.ToLower(method), "unlock")
		}
		return lines.Position(node.End()).Line >= f.Line // a branch that has ended may not have been taken
	})
	return len(held) > 0 && !slices.Contains(slices.Collect(maps.Values(held)), true)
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
