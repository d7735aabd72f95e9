//go:build racehunt

package harness

import (
	"reflect"
	"testing"

	"github.com/racehunt/racehunt/internal/methods/calls"
)

func checkMethods[T any](t *testing.T, fresh func() T, w wishes) {
	t.Helper()
	typ, err := calls.Reflected(reflect.TypeFor[T](), func() any { return fresh() }, calls.Wishes(w))
	if err != nil {
		t.Fatal("harness.Methods: ", err)
	}
	typ.Check(t)
}
