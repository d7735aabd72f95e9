//go:build !racehunt

package harness

import "testing"

// checkMethods is never called here: Explore reruns the test in a worker.
func checkMethods[T any](*testing.T, func() T, wishes) {}
