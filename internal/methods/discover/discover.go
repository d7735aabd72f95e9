// Package discover reads a package for the types that are built for concurrent
// use, ways to make them, and arguments for their methods.
package discover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/racehunt/racehunt/internal/methods/calls"
)

// A Package is what was found in one.
type Package struct {
	Name    string
	Types   []Type
	Imports map[string]string // paths, by the names in the expressions
	Stubs   map[string]string // the declarations of made-up types, by name
}

// A Type is one that holds a lock or the like.
type Type struct {
	Name    string
	LeftOut string // why nothing of it can be called, if so

	Makers  []Maker
	Methods []Method
	Groups  [][]string // of methods that touch the same field
	Files   bool       // its package may work on files
	Second  string     // the type of its second value, if it stands for a pair
	Givers  []string   // as in calls.Type

	Without  map[string]string // the methods that are left out, each with the reason
	Changing []string          // those that change the value, whether or not they are left out
}

// A Maker is an expression for a new value.
type Maker struct {
	Code    string
	MayFail bool // it gives an error too
	ByValue bool // the methods are those of a pointer to it
}

// A Method has a pool of expressions for each parameter. Those for a variadic one are lists.
type Method struct {
	Name     string
	Params   [][]string
	Variadic bool
	Givers   map[int]string // by parameter, a method whose first result it may take too
	Reaches  []string       // the package's functions that it may run, each as "file.go:name"
	OnSecond string         // as in calls.Method
	calls.Rank
}

// Selector returns the name by which m is called.
func (m Method) Selector() string { return cmp.Or(m.OnSecond, m.Name) }

// A source is a package with what has been learnt of it.
type source struct {
	*packages.Package
	importer string                    // the import path of the code that the expressions are for
	std      map[string]*types.Package // those that values come from, which it need not import
	paths    map[string]string         // of the packages in expressions, by name
	scope    *types.Package            // in which expressions are checked
	checked  map[string]types.Type

	docs    map[token.Pos]string // by the place of the name
	sought  []string
	bodies  map[*types.Func]*ast.BlockStmt
	byName  map[string][]*types.Func // the methods
	atomics fields                   // those that functions of sync/atomic are given

	stubNames map[string]string // by interface
	stubCode  map[string]string // by name
}

// Load reads the package with that import path. The expressions are for code at
// the import path importer. The flags are the go command's. A type that is
// sought is described even if nothing suggests that it is for concurrent use.
func Load(ctx context.Context, flags []string, path, importer string, sought ...string) (*Package, error) {
	config := packages.Config{Context: ctx, BuildFlags: flags,
		Mode: packages.NeedName | packages.NeedTypes | packages.NeedSyntax | packages.NeedTypesInfo | packages.NeedImports}
	loaded, err := packages.Load(&config, path, "errors", "sync")
	if err != nil {
		return nil, err
	}
	p := &source{importer: importer, paths: maps.Clone(stdImports), scope: types.NewPackage("generated", "generated"),
		checked: map[string]types.Type{}, docs: map[token.Pos]string{},
		bodies: map[*types.Func]*ast.BlockStmt{}, byName: map[string][]*types.Func{}, atomics: fields{},
		std: map[string]*types.Package{}, stubNames: map[string]string{}, stubCode: map[string]string{}, sought: sought}
	for _, pkg := range loaded {
		if len(pkg.Errors) > 0 {
			return nil, firstError(config, path, pkg.Errors[0])
		}
		if pkg.PkgPath == path {
			p.Package = pkg
		}
		p.std[pkg.PkgPath] = pkg.Types
	}
	if p.Package == nil {
		return nil, fmt.Errorf("the go command does not know %s", path)
	}
	inspector.New(p.Syntax).Preorder(nil, p.index)
	found := &Package{Name: p.Name, Types: p.types(), Imports: p.paths, Stubs: p.stubCode}
	if p.Name == "main" || !p.mayImport(path) {
		for i, t := range found.Types {
			found.Types[i] = Type{Name: t.Name, LeftOut: "its package cannot be imported; harness.Methods works from within"}
		}
	}
	return found, nil
}

// firstError prefers what the go command says of a dependency to the error that follows from it.
func firstError(config packages.Config, path string, own packages.Error) error {
	config.Mode = packages.NeedImports | packages.NeedDeps
	loaded, _ := packages.Load(&config, path) // own will do
	for pkg := range packages.Postorder(loaded) {
		if len(pkg.Errors) > 0 {
			own = pkg.Errors[0]
			break
		}
	}
	return errors.New(strings.TrimPrefix(own.Error(), "-: "))
}

func (p *source) index(node ast.Node) {
	document := func(name *ast.Ident, comments ...*ast.CommentGroup) {
		for _, comment := range comments {
			p.docs[name.Pos()] += strings.Join(strings.Fields(comment.Text()), " ") + " "
		}
	}
	switch n := node.(type) {
	case *ast.FuncDecl:
		document(n.Name, n.Doc)
		if fn, ok := p.TypesInfo.Defs[n.Name].(*types.Func); ok && n.Body != nil {
			p.bodies[fn] = n.Body
			if n.Recv != nil {
				p.byName[fn.Name()] = append(p.byName[fn.Name()], fn)
			}
		}
	case *ast.CallExpr:
		if fn := typeutil.StaticCallee(p.TypesInfo, n); fn != nil && pathOf(fn) == "sync/atomic" && fn.Signature().Recv() == nil {
			p.atomics[p.fieldOf(n.Args[0])] = true
		}
	case *ast.GenDecl:
		for _, spec := range n.Specs {
			if t, ok := spec.(*ast.TypeSpec); ok {
				document(t.Name, n.Doc, t.Doc)
			}
		}
	case *ast.Field: // as for a method of an interface
		for _, name := range n.Names {
			document(name, n.Doc)
		}
	}
}

func (p *source) doc(objects ...types.Object) (text string) {
	for _, object := range objects {
		text += p.docs[object.Pos()]
	}
	return text
}
