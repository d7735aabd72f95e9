package finding

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/racehunt/racehunt/internal/runner/build"
)

// globals is what a package's source says of its variables. Its imports are
// not read, which leaves types unknown, but not what each name stands for.
type globals struct {
	info      *types.Info
	pkg       *types.Package
	functions map[string][]*ast.FuncDecl // and methods
}

func readGlobals(pkg build.Package) *globals {
	g := &globals{functions: map[string][]*ast.FuncDecl{}}
	g.info = &types.Info{Uses: map[*ast.Ident]types.Object{}, Defs: map[*ast.Ident]types.Object{}}
	g.pkg = g.read(pkg, pkg.ImportPath, slices.Concat(pkg.GoFiles, pkg.TestGoFiles))
	g.read(pkg, pkg.ImportPath+"_test", pkg.XTestGoFiles)
	return g
}

func (g *globals) read(pkg build.Package, path string, names []string) *types.Package {
	positions := token.NewFileSet()
	var files []*ast.File
	for _, name := range names {
		data, _ := pkg.ReadFile(filepath.Join(pkg.Dir, name)) // without it, the sentence is only shorter
		file, err := parser.ParseFile(positions, name, data, parser.SkipObjectResolution)
		if err != nil {
			continue
		}
		files = append(files, file)
		for _, decl := range file.Decls {
			if function, ok := decl.(*ast.FuncDecl); ok {
				g.functions[function.Name.Name] = append(g.functions[function.Name.Name], function)
			}
		}
	}
	config := types.Config{Importer: g, Error: func(error) {}}
	checked, _ := config.Check(path, positions, files, g.info) // each import is an error
	return checked
}

// Import gives the external tests their package.
func (g *globals) Import(path string) (*types.Package, error) {
	if g.pkg == nil || path != g.pkg.Path() {
		return nil, errors.ErrUnsupported
	}
	return g.pkg, nil
}

// shared returns the variables that the writers can change and the reader can use.
func (g *globals) shared(writers []string, reader string) (names []string) {
	used := map[types.Object]bool{}
	g.walk([]string{reader}, true, func(node ast.Node) {
		if name, ok := node.(*ast.Ident); ok {
			used[g.info.Uses[name]] = true
		}
	})
	g.walk(writers, false, func(node ast.Node) {
		for _, target := range changedBy(node) {
			if variable := g.root(target); variable != nil && used[variable] {
				names = append(names, variable.Name())
			}
		}
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// walk visits the code of some tests, and of the functions that it names. With
// methods, it also visits every method that has the name of one in that code.
func (g *globals) walk(tests []string, methods bool, visit func(ast.Node)) {
	var queue []*ast.FuncDecl
	for _, test := range tests {
		queue = append(queue, g.functions[test]...)
	}
	for i := 0; i < len(queue); i++ {
		for node := range ast.Preorder(queue[i]) {
			visit(node)
			name, ok := node.(*ast.Ident)
			if !ok {
				continue
			}
			for _, f := range g.functions[name.Name] {
				meant := f.Recv == nil && g.info.Defs[f.Name] == g.info.Uses[name] || f.Recv != nil && methods
				if meant && !slices.Contains(queue, f) {
					queue = append(queue, f)
				}
			}
		}
	}
}

var changingMethod = regexp.MustCompile(`^(Store|Swap|Add|CompareAndSwap|Delete|Set|Put)($|[A-Z])`)

// changedBy returns what a statement assigns to, or calls such a method of only for its effect.
func changedBy(node ast.Node) []ast.Expr {
	switch n := node.(type) {
	case *ast.IncDecStmt:
		return []ast.Expr{n.X}
	case *ast.AssignStmt:
		return n.Lhs
	case *ast.ExprStmt:
		if call, ok := n.X.(*ast.CallExpr); ok {
			if method, ok := call.Fun.(*ast.SelectorExpr); ok && changingMethod.MatchString(method.Sel.Name) {
				return []ast.Expr{method.X}
			}
		}
	}
	return nil
}

// root returns the package-level variable in an expression such as a.b[c], or nil.
func (g *globals) root(e ast.Expr) types.Object {
	switch e := e.(type) {
	case *ast.Ident:
		if variable, ok := g.info.Uses[e].(*types.Var); ok && variable.Kind() == types.PackageVar {
			return variable
		}
	case *ast.SelectorExpr:
		if variable := g.root(e.Sel); variable != nil { // from an external test
			return variable
		}
		return g.root(e.X)
	case *ast.IndexExpr:
		return g.root(e.X)
	case *ast.StarExpr:
		return g.root(e.X)
	}
	return nil
}
