package harness

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestImportsNothingHeavy(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}").Output()
	require.NoError(t, err)
	const module = "github.com/racehunt/racehunt/"
	assert.Equal(t, []string{module + "internal/probe", module + "harness"}, strings.Fields(string(out)))
}
