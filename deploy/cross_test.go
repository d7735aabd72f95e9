//go:build cross

package deploy

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/overlay"
	"github.com/racehunt/racehunt/internal/runner/build"
)

func TestCompilesElsewhere(t *testing.T) {
	spec, packages := writeOverlay(t)
	for _, platform := range []string{"linux/arm64", "darwin/arm64", "windows/amd64"} {
		system, arch, _ := strings.Cut(platform, "/")
		compile := func(t *testing.T, cgo string, args ...string) {
			cmd := exec.Command("go", append([]string{"build"}, args...)...)
			cmd.Env = append(os.Environ(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED="+cgo)
			out, err := cmd.CombinedOutput()
			require.NoError(t, err, "%s", out)
		}
		t.Run(platform+"/command", func(t *testing.T) {
			compile(t, "0", "-trimpath", "-o", t.TempDir(), "../cmd/racehunt") // as make dist does
		})
		t.Run(platform+"/std", func(t *testing.T) {
			// -race insists on cgo, but only linking would call that system's C compiler.
			compile(t, "1", append([]string{"-race", "-overlay", spec, "-tags=netgo,osusergo," + build.Tag,
				"-gcflags=" + overlay.Packages + "...=-race=false"}, packages...)...)
		})
	}
}

// writeOverlay returns the file for -overlay, and the packages that it changes.
func writeOverlay(t *testing.T) (spec string, packages []string) {
	toolchain, err := build.Find(t.Context(), "")
	require.NoError(t, err)
	files, err := toolchain.HookedFiles()
	require.NoError(t, err)

	dir, replace, changed := t.TempDir(), map[string]string{}, map[string]bool{}
	for name, text := range files {
		file := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o777))
		require.NoError(t, os.WriteFile(file, text, 0o666))
		replace[filepath.Join(toolchain.Root(), "src", name)], changed[path.Dir(name)] = file, true
	}
	text, err := json.Marshal(map[string]any{"Replace": replace})
	require.NoError(t, err)
	spec = filepath.Join(dir, "overlay.json")
	require.NoError(t, os.WriteFile(spec, text, 0o666))
	require.True(t, changed["runtime"])
	// Not every system has all of racehunt's own packages; those that it has are imported.
	maps.DeleteFunc(changed, func(pkg string, _ bool) bool { return strings.HasPrefix(pkg, overlay.Packages) })
	delete(changed, "runtime/cgo") // it needs that system's C compiler
	return spec, slices.Sorted(maps.Keys(changed))
}
