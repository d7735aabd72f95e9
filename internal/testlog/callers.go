package testlog

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// This file finds the tests that can have printed a message, where the log names none.

// calls returns the lines of a package's tests that are likeliest to have printed the failure's messages.
func (f *Failure) calls(pkg build.Package) (calls []wire.Frame, worded bool) {
	source := newSource(pkg)
	for _, sign := range f.Signs {
		if sign.Kind != sched.Assert || len(sign.Stack) == 0 {
			continue
		}
		at := sign.Stack[len(sign.Stack)-1] // testify's trace ends in the test
		if !slices.Contains(slices.Concat(pkg.TestGoFiles, pkg.XTestGoFiles), baseOf(at)) {
			continue
		}
		at.File = filepath.Join(pkg.Dir, baseOf(at))
		if line := source.printer(at, sign.Message); line > 0 {
			at.Line, worded = line, true
		}
		calls = append(calls, at)
	}
	return calls, worded
}

// Checks returns those lines, in this machine's files.
func (f *Failure) Checks(pkg build.Package) []wire.Frame {
	calls, _ := f.calls(pkg)
	return calls
}

// printedIn reports whether a package's tests have the very words of a message, near its line.
func (f *Failure) printedIn(pkg build.Package) bool {
	_, worded := f.calls(pkg)
	return worded
}

// reportsIn reports whether a package's tests have, at the very line of a message, any call.
func (f *Failure) reportsIn(pkg build.Package) bool {
	calls, _ := f.calls(pkg)
	source := newSource(pkg)
	return slices.ContainsFunc(calls, func(at wire.Frame) bool { return source.callAt(at.File, at.Line).name != "" })
}

// printer returns the line nearest to a frame's whose own words are those of a message, or 0.
func (s *source) printer(at wire.Frame, message string) int {
	for drift := range maxDrift {
		for _, line := range []int{at.Line + drift, at.Line - drift} {
			if c := s.callAt(at.File, line); c.hasWords() && c.canPrint(message) {
				return line
			}
		}
	}
	return 0
}

var testName = regexp.MustCompile(`^Test($|[^a-z])`)

// IsTest reports whether a function's name is that of a test.
func IsTest(name string) bool { return testName.MatchString(name) }

// Tests returns those of a package's tests that lead to the lines of the failure's messages.
func (f *Failure) Tests(pkg build.Package) (tests []string) {
	files, functions := token.NewFileSet(), []*ast.FuncDecl(nil)
	testify := false
	for _, name := range slices.Concat(pkg.TestGoFiles, pkg.XTestGoFiles) {
		code, _ := pkg.ReadFile(filepath.Join(pkg.Dir, name)) // the build will say what is wrong with a file
		file, _ := parser.ParseFile(files, name, code, parser.SkipObjectResolution)
		testify = testify || strings.Contains(string(code), "testify/suite")
		for _, declaration := range file.Decls {
			if fn, ok := declaration.(*ast.FuncDecl); ok && fn.Body != nil {
				functions = append(functions, fn)
			}
		}
	}
	seen := map[*ast.FuncDecl]bool{}
	var climb func(fn *ast.FuncDecl, subtest string)
	climb = func(fn *ast.FuncDecl, subtest string) {
		name := fn.Name.Name
		switch isTest := IsTest(name); {
		case seen[fn] || name == runner.MainName:
			return
		case isTest && fn.Recv == nil:
			tests = append(tests, name+subtest)
			seen[fn] = subtest == ""
			return
		case isTest: // a suite's method, which the test that names its type runs as a subtest
			if subtest = "/" + name; !testify {
				subtest = "/" + strings.TrimPrefix(name, "Test")
			}
			name = receiverOf(fn)
		}
		seen[fn] = true
		for _, caller := range functions {
			if mentions(caller.Body, name) && (subtest == "" || caller.Recv == nil) {
				climb(caller, subtest)
			}
		}
	}
	calls, _ := f.calls(pkg)
	for _, at := range calls {
		for _, fn := range functions {
			start, end := files.Position(fn.Pos()), files.Position(fn.End())
			if start.Filename == baseOf(at) && start.Line <= at.Line && at.Line <= end.Line {
				climb(fn, "")
			}
		}
	}
	slices.Sort(tests)
	return slices.Compact(tests)
}

func receiverOf(fn *ast.FuncDecl) (name string) {
	for node := range ast.Preorder(fn.Recv.List[0].Type) {
		if ident, ok := node.(*ast.Ident); ok {
			return ident.Name
		}
	}
	return ""
}

// mentions reports whether code has a name that it does not declare itself.
func mentions(code ast.Node, name string) (found bool) {
	for node := range ast.Preorder(code) {
		switch n := node.(type) {
		case *ast.AssignStmt:
			declares := func(e ast.Expr) bool { ident, ok := e.(*ast.Ident); return ok && ident.Name == name }
			if n.Tok == token.DEFINE && slices.ContainsFunc(n.Lhs, declares) {
				return false
			}
		case *ast.Ident:
			if n.Name == name {
				return true
			}
		}
	}
	return false
}
