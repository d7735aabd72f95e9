package discover

import (
	"fmt"
	"go/token"
	"go/types"
	"regexp"
	"slices"
)

// maxStubMethods leaves out an interface that stands for a whole service, which no stub can play.
const maxStubMethods = 12

// stubs returns two values of a type that is made up to implement an interface. They
// have no state, so they add no race of their own, and they differ as two names do.
func (p *source) stubs(iface *types.Interface, n need) []string {
	name, known := p.stubNames[p.name(n.typ)]
	if !known {
		name = p.declareStub(iface, n)
	}
	if name == "" {
		return nil
	}
	return []string{name + `("a")`, name + `("b")`}
}

func (p *source) declareStub(iface *types.Interface, n need) (name string) {
	methods := slices.Collect(iface.Methods())
	hidden := func(m *types.Func) bool { return !m.Exported() || p.typeOf("("+p.name(m.Type())+")(nil)") == nil }
	if len(methods) > maxStubMethods || slices.ContainsFunc(methods, hidden) {
		return ""
	}
	name = "stub"
	if named := namedIn(n.typ); named != nil {
		name += named.Obj().Name()
	}
	scope := p.imports.scope
	for scope.Scope().Lookup(name) != nil {
		name += "_"
	}
	stub := types.NewNamed(types.NewTypeName(token.NoPos, scope, name, nil), types.Typ[types.String], nil)
	for _, m := range methods {
		sig, receiver := m.Signature(), types.NewVar(token.NoPos, scope, "", stub)
		sig = types.NewSignatureType(receiver, nil, nil, sig.Params(), sig.Results(), sig.Variadic())
		stub.AddMethod(types.NewFunc(token.NoPos, scope, m.Name(), sig))
	}
	scope.Scope().Insert(stub.Obj())
	p.stubNames[p.name(n.typ)] = name // before the methods, which may return one
	code := "type " + name + " string\n"
	for _, m := range methods {
		names := make([]string, m.Signature().Params().Len())
		var returned []string
		for result := range m.Signature().Results().Variables() {
			returned = append(returned, p.stubResult(m, n.part(result.Type(), ""), names))
		}
		code += fmt.Sprintf("\nfunc (stub %s) %s%s\n", name, m.Name(), p.function(m.Signature(), names, returned))
	}
	p.stubCode[name] = code
	return name
}

var inputName = regexp.MustCompile(`^(Read|Accept|Recv|Receive)`)

// stubResult gives one result of a stub's method, and names the parameter that it uses, if any.
func (p *source) stubResult(m *types.Func, n need, names []string) string {
	sig := m.Signature()
	data := slices.IndexFunc(slices.Collect(sig.Params().Variables()), func(param *types.Var) bool {
		return slices.Contains([]string{"string", "[]byte"}, param.Type().String())
	})
	basic, _ := n.typ.Underlying().(*types.Basic)
	switch {
	case isError(n.typ) && inputName.MatchString(m.Name()): // or its caller would go on for ever
		return p.failure()
	case basic == nil:
	case basic.Info()&types.IsString != 0:
		return p.name(n.typ) + "(stub)"
	case basic.Info()&types.IsInteger != 0 && data >= 0:
		names[data] = "data"
		if sig.Results().Len() > 1 { // as a Write has
			return p.name(n.typ) + "(len(data))"
		}
		return p.name(n.typ) + "(crc32.ChecksumIEEE([]byte(data)) >> 1)"
	}
	return p.plain(n, 0)
}
