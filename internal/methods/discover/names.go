package discover

import (
	"cmp"
	"fmt"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// stdImports are those of the generated test and of the plain ones, by name.
var stdImports = map[string]string{"flag": "flag", "fmt": "fmt", "crc32": "hash/crc32", "reflect": "reflect", "runtime": "runtime",
	"sort": "sort", "strings": "strings", "sync": "sync", "atomic": "sync/atomic", "testing": "testing", "time": "time"}

// variables are those that the same tests declare.
var variables = []string{"t", "x", "y", "err", "wg", "got", "ticks", "began", "ended", "others", "left", "old", "calls", "plans", "show", "source", "stub", "data", "objects"}

// importName gives each package that expressions mention a name of its own.
func (p *source) importName(pkg *types.Package) string {
	if !p.mayImport(pkg.Path()) {
		return "_" // which does not compile
	}
	name := pkg.Name()
	for n := 2; slices.Contains(variables, name) || types.Universe.Lookup(name) != nil || cmp.Or(p.paths[name], pkg.Path()) != pkg.Path(); n++ {
		name = fmt.Sprint(pkg.Name(), n)
	}
	p.paths[name] = pkg.Path()
	p.scope.Scope().Insert(types.NewPkgName(token.NoPos, p.scope, name, pkg))
	return name
}

// mayImport applies the rule on internal packages.
func (p *source) mayImport(path string) bool {
	at := strings.LastIndex("/"+path+"/", "/internal/")
	return at < 0 || at > 0 && strings.HasPrefix(p.importer+"/", path[:at])
}

func (p *source) name(t types.Type) string { return types.TypeString(t, p.importName) }

func (p *source) qualified(o types.Object) string { return p.importName(o.Pkg()) + "." + o.Name() }

// typeOf returns nil for an expression that does not compile.
func (p *source) typeOf(code string) types.Type {
	typ, known := p.checked[code]
	if !known {
		if result, err := types.Eval(token.NewFileSet(), p.scope, token.NoPos, code); err == nil {
			typ = result.Type
		}
		p.checked[code] = typ
	}
	return typ
}

// instance returns the code for a generic function or type, with the wanted type arguments or else with plain ones.
func (p *source) instance(o types.Object, params *types.TypeParamList, wanted *types.TypeList) string {
	var names []string
	for param := range params.TypeParams() {
		choices := []types.Type{types.Typ[types.Int], types.Typ[types.String], types.Typ[types.Float64]}
		if wanted.Len() == params.Len() {
			choices = slices.Insert(choices, 0, wanted.At(param.Index()))
		}
		choices = slices.DeleteFunc(choices, func(t types.Type) bool { return !types.Satisfies(t, param.Underlying().(*types.Interface)) })
		names = append(names, p.name(append(choices, param.Constraint())[0]))
	}
	return strings.TrimSuffix(p.qualified(o)+"["+strings.Join(names, ", ")+"]", "[]")
}

// instantiate returns the code for a function and its signature, which is nil if no type arguments fit.
func (p *source) instantiate(fn *types.Func, wanted *types.TypeList) (string, *types.Signature) {
	code := p.instance(fn, fn.Signature().TypeParams(), wanted)
	sig, _ := p.typeOf(code).(*types.Signature)
	return code, sig
}
