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
	name := p.stubNames[p.name(n.typ)]
	if name == "" {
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
	for p.scope.Scope().Lookup(name) != nil {
		name += "_"
	}
	stub := types.NewNamed(types.NewTypeName(token.NoPos, p.scope, name, nil), types.Typ[types.String], nil)
	for _, m := range methods {
		sig, receiver := m.Signature(), types.NewVar(token.NoPos, p.scope, "", stub)
		sig = types.NewSignatureType(receiver, nil, nil, sig.Params(), sig.Results(), sig.Variadic())
		stub.AddMethod(types.NewFunc(token.NoPos, p.scope, m.Name(), sig))
	}
	p.scope.Scope().Insert(stub.Obj())
	p.stubNames[p.name(n.typ)] = name // before the methods, which may return one
	code := "type " + name + " string\n"
	for _, m := range methods {
		give := func(result types.Type, names []string) string { return p.stubResult(m, n.part(result, ""), names) }
		code += fmt.Sprintf("\nfunc (stub %s) %s%s\n", name, m.Name(), p.function(m.Signature(), give))
	}
	p.stubCode[name] = code
	return name
}

var inputName = regexp.MustCompile(`^(Read|Accept|Recv|Receive)`)

// stubResult gives one result of a stub's method.
func (p *source) stubResult(m *types.Func, n need, names []string) string {
	sig := m.Signature()
	data := slices.IndexFunc(slices.Collect(sig.Params().Variables()), func(param *types.Var) bool {
		return slices.Contains([]string{"string", "[]byte"}, param.Type().String())
	})
	switch {
	case isError(n.typ) && inputName.MatchString(m.Name()): // or its caller would go on for ever
		return p.failure()
	case is(n.typ, types.IsString):
		return p.name(n.typ) + "(stub)"
	case is(n.typ, types.IsInteger) && data >= 0:
		names[data] = "data"
		if sig.Results().Len() > 1 { // as a Write has
			return p.name(n.typ) + "(len(data))"
		}
		return p.name(n.typ) + "(crc32.ChecksumIEEE([]byte(data)) >> 1)"
	}
	return p.plain(n, 0)
}
