package change

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A function is a declaration in a Go file.
type function struct {
	name        string
	first, last int    // lines
	code        string // with its white space squeezed
}

func functionsIn(source string) (functions []function) {
	files := token.NewFileSet()
	file, _ := parser.ParseFile(files, "", source, parser.SkipObjectResolution) // the build tells of errors
	for _, declaration := range file.Decls {
		if f, ok := declaration.(*ast.FuncDecl); ok {
			start, end := files.PositionFor(f.Pos(), false), files.PositionFor(f.End(), false)
			code := strings.Join(strings.Fields(source[start.Offset:max(start.Offset, end.Offset)]), " ")
			functions = append(functions, function{f.Name.Name, start.Line, end.Line, code})
		}
	}
	return functions
}

func changedFunctions(before, now string) []function {
	known := map[string]bool{}
	for _, f := range functionsIn(before) {
		known[f.code] = true
	}
	return slices.DeleteFunc(functionsIn(now), func(f function) bool { return known[f.code] })
}

// Touches reports whether a stack passes through a function that is new or differs.
func (c *Change) Touches(stack []wire.Frame) bool {
	return slices.ContainsFunc(stack, func(at wire.Frame) bool {
		return slices.ContainsFunc(c.functions[at.File], func(f function) bool { return f.first <= at.Line && at.Line <= f.last })
	})
}

// TouchesFile reports whether a stack passes through a file that differs, other than one of tests.
// An edit to a type or a constructor takes no step itself, and shows in the code beside it.
func (c *Change) TouchesFile(stack []wire.Frame) bool {
	return slices.ContainsFunc(stack, func(at wire.Frame) bool {
		_, differs := c.functions[at.File]
		return differs && !strings.HasSuffix(at.File, "_test.go")
	})
}

// TouchesTest reports whether a top-level test of the package in dir is new or differs.
func (c *Change) TouchesTest(dir, test string) bool {
	for file, functions := range c.functions {
		if path.Dir(file) == filepath.ToSlash(dir) && slices.ContainsFunc(functions, func(f function) bool { return f.name == test }) {
			return true
		}
	}
	return false
}
