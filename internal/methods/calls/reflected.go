package calls

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Wishes are what a test says about its type.
type Wishes struct {
	Args                []any
	Only, Except, Loose []string
}

// Reflected returns the Type for values of typ that fresh makes.
func Reflected(typ reflect.Type, fresh func() any, w Wishes) (*Type, error) {
	for _, name := range slices.Concat(w.Only, w.Except, w.Loose) {
		if _, ok := typ.MethodByName(name); !ok {
			return nil, fmt.Errorf("%v has no exported method %s", typ, name)
		}
	}
	ty := &Type{Makers: []Value{{Code: "a new " + typ.String(), Make: fresh}}}
	for m := range typ.Methods() {
		if !m.IsExported() || slices.Contains(w.Except, m.Name) || len(w.Only) > 0 && !slices.Contains(w.Only, m.Name) {
			continue
		}
		method := Method{Name: m.Name, Loose: slices.Contains(w.Loose, m.Name)}
		params := slices.Collect(m.Type.Ins())
		if typ.Kind() != reflect.Interface {
			params = params[1:] // the receiver
		}
		for i, param := range params {
			pool := w.pool(param)
			if m.Type.IsVariadic() && i == len(params)-1 {
				pool = spread(w.pool(param.Elem()))
			}
			if len(pool) == 0 {
				return nil, fmt.Errorf("%s needs a %v: give one to harness.Args, or leave the method out with harness.Except", m.Name, param)
			}
			method.Params = append(method.Params, pool)
		}
		ty.Methods = append(ty.Methods, method)
	}
	if len(ty.Methods) == 0 {
		return nil, fmt.Errorf("%v has no exported method to call", typ)
	}
	return ty, nil
}

// pool returns the test's own values for a parameter, or else some plain ones.
func (w Wishes) pool(param reflect.Type) (pool []Value) {
	values := slices.DeleteFunc(slices.Clone(w.Args), func(arg any) bool { return arg == nil || !reflect.TypeOf(arg).AssignableTo(param) })
	switch zero := reflect.Zero(param); {
	case len(values) > 0:
	case param == reflect.TypeFor[context.Context]():
		return []Value{{Code: "ctx", Make: func() any { return context.Background() }}}
	case zero.CanInt(), zero.CanUint(), zero.CanFloat(), param == reflect.TypeFor[any]():
		values = []any{1, 2}
	case param.Kind() == reflect.String:
		values = []any{"a", "b"}
	case param.Kind() == reflect.Bool:
		values = []any{false, true}
	}
	for _, value := range values {
		pool = append(pool, Value{Code: show(value), Make: func() any { return value }})
	}
	return pool
}

// spread returns the lists for a variadic parameter: each element alone, and all together.
func spread(elements []Value) (pool []Value) {
	add := func(elements []Value) {
		var codes []string
		var list []any
		for _, e := range elements {
			codes, list = append(codes, e.Code), append(list, e.Make())
		}
		pool = append(pool, Value{Code: strings.Join(codes, ", "), Make: func() any { return list }})
	}
	for i := range elements {
		add(elements[i : i+1])
	}
	if len(elements) != 1 {
		add(elements)
	}
	return pool
}
