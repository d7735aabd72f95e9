package discover

import (
	"cmp"
	"fmt"
	"go/types"
	"slices"
	"strings"
)

// functions returns literals. Where a result has a parameter's type, it is
// computed from that, so that a lost update shows.
func (p *source) functions(sig *types.Signature, n need) (codes []string) {
	if code := p.comparison(sig); p.typeOf(code) != nil {
		return []string{code}
	}
	for variant := range poolSize + 1 {
		codes = append(codes, "func"+p.function(sig, func(result types.Type, names []string) string {
			return p.returned(sig, n.part(result, ""), variant, names)
		}))
	}
	return codes
}

// function returns what follows a function's name. give returns a result, and names the parameter that it uses, if any.
func (p *source) function(sig *types.Signature, give func(result types.Type, names []string) string) string {
	var params, results, returned []string
	names := make([]string, sig.Params().Len())
	for result := range sig.Results().Variables() {
		results, returned = append(results, p.name(result.Type())), append(returned, give(result.Type(), names))
	}
	for i, name := range names {
		param := p.name(sig.Params().At(i).Type())
		if sig.Params().At(i) == variadic(sig) {
			param = "..." + strings.TrimPrefix(param, "[]")
		}
		if slices.Max(names) != "" {
			param = cmp.Or(name, "_") + " " + param
		}
		params = append(params, param)
	}
	code := "(" + strings.Join(params, ", ") + ") "
	switch len(results) {
	case 0:
		return code + "{}"
	case 1:
		return code + results[0] + " { return " + returned[0] + " }"
	}
	return code + "(" + strings.Join(results, ", ") + ") { return " + strings.Join(returned, ", ") + " }"
}

// comparison returns a true order, which compiles if sig is that of one: sorted containers rely on it.
func (p *source) comparison(sig *types.Signature) string {
	if sig.Params().Len() != 2 || sig.Results().Len() != 1 || !types.Identical(sig.Params().At(0).Type(), sig.Params().At(1).Type()) {
		return ""
	}
	operand, result := sig.Params().At(0).Type(), p.name(sig.Results().At(0).Type())
	a, b := "a", "b"
	if types.IsInterface(operand) { // its values are numbers
		a, b = "a.(int)", "b.(int)"
	}
	body := map[string]string{"bool": a + " < " + b, "int": "int(" + a + " - " + b + ")"}[result]
	return fmt.Sprintf("func(a, b %s) %s { return %s }", p.name(operand), result, body)
}

// returned gives one result of a literal. Only the last variant fails.
func (p *source) returned(sig *types.Signature, n need, variant int, names []string) string {
	if isError(n.typ) {
		return p.wellKnown(n.typ)[variant/poolSize]
	}
	for i := sig.Params().Len() - 1; i >= 0 && !slices.Contains(names, "old"); i-- {
		if types.Identical(sig.Params().At(i).Type(), n.typ) && (is(n.typ, types.IsNumeric) || !is(n.typ, types.IsConstType)) {
			names[i] = "old"
			if is(n.typ, types.IsNumeric) {
				return fmt.Sprint("old + ", 1+variant%poolSize)
			}
			return "old"
		}
	}
	return p.plain(n, variant)
}

// plain returns a value if there is any, and else the zero value.
func (p *source) plain(n need, variant int) string {
	n.setting = false
	if pool := p.values(n); len(pool) > 0 {
		return pool[variant%poolSize%len(pool)]
	}
	return "*new(" + p.name(n.typ) + ")"
}
