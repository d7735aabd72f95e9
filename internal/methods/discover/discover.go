// Package discover reads a package for the types that are built for concurrent
// use, ways to make them, and arguments for their methods.
package discover

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"
)

// A Package is what was found in one.
type Package struct {
	Name    string
	Types   []Type
	Imports map[string]string // paths, by the names in the expressions
}

// A Type is one that holds a lock or the like.
type Type struct {
	Name    string
	LeftOut string // why nothing of it can be called, if so

	Makers  []Maker
	Methods []Method
	Groups  [][]string // of methods that touch the same field
	Files   bool       // its package works on files

	Without   map[string]string // the methods that are left out, each with the reason
	NotJudged []string          // those that may be set-up, or may have forgotten a lock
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
	Loose    bool // it does not promise to be one atomic step
	Trails   bool // its result catches up with the calls that are under way
	Starts   bool // it starts the value, so it comes before all other calls
}

// A source is a package with what has been learnt of it.
type source struct {
	*packages.Package
	errors  *types.Package
	imports *imports
	checked map[string]types.Type

	docs    map[token.Pos]string // by the place of the name
	bodies  map[*types.Func]*ast.BlockStmt
	direct  map[*types.Func]*effects
	byName  map[string][]*types.Func // the methods
	atomics fields                   // those that functions of sync/atomic are given
}

// Load reads the package with that import path. The expressions are for code at
// the import path importer. The flags are the go command's.
func Load(ctx context.Context, flags []string, path, importer string) (*Package, error) {
	config := packages.Config{Context: ctx, BuildFlags: flags,
		Mode: packages.NeedName | packages.NeedTypes | packages.NeedSyntax | packages.NeedTypesInfo | packages.NeedImports}
	loaded, err := packages.Load(&config, path, "errors")
	if err != nil {
		return nil, err
	}
	p := &source{imports: newImports(visibleFrom(importer)), checked: map[string]types.Type{}, docs: map[token.Pos]string{},
		bodies: map[*types.Func]*ast.BlockStmt{}, direct: map[*types.Func]*effects{}, byName: map[string][]*types.Func{}, atomics: fields{}}
	for _, pkg := range loaded {
		if len(pkg.Errors) > 0 {
			return nil, firstError(config, path, pkg.Errors[0])
		}
		if pkg.PkgPath == path {
			p.Package = pkg
		}
		if pkg.PkgPath == "errors" {
			p.errors = pkg.Types
		}
	}
	if p.Package == nil {
		return nil, fmt.Errorf("the go command does not know %s", path)
	}
	p.index()
	found := &Package{Name: p.Name, Types: p.types()}
	if p.Name == "main" || !p.imports.visible(path) {
		for i, t := range found.Types {
			found.Types[i] = Type{Name: t.Name, LeftOut: "its package cannot be imported; harness.Methods works from within"}
		}
	}
	found.Imports = p.imports.all()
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

func (p *source) index() {
	document := func(name *ast.Ident, comments ...*ast.CommentGroup) {
		for _, comment := range comments {
			p.docs[name.Pos()] += strings.Join(strings.Fields(comment.Text()), " ") + " "
		}
	}
	var functions []*types.Func
	for _, file := range p.Syntax {
		ast.Inspect(file, func(node ast.Node) bool {
			switch n := node.(type) {
			case *ast.FuncDecl:
				document(n.Name, n.Doc)
				if fn, ok := p.TypesInfo.Defs[n.Name].(*types.Func); ok && n.Body != nil {
					p.bodies[fn], functions = n.Body, append(functions, fn)
					if n.Recv != nil {
						p.byName[fn.Name()] = append(p.byName[fn.Name()], fn)
					}
				}
				return false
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
			return true
		})
	}
	for _, fn := range functions {
		p.direct[fn] = p.read(p.bodies[fn])
	}
}

func (p *source) doc(objects ...types.Object) (text string) {
	for _, object := range objects {
		text += p.docs[object.Pos()]
	}
	return text
}

// A subject is a type, with one form in which callers get it.
type subject struct {
	concrete *types.TypeName
	handle   types.Type // an instance of it, a pointer to that, or an interface
	makers   []Maker
	options  []Maker // the same with one option each
}

// types returns those that hold a lock or the like, and that callers can get at.
func (p *source) types() (found []Type) {
	forms := map[*types.TypeName][]*subject{}
	var names []*types.TypeName
	for _, object := range exported(p.Types) {
		switch o := object.(type) {
		case *types.TypeName:
			if !o.IsAlias() && p.holdsSync(o.Type().Underlying()) && hasExportedMethods(o) && !slices.Contains(names, o) {
				names = append(names, o)
			}
		case *types.Func:
			s := p.constructor(o)
			if s == nil {
				continue
			}
			if !slices.Contains(names, s.concrete) {
				names = append(names, s.concrete)
			}
			if i := slices.IndexFunc(forms[s.concrete], func(known *subject) bool { return types.Identical(known.handle, s.handle) }); i >= 0 {
				known := forms[s.concrete][i]
				known.makers, known.options = append(known.makers, s.makers...), append(known.options, s.options...)
			} else {
				forms[s.concrete] = append(forms[s.concrete], s)
			}
		}
	}
	for _, name := range names {
		s := p.zeroValue(name)
		if len(forms[name]) > 0 {
			s = slices.MaxFunc(forms[name], func(a, b *subject) int { return len(a.makers) - len(b.makers) })
		}
		if s == nil {
			found = append(found, Type{Name: name.Name(), LeftOut: "no way to make one was found"})
		} else {
			found = append(found, p.describe(s))
		}
	}
	slices.SortStableFunc(found, func(a, b Type) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(found, func(a, b Type) bool { return a.Name == b.Name })
}

func hasExportedMethods(name *types.TypeName) bool {
	return slices.ContainsFunc(slices.Collect(types.NewMethodSet(types.NewPointer(name.Type())).Methods()),
		func(m *types.Selection) bool { return m.Obj().Exported() })
}

// constructor returns what fn makes, or nil if that is of no interest or fn cannot be called.
func (p *source) constructor(fn *types.Func) *subject {
	results := fn.Signature().Results()
	mayFail := results.Len() == 2 && isError(results.At(1).Type())
	if results.Len() != 1 && !mayFail || unsafeName.MatchString(fn.Name()) || notConcurrent.MatchString(p.doc(fn)) {
		return nil
	}
	concrete := p.concrete(fn, map[*types.Func]bool{})
	callee, sig := p.instantiate(fn, nil)
	if concrete == nil || sig == nil || !makesNew(fn, concrete) {
		return nil
	}
	s := &subject{concrete: concrete, handle: sig.Results().At(0).Type()}
	_, isPointer := types.Unalias(s.handle).(*types.Pointer)
	byValue := !isPointer && !types.IsInterface(s.handle)
	if byValue {
		s.handle = types.NewPointer(s.handle)
	}
	add := func(makers *[]Maker, code string) {
		if p.typeOf(code) != nil {
			*makers = append(*makers, Maker{code, mayFail, byValue})
		}
	}
	calls := p.callsOf(callee, sig, need{setting: true})
	for _, call := range calls {
		add(&s.makers, call)
	}
	if len(s.makers) == 0 {
		return nil
	}
	if sig.Variadic() {
		open := strings.TrimSuffix(calls[0], ")")
		if sig.Params().Len() > 1 {
			open += ", "
		}
		last := sig.Params().At(sig.Params().Len() - 1)
		for _, option := range p.values(need{typ: last.Type().(*types.Slice).Elem(), name: last.Name(), setting: true}) {
			add(&s.options, open+option+")")
		}
	}
	return s
}

// makesNew tells a constructor from a function that hands out a shared value, or one that it is given.
func makesNew(fn *types.Func, concrete *types.TypeName) bool {
	for param := range fn.Signature().Params().Variables() {
		if named := namedIn(param.Type()); named != nil && named.Obj() == concrete {
			return false
		}
	}
	return !sharedName.MatchString(fn.Name())
}

// concrete returns the type that fn's first result really has, if that holds a lock or the like.
func (p *source) concrete(fn *types.Func, seen map[*types.Func]bool) (found *types.TypeName) {
	fits := func(t types.Type) {
		if named := namedIn(t); found == nil && named != nil && !p.isStd(pathOf(named.Obj())) && p.holdsSync(named.Underlying()) {
			found = named.Obj()
		}
	}
	result := fn.Signature().Results().At(0).Type()
	if !types.IsInterface(result) {
		if fits(result); found != nil && found.Pkg() != p.Types && len(seen) == 0 {
			return nil // it belongs to that package
		}
		return found
	}
	if seen[fn] || p.bodies[fn] == nil || isError(result) {
		return nil
	}
	seen[fn] = true
	ast.Inspect(p.bodies[fn], func(node ast.Node) bool {
		if ret, ok := node.(*ast.ReturnStmt); ok && len(ret.Results) > 0 {
			fits(p.TypesInfo.TypeOf(ret.Results[0]))
			if callee := p.staticCallee(ret.Results[0]); found == nil && callee != nil {
				found = p.concrete(callee, seen)
			}
		}
		_, literal := node.(*ast.FuncLit)
		return !literal
	})
	return found
}

func (p *source) staticCallee(e ast.Expr) *types.Func {
	if call, ok := e.(*ast.CallExpr); ok {
		if fn := typeutil.StaticCallee(p.TypesInfo, call); fn != nil {
			return fn.Origin()
		}
	}
	return nil
}

// zeroValue returns nil unless the zero value is meant to be used: the doc comment
// says so, or nothing in the package returns the type.
func (p *source) zeroValue(name *types.TypeName) *subject {
	named, ok := name.Type().(*types.Named)
	if !ok || !name.Exported() || !zeroIsReady.MatchString(p.doc(name)) && p.somethingReturns(name) {
		return nil
	}
	code, typ := p.instance(name, named.TypeParams(), nil)
	if typ == nil || p.typeOf("new("+code+")") == nil {
		return nil
	}
	return &subject{concrete: name, handle: types.NewPointer(typ), makers: []Maker{{Code: "new(" + code + ")"}}}
}

func (p *source) somethingReturns(name *types.TypeName) bool {
	is := func(t types.Type) bool { named := namedIn(t); return named != nil && named.Obj() == name }
	for fn := range p.bodies {
		sig := fn.Signature()
		if sig.Results().Len() == 0 || sig.Recv() != nil && is(sig.Recv().Type()) {
			continue
		}
		if is(sig.Results().At(0).Type()) || p.concrete(fn, map[*types.Func]bool{}) == name {
			return true
		}
	}
	return false
}
