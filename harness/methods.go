package harness

import "testing"

// Methods checks that T is safe for concurrent use. It invents calls of T's
// exported methods on two or three goroutines, and explores them as [Explore]
// does. It fails t on a data race, or on a panic, deadlock, leak or results that
// no serial order of the same calls has. fresh must return a new value each time.
//
// The calls, and fresh, cannot start a process, reach a real socket, or change a
// file outside [os.TempDir].
func Methods[T any](t *testing.T, fresh func() T, options ...Option) {
	t.Helper()
	var w wishes
	for _, option := range options {
		option(&w)
	}
	Explore(t, func(t *testing.T) {
		t.Helper()
		checkMethods(t, fresh, w)
	})
}

// An Option changes what [Methods] does.
type Option func(*wishes)

type wishes struct {
	Args                []any
	Only, Except, Loose []string
}

// Args gives the values to call methods with. A parameter takes each one that can
// be assigned to it; two of a type are enough. Numbers, strings, booleans and
// contexts need none. The calls share the values, so they must not change them.
func Args(values ...any) Option { return func(w *wishes) { w.Args = append(w.Args, values...) } }

// Only names the methods to call.
func Only(methods ...string) Option { return func(w *wishes) { w.Only = append(w.Only, methods...) } }

// Except names methods not to call.
func Except(methods ...string) Option {
	return func(w *wishes) { w.Except = append(w.Except, methods...) }
}

// Approximate names methods that do not promise to be one atomic step, such as the
// Len of a sharded map. They must still not race, panic or deadlock.
func Approximate(methods ...string) Option {
	return func(w *wishes) { w.Loose = append(w.Loose, methods...) }
}
