package discover

import (
	"fmt"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"
)

// A need is a place that wants a value.
type need struct {
	typ     types.Type
	name    string // of the parameter or field
	setting bool   // it is for a constructor
	depth   int
}

const (
	// maxDepth lets an argument be a struct whose field needs a constructor with a function.
	maxDepth = 3
	// poolSize is small, so that calls often meet on one key.
	poolSize = 2
)

func (n need) part(typ types.Type, name string) need { return need{typ, name, n.setting, n.depth + 1} }

// values returns a few expressions that fit, and that compile.
func (p *source) values(n need) (codes []string) {
	if n.depth > maxDepth {
		return nil
	}
	for _, code := range p.candidates(n) {
		if typ := p.typeOf(code); typ != nil && types.AssignableTo(typ, n.typ) && !slices.Contains(codes, code) {
			codes = append(codes, code)
		}
	}
	return codes
}

func (p *source) candidates(n need) []string {
	if known := p.wellKnown(n.typ); known != nil {
		return known
	}
	if constants := p.constants(n.typ); len(constants) > 0 {
		return constants
	}
	switch {
	case is(n.typ, types.IsBoolean):
		return []string{"false", "true"}
	case is(n.typ, types.IsString) && n.name == "spec":
		return []string{`"* * * * *"`}
	case is(n.typ, types.IsString):
		return []string{`"a"`, `"b"`}
	case is(n.typ, types.IsNumeric) && n.setting: // a size: soon full, full at once, or never
		return []string{"2", "1", "16"}
	case is(n.typ, types.IsNumeric):
		return []string{"1", "2"}
	}
	name := p.name(n.typ)
	each := func(format string, elem types.Type) (codes []string) {
		for _, value := range p.values(n.part(elem, n.name)) {
			codes = append(codes, fmt.Sprintf(format, name, value))
		}
		return codes
	}
	switch t := n.typ.Underlying().(type) {
	case *types.Slice:
		if !types.Identical(t.Elem(), types.Typ[types.Byte]) {
			return each("%s{%s}", t.Elem())
		}
		if n.setting { // one is as long as a cipher's key
			return []string{name + `("a")`, name + `("b")`, "make(" + name + ", 32)"}
		}
		return []string{name + `("a")`, name + `("b")`}
	case *types.Array:
		return each("%s{%s}", t.Elem())
	case *types.Map:
		if elems := p.values(n.part(t.Elem(), "")); len(elems) > 0 {
			return each("%s{%s: "+strings.ReplaceAll(elems[0], "%", "%%")+"}", t.Key())
		}
		return []string{name + "{}"}
	case *types.Chan:
		return []string{"make(chan " + p.name(t.Elem()) + ", 8)"}
	case *types.Signature:
		if made := p.made(n); isOption(n.typ) && len(made) > 0 {
			return made
		}
		return p.functions(t, n)
	case *types.Interface:
		return p.implementations(t, n)
	}
	return p.structs(n)
}

var functionName = regexp.MustCompile(`(?i)(^f|fn|func?|function|callback)$`)

// obvious has the values for some types of the standard library. $ stands for the type's package.
var obvious = map[string][]string{
	"context.Context": {"$.Background()"},
	"io.Reader":       {"$.MultiReader()"},
	"io.Writer":       {"$.Discard"},
	"io/fs.FileMode":  {"0o700"},
	// It has no host, so that it leads nowhere.
	"*net/http.Request": {`func() *$.Request { x, _ := $.NewRequest("GET", "/a", nil); return x }()`},
	"*log.Logger":       {"$.Default()"},
	"time.Duration":     {"$.Second"},
	"*time.Location":    {"$.UTC"},
	// It logs nothing. DiscardHandler would need Go 1.24 in the user's go.mod.
	"*log/slog.Logger": {"$.New($.NewTextHandler(nil, &$.HandlerOptions{Level: $.Level(99)}))"},
	// Far off and long past. The present would fall between two readings of the clock in some runs only.
	"time.Time": {"$.Unix(1<<32, 0)", "$.Unix(1, 0)"},
}

func (p *source) wellKnown(t types.Type) (codes []string) {
	if isError(t) {
		return []string{"nil", p.failure()}
	}
	for _, code := range obvious[types.Unalias(t).String()] {
		codes = append(codes, strings.ReplaceAll(code, "$", p.importName(namedIn(t).Obj().Pkg())))
	}
	return codes
}

func (p *source) failure() string { return p.importName(p.std["errors"]) + `.New("failed")` }

// constants returns the first few that are declared with a named type.
func (p *source) constants(t types.Type) (codes []string) {
	for _, object := range p.neighbours(t) {
		if c, ok := object.(*types.Const); ok && types.Identical(c.Type(), t) && len(codes) < poolSize {
			codes = append(codes, p.qualified(c))
		}
	}
	return codes
}

// neighbours returns what is exported beside a named type and by the package
// itself. The standard library's is left alone.
func (p *source) neighbours(t types.Type) []types.Object {
	named := namedIn(t)
	if named == nil || named.Obj().Pkg() == nil {
		return nil
	}
	objects := exported(p.Types)
	if pkg := named.Obj().Pkg(); pkg != p.Types && !p.isStd(pkg.Path()) {
		objects = append(exported(pkg), objects...)
	}
	return objects
}

func exported(pkg *types.Package) (objects []types.Object) {
	for _, name := range pkg.Scope().Names() {
		if token.IsExported(name) {
			objects = append(objects, pkg.Scope().Lookup(name))
		}
	}
	return objects
}

// namedIn returns the named type that t is, or points to.
func namedIn(t types.Type) *types.Named {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	named, _ := types.Unalias(t).(*types.Named)
	return named
}

// nameOf returns the declaration of that type, or nil.
func nameOf(t types.Type) *types.TypeName {
	if named := namedIn(t); named != nil {
		return named.Obj()
	}
	return nil
}

var optionName = regexp.MustCompile(`(?i)opt(ion)?s?(Func|Fn)?$`)

func isOption(t types.Type) bool {
	named := namedIn(t)
	return named != nil && optionName.MatchString(named.Obj().Name())
}

// unsafeName matches the constructors and options that turn synchronisation off.
var unsafeName = regexp.MustCompile(`(?i)unsafe|unsync|nolock|without(lock|mutex|sync)|nonthread|disable(lock|mutex|sync)`)

// sharedName matches the functions that hand out a value which others have too.
var sharedName = regexp.MustCompile(`^(Get|Default$|Global|Shared|Current|Instance)|Registered|From(Context|Ctx)`)

func takes(sig *types.Signature, t types.Type) bool {
	return slices.ContainsFunc(slices.Collect(sig.Params().Variables()), func(v *types.Var) bool { return types.Identical(v.Type(), t) })
}

// makes reports whether fn gives a value, with an error or without.
func makes(fn *types.Func) bool {
	results := fn.Signature().Results()
	return (results.Len() == 1 || results.Len() == 2 && isError(results.At(1).Type())) && !unsafeName.MatchString(fn.Name())
}

// variadic returns the parameter that is so, or nil.
func variadic(sig *types.Signature) *types.Var {
	if !sig.Variadic() {
		return nil
	}
	return sig.Params().At(sig.Params().Len() - 1)
}

// orPanic returns an expression for the value of a call that gives an error too.
func (p *source) orPanic(call string, t types.Type) string {
	return fmt.Sprintf("func() %s { x, err := %s; if err != nil { panic(err) }; return x }()", p.name(t), call)
}

// made returns calls of the functions that give such a value: one of each for an
// option, else a few of the first that works.
func (p *source) made(n need) (codes []string) {
	for _, object := range p.neighbours(n.typ) {
		fn, ok := object.(*types.Func)
		if !ok || !makes(fn) || sharedName.MatchString(fn.Name()) {
			continue
		}
		callee, sig := p.instantiate(fn, namedIn(n.typ).TypeArgs())
		if sig == nil || !types.AssignableTo(sig.Results().At(0).Type(), n.typ) || takes(sig, n.typ) {
			continue
		}
		calls := p.callsOf(callee, sig, n.part(nil, ""))
		for i, call := range calls {
			if sig.Results().Len() > 1 {
				calls[i] = p.orPanic(call, n.typ)
			}
		}
		switch {
		case len(calls) == 0:
		case isOption(n.typ): // the call that turns something on, if there is one
			on := slices.IndexFunc(calls, func(call string) bool { return strings.HasSuffix(call, "(true)") })
			codes = append(codes, calls[max(on, 0)])
		default:
			return calls[:min(len(calls), poolSize)]
		}
	}
	return codes
}

// callsOf returns calls with the first value for each parameter, the second, and
// so on. A variadic parameter stays empty.
func (p *source) callsOf(callee string, sig *types.Signature, n need) (calls []string) {
	var pools [][]string
	longest := 1
	for param := range sig.Params().Variables() {
		if param == variadic(sig) {
			break
		}
		n.typ, n.name = param.Type(), param.Name()
		pool := p.values(n)
		if len(pool) == 0 && n.depth == 0 && types.AssignableTo(types.Typ[types.UntypedNil], n.typ) {
			pool = []string{"nil"} // the survey shows whether the constructor can do without
		}
		if len(pool) == 0 {
			return nil
		}
		pools, longest = append(pools, pool), max(longest, len(pool))
	}
	for i := range longest {
		var args []string
		for _, pool := range pools {
			args = append(args, pool[i%len(pool)])
		}
		calls = append(calls, callee+"("+strings.Join(args, ", ")+")")
	}
	return calls
}

// implementations returns values for an interface: adapted functions, such as
// http.HandlerFunc gives, or else what a constructor returns, or else stubs.
func (p *source) implementations(iface *types.Interface, n need) (codes []string) {
	switch lock, _, _ := types.LookupFieldOrMethod(iface, false, nil, "Lock"); {
	case iface.Empty() && functionName.MatchString(n.name): // it is called by reflection
		return []string{"func() {}"}
	case iface.Empty():
		return []string{"1", "2"}
	case lock != nil: // no stub would shut anyone out
		return []string{"new(" + p.importName(p.std["sync"]) + ".RWMutex)"}
	case isOption(n.typ):
		return p.made(n)
	}
	for _, object := range p.neighbours(n.typ) {
		sig, isFunc := object.Type().Underlying().(*types.Signature)
		if _, isType := object.(*types.TypeName); isType && isFunc && types.AssignableTo(object.Type(), n.typ) {
			for _, function := range p.functions(sig, n) {
				codes = append(codes, p.qualified(object)+"("+function+")")
			}
			return codes
		}
	}
	if codes = p.made(n); len(codes) > 0 {
		return codes
	}
	return p.stubs(iface, n)
}

// is reports whether t is one of some basic types.
func is(t types.Type, kinds types.BasicInfo) bool {
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Info()&kinds != 0
}

func isError(t types.Type) bool { return types.Identical(t, types.Universe.Lookup("error").Type()) }

// structs returns values for a struct, or a pointer to anything.
func (p *source) structs(n need) (codes []string) {
	typ, prefix := n.typ, ""
	if pointer, ok := typ.Underlying().(*types.Pointer); ok {
		typ, prefix = pointer.Elem(), "&"
	}
	s, ok := typ.Underlying().(*types.Struct)
	if !ok {
		return []string{"new(" + p.name(typ) + ")"}
	}
	open := !slices.ContainsFunc(slices.Collect(s.Fields()), func(f *types.Var) bool { return !f.Exported() })
	if n.setting || !open {
		codes = p.made(n)
	}
	// A constructor gets literals as well, since the ready-made settings may be too large.
	if !open && (len(codes) > 0 && !n.setting || !p.takesLiterals(namedIn(typ), s)) {
		return codes
	}
	literal := func(variant int, fills func(*types.Var) bool) {
		var filled []string
		for field := range s.Fields() {
			if !field.Exported() || !fills(field) {
				continue
			}
			if pool := p.values(n.part(field.Type(), field.Name())); len(pool) > 0 {
				filled = append(filled, field.Name()+": "+pool[variant%len(pool)])
			}
		}
		codes = append(codes, prefix+p.name(typ)+"{"+strings.Join(filled, ", ")+"}")
	}
	if n.setting {
		codes = append(codes, prefix+p.name(typ)+"{}")
	}
	for variant := range poolSize {
		literal(variant, func(field *types.Var) bool { return worthFilling(field, n.setting) })
	}
	if n.setting { // the survey shows which of these a constructor takes
		literal(0, func(field *types.Var) bool { return types.IsInterface(field.Type()) })
		literal(0, func(field *types.Var) bool { return types.IsInterface(field.Type()) || worthFilling(field, true) })
		literal(0, func(*types.Var) bool { return true })
	}
	return codes
}

// takesLiterals guesses whether callers are meant to write a struct out, although it hides some fields.
func (p *source) takesLiterals(named *types.Named, s *types.Struct) bool {
	if named == nil || p.isStd(pathOf(named.Obj())) {
		return false
	}
	return slices.ContainsFunc(slices.Collect(s.Fields()), (*types.Var).Exported) || named.Obj().Pkg() == p.Types && !p.somethingReturns(named.Obj())
}

var keyName = regexp.MustCompile(`(?i)^(name|id|key|uri|value|topic)$`)

// worthFilling picks what tells values apart or must not be nil, and a constructor's sizes.
func worthFilling(field *types.Var, setting bool) bool {
	switch t := field.Type().Underlying().(type) {
	case *types.Signature:
		return true
	case *types.Struct:
		return !setting && slices.ContainsFunc(slices.Collect(t.Fields()), func(f *types.Var) bool { return keyName.MatchString(f.Name()) })
	}
	return keyName.MatchString(field.Name()) || setting && is(field.Type(), types.IsNumeric)
}
