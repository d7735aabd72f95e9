package discover

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/racehunt/racehunt/internal/methods/calls"
)

// A subject is a type, with one form in which callers get it.
type subject struct {
	concrete *types.TypeName
	handle   types.Type // an instance of it, a pointer to that, or an interface
	makers   []Maker
	options  []Maker // the same with one option each
	doc      string  // of its first constructor
	giver    string  // the method that makes it, if one does
	borrows  bool    // it has no lock but that of the value which gave it, as an iterator has none
}

// types returns those that are built for concurrent use, and that callers can get at.
func (p *source) types() (found []Type) {
	forms := map[*types.TypeName][]*subject{}
	var names []*types.TypeName
	var fallbacks []*subject // for types that have no better constructor
	add := func(s *subject) {
		if s == nil {
			return
		}
		known := forms[s.concrete]
		if i := slices.IndexFunc(known, func(k *subject) bool { return types.Identical(k.handle, s.handle) }); i >= 0 {
			known[i].makers, known[i].options = append(known[i].makers, s.makers...), append(known[i].options, s.options...)
		} else {
			forms[s.concrete], names = append(known, s), append(names, s.concrete)
		}
	}
	for _, object := range exported(p.Types) {
		switch o := object.(type) {
		case *types.TypeName:
			if !o.IsAlias() && p.isShared(o) {
				names = append(names, o)
			}
		case *types.Func:
			if !makes(o) {
				continue
			}
			callee, sig := p.instantiate(o, nil)
			if s := p.constructor(o, callee, sig); promiseIn(p.doc(o)) == calls.Disclaimed {
				fallbacks = append(fallbacks, s)
			} else {
				add(s)
			}
		}
	}
	for _, name := range names {
		fallbacks = append(fallbacks, p.zeroValue(name))
	}
	for _, s := range fallbacks {
		if s != nil && len(forms[s.concrete]) == 0 {
			add(s)
		}
	}
	// A session, say, comes only from a method of its server, and a stream from one of the session's.
	for parents := slices.Clone(names); len(parents) > 0; parents = parents[1:] {
		made := slices.DeleteFunc(p.offspring(forms[parents[0]]), func(s *subject) bool {
			return len(forms[s.concrete]) > 0 || s.borrows && !s.concrete.Exported()
		})
		for _, s := range made {
			if len(forms[s.concrete]) == 0 {
				parents = append(parents, s.concrete)
			}
			add(s)
		}
	}
	slices.SortStableFunc(names, func(a, b *types.TypeName) int { return strings.Compare(a.Name(), b.Name()) })
	for _, name := range slices.CompactFunc(names, func(a, b *types.TypeName) bool { return a.Name() == b.Name() }) {
		if len(forms[name]) == 0 {
			found = append(found, Type{Name: name.Name(), LeftOut: "no way to make one was found"})
			continue
		}
		s := slices.MaxFunc(forms[name], func(a, b *subject) int { return len(a.makers) - len(b.makers) })
		t := p.describe(s)
		found = append(append(found, t), p.pairs(s, t)...)
	}
	return found
}

// isShared reports whether a type has exported methods, and a lock or the like, or docs that call it safe.
func (p *source) isShared(name *types.TypeName) bool {
	methods := slices.Collect(types.NewMethodSet(types.NewPointer(name.Type())).Methods())
	if !slices.ContainsFunc(methods, func(m *types.Selection) bool { return m.Obj().Exported() }) {
		return false
	}
	return p.holdsSync(name.Type().Underlying()) || promiseIn(p.doc(name)) == calls.Made || slices.Contains(p.sought, name.Name())
}

// offspring returns what the methods of a type's first form make. Any of its makers may be the one that works.
func (p *source) offspring(forms []*subject) (made []*subject) {
	if len(forms) == 0 {
		return nil
	}
	parent := forms[0]
	for _, maker := range parent.makers[:min(len(parent.makers), maxMakers)] {
		code := maker.Code
		if maker.MayFail {
			code = p.orPanic(code, parent.handle)
		}
		for selection := range types.NewMethodSet(parent.handle).Methods() {
			fn := selection.Obj().(*types.Func)
			if !fn.Exported() || !makes(fn) {
				continue
			}
			if s := p.constructor(p.implementation(parent, fn).Origin(), code+"."+fn.Name(), fn.Signature()); s != nil {
				s.makers, s.giver, s.borrows = s.makers[:1], fn.Name(), !p.holdsSync(s.concrete.Type(), parent.concrete)
				made = append(made, s)
			}
		}
	}
	return made
}

// constructor returns what fn makes, or nil if that is of no interest or fn cannot be called.
func (p *source) constructor(fn *types.Func, callee string, sig *types.Signature) *subject {
	concrete := p.concrete(fn, map[*types.Func]bool{})
	given := func(param *types.Var) bool { return nameOf(param.Type()) == concrete } // it hands that back
	if concrete == nil || sig == nil || slices.ContainsFunc(slices.Collect(sig.Params().Variables()), given) {
		return nil
	}
	s := &subject{concrete: concrete, handle: sig.Results().At(0).Type(), doc: p.doc(fn)}
	_, isPointer := types.Unalias(s.handle).(*types.Pointer)
	byValue := !isPointer && !types.IsInterface(s.handle)
	if byValue {
		s.handle = types.NewPointer(s.handle)
	}
	add := func(makers *[]Maker, code string) {
		if p.typeOf(code) != nil {
			*makers = append(*makers, Maker{code, sig.Results().Len() == 2, byValue})
		}
	}
	plain := p.callsOf(callee, sig, need{setting: true})
	for _, call := range plain {
		add(&s.makers, call)
	}
	if len(s.makers) == 0 {
		return nil
	}
	if last := variadic(sig); last != nil {
		open := strings.TrimSuffix(plain[0], ")")
		if sig.Params().Len() > 1 {
			open += ", "
		}
		for _, option := range p.values(need{typ: last.Type().(*types.Slice).Elem(), name: last.Name(), setting: true}) {
			add(&s.options, open+option+")")
		}
	}
	return s
}

// concrete returns the type that fn's first result really has, if that is for concurrent use.
func (p *source) concrete(fn *types.Func, seen map[*types.Func]bool) (found *types.TypeName) {
	fits := func(t types.Type) {
		if named := namedIn(t); found == nil && named != nil && !p.isStd(pathOf(named.Obj())) && p.isShared(named.Obj()) {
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
			if call, ok := ret.Results[0].(*ast.CallExpr); ok && found == nil && typeutil.StaticCallee(p.TypesInfo, call) != nil {
				found = p.concrete(typeutil.StaticCallee(p.TypesInfo, call).Origin(), seen)
			}
		}
		_, literal := node.(*ast.FuncLit)
		return !literal
	})
	return found
}

// zeroValue is for a type with no constructor, unless callers are to get it from something else.
func (p *source) zeroValue(name *types.TypeName) *subject {
	named, ok := name.Type().(*types.Named)
	if !ok || !name.Exported() || p.somethingReturns(name) && !strings.Contains(p.doc(name), "zero") {
		return nil
	}
	code := "new(" + p.instance(name, named.TypeParams(), nil) + ")"
	if p.typeOf(code) == nil {
		return nil
	}
	return &subject{concrete: name, handle: p.typeOf(code), makers: []Maker{{Code: code}}}
}

func (p *source) somethingReturns(name *types.TypeName) bool {
	for fn := range p.bodies {
		sig := fn.Signature()
		if sig.Results().Len() > 0 && nameOf(sig.Results().At(0).Type()) == name && (sig.Recv() == nil || nameOf(sig.Recv().Type()) != name) {
			return true
		}
	}
	return false
}
