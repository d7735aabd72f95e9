package discover

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
)

// functions returns literals. Where a result has a parameter's type, it is
// computed from that, so that a lost update shows.
func (p *source) functions(sig *types.Signature, n need) (codes []string) {
	if code := p.comparison(sig); code != "" {
		return []string{code}
	}
	for variant := range poolSize + 1 {
		names, params := make([]string, sig.Params().Len()), make([]string, sig.Params().Len())
		var returned, results []string
		for result := range sig.Results().Variables() {
			returned, results = append(returned, p.returned(sig, n.part(result.Type(), ""), variant, names)), append(results, p.name(result.Type()))
		}
		for i := range params {
			if params[i] = p.name(sig.Params().At(i).Type()); sig.Variadic() && i == len(params)-1 {
				params[i] = "..." + strings.TrimPrefix(params[i], "[]")
			}
			if slices.Contains(names, "old") {
				params[i] = max(names[i], "_") + " " + params[i]
			}
		}
		code := "func(" + strings.Join(params, ", ") + ") "
		switch len(results) {
		case 0:
			code += "{}"
		case 1:
			code += results[0] + " { return " + returned[0] + " }"
		default:
			code += "(" + strings.Join(results, ", ") + ") { return " + strings.Join(returned, ", ") + " }"
		}
		if !slices.Contains(codes, code) {
			codes = append(codes, code)
		}
	}
	return codes
}

// comparison returns a true order, if sig is that of one: sorted containers rely on it.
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
	if code := fmt.Sprintf("func(a, b %s) %s { return %s }", p.name(operand), result, body); p.typeOf(code) != nil {
		return code
	}
	return ""
}

// returned gives one result of a literal, and names the parameter that it uses, if any. Only the last variant fails.
func (p *source) returned(sig *types.Signature, n need, variant int, names []string) string {
	if isError(n.typ) {
		return p.wellKnown(n.typ)[variant/poolSize]
	}
	basic, _ := n.typ.Underlying().(*types.Basic)
	for i := sig.Params().Len() - 1; i >= 0 && !slices.Contains(names, "old"); i-- {
		switch {
		case !types.Identical(sig.Params().At(i).Type(), n.typ), basic != nil && basic.Info()&types.IsNumeric == 0:
		case basic != nil:
			names[i] = "old"
			return fmt.Sprint("old + ", 1+variant%poolSize)
		default:
			names[i] = "old"
			return "old"
		}
	}
	n.setting = false
	if pool := p.values(n); len(pool) > 0 {
		return pool[variant%poolSize%len(pool)]
	}
	return "*new(" + p.name(n.typ) + ")"
}
