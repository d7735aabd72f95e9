package finding

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// maxGlobals is how many variables are worth naming. More are only a guess.
const maxGlobals = 3

// others returns the sentence for a failure that needs other tests.
func (s *story) others() string {
	if len(s.with) == 0 {
		return ""
	}
	victim := s.target.Name()
	sentence, complete := s.meeting(victim)
	if complete || len(s.run.Race) > 0 { // a race says itself what is shared
		return sentence + "."
	}
	changed := readGlobals(s.target.Package).shared(s.with, victim)
	if len(changed) == 0 || len(changed) > maxGlobals {
		return sentence + "."
	}
	for i, name := range changed {
		changed[i] = "`" + name + "`"
	}
	if len(s.with) > 1 {
		return sentence + ", which change " + text.List(changed, maxGlobals) + "."
	}
	return sentence + ", which changes " + text.List(changed, maxGlobals) + "."
}

// meeting says how the failing test and the others come together. It is
// complete if it already says what one of them leaves behind.
func (s *story) meeting(victim string) (sentence string, complete bool) {
	var earlier, later []string
	place := func(name string) int {
		return slices.IndexFunc(s.result.Tests, func(t *sched.Test) bool { return t.Name == name })
	}
	for _, name := range s.with {
		switch i := place(name); {
		case i >= 0 && s.result.Tests[i].Parallel:
			return victim + " fails beside " + text.List(s.with, 4), false
		case place(victim) >= 0 && i > place(victim):
			later = append(later, name)
		default:
			earlier = append(earlier, name)
		}
	}
	if len(later) == 0 {
		sentence = victim + " fails after " + text.List(earlier, 4)
		for _, name := range earlier {
			if left := s.leftBy(name); left != "" {
				return sentence + ": " + name + " leaves " + left + " running", true
			}
		}
		return sentence, false
	}
	sentence = victim + " fails if it is followed by " + text.List(later, 4)
	if left := s.leftBy(victim); left != "" {
		sentence = victim + " leaves " + left + " running into " + text.List(later, 4)
	}
	if len(earlier) > 0 {
		sentence = "After " + text.List(earlier, 4) + ", " + sentence
	}
	return sentence, false
}

// leftBy names a goroutine of a test, other than its own, that the failure depends on.
func (s *story) leftBy(test string) string {
	for _, g := range slices.Sorted(maps.Keys(s.involved())) {
		own := slices.ContainsFunc(s.result.Tests, func(t *sched.Test) bool { return int(t.Task) == g })
		if g > trace.Clock && !own && wire.TopLevel(s.result.TestOf(s.result.Goroutines[g])) == test {
			return s.run.Goroutines[g].Name
		}
	}
	return ""
}

// globals is what a package's source says of its variables. It goes by names, not types.
type globals struct {
	variables map[string]bool
	functions map[string][]*ast.FuncDecl
	methods   map[string][]*ast.FuncDecl
}

func readGlobals(pkg build.Package) globals {
	g := globals{map[string]bool{}, map[string][]*ast.FuncDecl{}, map[string][]*ast.FuncDecl{}}
	names, _ := filepath.Glob(filepath.Join(pkg.Dir, "*.go")) // without them, the sentence is only shorter
	for _, name := range names {
		data, err := pkg.ReadFile(name)
		if err != nil {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, data, parser.SkipObjectResolution)
		if err != nil {
			continue
		}
		for _, decl := range file.Decls {
			g.declare(decl)
		}
	}
	return g
}

func (g globals) declare(decl ast.Decl) {
	switch d := decl.(type) {
	case *ast.FuncDecl:
		if d.Recv == nil {
			g.functions[d.Name.Name] = append(g.functions[d.Name.Name], d)
		} else {
			g.methods[d.Name.Name] = append(g.methods[d.Name.Name], d)
		}
	case *ast.GenDecl:
		for _, spec := range d.Specs {
			if value, ok := spec.(*ast.ValueSpec); ok && d.Tok == token.VAR {
				for _, name := range value.Names {
					g.variables[name.Name] = name.Name != "_"
				}
			}
		}
	}
}

// shared returns the variables that the writers change and the reader mentions.
func (g globals) shared(writers []string, reader string) []string {
	// Which method a call means, only types could tell. What is said of the writers must be sure.
	written, _ := g.uses(writers, nil)
	_, mentioned := g.uses([]string{reader}, g.methods)
	maps.DeleteFunc(written, func(name string, _ bool) bool { return !mentioned[name] })
	return slices.Sorted(maps.Keys(written))
}

var changingMethod = regexp.MustCompile(`^(Store|Swap|Add|CompareAndSwap|Delete|Set|Put)`)

// uses returns the variables that some functions, and all that they mention, change and mention.
func (g globals) uses(functions []string, methods map[string][]*ast.FuncDecl) (written, mentioned map[string]bool) {
	written, mentioned = map[string]bool{}, map[string]bool{}
	changes := func(target ast.Expr) {
		if name := rootName(target); g.variables[name] {
			written[name] = true
		}
	}
	var visit func(ast.Node) bool
	enter := func(name string) {
		if !mentioned[name] {
			mentioned[name] = true
			for _, function := range slices.Concat(g.functions[name], methods[name]) {
				ast.Inspect(function, visit)
			}
		}
	}
	visit = func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.Ident:
			enter(n.Name)
		case *ast.IncDecStmt:
			changes(n.X)
		case *ast.AssignStmt:
			for _, target := range n.Lhs {
				if n.Tok != token.DEFINE {
					changes(target)
				}
			}
		case *ast.SelectorExpr:
			if changingMethod.MatchString(n.Sel.Name) {
				changes(n.X)
			}
		}
		return true
	}
	for _, name := range functions {
		enter(name)
	}
	return written, mentioned
}

// rootName returns the variable in an expression such as a.b[c].
func rootName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return rootName(e.X)
	case *ast.IndexExpr:
		return rootName(e.X)
	case *ast.StarExpr:
		return rootName(e.X)
	}
	return ""
}
