package calls

import (
	"fmt"
	"reflect"
	"sort"
	"strings"
)

// This function is also copied into each plain test that compares results.

// show describes results by what a caller can see and rely on: no addresses,
// times, order of elements, or wording of errors.
func show(results ...any) string {
	var describe func(v reflect.Value, depth int) string
	describe = func(v reflect.Value, depth int) string {
		var parts []string
		switch kind := v.Kind(); {
		case !v.IsValid(), (kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Func || kind == reflect.Chan) && v.IsNil():
			return "nil"
		case v.Type().Implements(reflect.TypeFor[error]()):
			return "error"
		case depth == 0, v.Type().PkgPath() == "time":
			return "_"
		case kind == reflect.Pointer, kind == reflect.Interface:
			return describe(v.Elem(), depth-1)
		case kind == reflect.Bool:
			return fmt.Sprint(v.Bool())
		case v.CanInt():
			return fmt.Sprint(v.Int())
		case v.CanUint() && kind != reflect.Uintptr:
			return fmt.Sprint(v.Uint())
		case v.CanFloat():
			return fmt.Sprintf("%.3g", v.Float())
		case kind == reflect.String:
			return fmt.Sprintf("%q", v.String())
		case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
			return fmt.Sprintf("%q", v.Bytes())
		case kind == reflect.Struct:
			for i := range v.NumField() {
				if field := v.Type().Field(i); field.IsExported() && !v.Field(i).IsZero() {
					parts = append(parts, field.Name+":"+describe(v.Field(i), depth-1))
				}
			}
			return "{" + strings.Join(parts, " ") + "}"
		case kind == reflect.Slice, kind == reflect.Array:
			for i := range v.Len() {
				parts = append(parts, describe(v.Index(i), depth-1))
			}
		case kind == reflect.Map:
			for entry := v.MapRange(); entry.Next(); {
				parts = append(parts, describe(entry.Key(), depth-1)+":"+describe(entry.Value(), depth-1))
			}
		default:
			return "_"
		}
		sort.Strings(parts)
		return "[" + strings.Join(parts, " ") + "]"
	}
	const deepest = 5 // enough for a map of pointers to structs of structs
	var parts []string
	for _, result := range results {
		parts = append(parts, describe(reflect.ValueOf(result), deepest))
	}
	return strings.Join(parts, ", ")
}
