//go:build racehunt

package harness

import "testing"

// Explore is already inside a worker, which runs the whole test once per schedule.
func Explore(t *testing.T, f func(t *testing.T)) {
	t.Helper()
	f(t)
}
