//go:build linux

package registry_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/racehunt/racehunt/harness"
	"github.com/racehunt/racehunt/registry"
)

var tools = harness.Args(&registry.Tool{Name: "a"}, &registry.Tool{Name: "b"})

func TestSwappedMethods(t *testing.T) {
	harness.Methods(t, func() *registry.Swapped { return registry.NewSwapped(nil) }, tools)
}

func TestSharedMethods(t *testing.T) {
	if os.Getenv("SHOW_SHARED") == "" {
		t.Skip("it fails, as TestSharedMethodsFail expects")
	}
	harness.Methods(t, func() *registry.Shared { return registry.NewShared(nil) }, tools)
}

func TestSharedMethodsFail(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestSharedMethods$")
	cmd.Env = append(cmd.Environ(), "SHOW_SHARED=1", "RACEHUNT_SEED=1")
	out, err := cmd.CombinedOutput()
	assert.Error(t, err)
	assert.Contains(t, string(out), "no serial order gives")
	assert.Regexp(t, `Reinit\(.*\) …`, string(out), "Reinit is the call that others come into")
}
