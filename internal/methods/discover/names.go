package discover

import (
	"fmt"
	"go/token"
	"go/types"
	"maps"
	"path"
	"slices"
	"strings"
)

// stdImports are those of the generated test and of the plain ones, by name.
var stdImports = []string{"flag", "fmt", "hash/crc32", "reflect", "runtime", "sort", "strings", "sync", "sync/atomic", "testing", "time"}

// variables are those that the same tests declare.
var variables = []string{"t", "x", "err", "wg", "got", "ticks", "began", "ended", "others", "left", "old", "calls", "plans", "show", "source", "stub", "data", "objects"}

// imports gives each package that expressions mention a name of its own.
type imports struct {
	paths   map[string]string // by name
	scope   *types.Package    // in which expressions are checked
	visible func(path string) bool
}

func newImports(visible func(path string) bool) *imports {
	im := &imports{paths: map[string]string{}, scope: types.NewPackage("generated", "generated"), visible: visible}
	for _, std := range stdImports {
		im.paths[path.Base(std)] = std
	}
	return im
}

func (im *imports) name(pkg *types.Package) string {
	if !im.visible(pkg.Path()) {
		return "_" // which does not compile
	}
	name := pkg.Name()
	for n := 2; slices.Contains(variables, name) || types.Universe.Lookup(name) != nil || im.paths[name] != "" && im.paths[name] != pkg.Path(); n++ {
		name = fmt.Sprint(pkg.Name(), n)
	}
	im.paths[name] = pkg.Path()
	im.scope.Scope().Insert(types.NewPkgName(token.NoPos, im.scope, name, pkg))
	return name
}

func (im *imports) all() map[string]string { return maps.Clone(im.paths) }

// visibleFrom returns the rule on internal packages, for code at an import path.
func visibleFrom(importer string) func(string) bool {
	return func(path string) bool {
		at := strings.LastIndex("/"+path+"/", "/internal/")
		return at < 0 || at > 0 && strings.HasPrefix(importer+"/", path[:at])
	}
}

func (p *source) name(t types.Type) string { return types.TypeString(t, p.imports.name) }

func (p *source) qualified(o types.Object) string { return p.imports.name(o.Pkg()) + "." + o.Name() }

// typeOf returns nil for an expression that does not compile.
func (p *source) typeOf(code string) types.Type {
	typ, known := p.checked[code]
	if !known {
		if result, err := types.Eval(token.NewFileSet(), p.imports.scope, token.NoPos, code); err == nil {
			typ = result.Type
		}
		p.checked[code] = typ
	}
	return typ
}

// instantiate returns the code for a function and its signature, which is nil if no
// type arguments fit. It tries the wanted ones first.
func (p *source) instantiate(fn *types.Func, wanted *types.TypeList) (string, *types.Signature) {
	code, t := p.instance(fn, fn.Signature().TypeParams(), wanted)
	sig, _ := t.(*types.Signature)
	return code, sig
}

// maxTypeParams bounds the combinations that are tried.
const maxTypeParams = 4

func (p *source) instance(o types.Object, params *types.TypeParamList, wanted *types.TypeList) (string, types.Type) {
	if params.Len() == 0 {
		return p.qualified(o), o.Type()
	}
	if params.Len() > maxTypeParams {
		return "", nil
	}
	lists := [][]types.Type{nil}
	for param := range params.TypeParams() {
		var longer [][]types.Type
		for _, list := range lists {
			for _, arg := range []types.Type{types.Typ[types.Int], types.Typ[types.String], types.Typ[types.Float64], param.Constraint()} {
				longer = append(longer, append(slices.Clip(list), arg))
			}
		}
		lists = longer
	}
	if wanted.Len() == params.Len() {
		lists = slices.Insert(lists, 0, slices.Collect(wanted.Types()))
	}
	for _, args := range lists {
		if t, err := types.Instantiate(nil, o.Type(), args, true); err == nil {
			var names []string
			for _, arg := range args {
				names = append(names, p.name(arg))
			}
			return p.qualified(o) + "[" + strings.Join(names, ", ") + "]", t
		}
	}
	return "", nil
}
