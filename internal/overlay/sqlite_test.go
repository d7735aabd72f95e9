//go:build sqlite

package overlay_test

import "testing"

func TestSQLite(t *testing.T) {
	targets := buildWorld(t, "sqlite")
	for name, w := range wishes(t, "sqlite") {
		t.Run(name, func(t *testing.T) { checkWish(t, targets[name], w) })
	}
}
