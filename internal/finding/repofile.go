package finding

import (
	"os"
	"path"
	"path/filepath"

	"github.com/racehunt/racehunt/internal/runner"
)

// repoFile returns the path by which a code host knows a file of t's module.
func repoFile(t *runner.Target, file string) string {
	module := t.Package.Module.Dir
	if t.Scenario != "" || module == "" || !filepath.IsLocal(file) {
		return ""
	}
	for dir, below := module, file; ; dir, below = filepath.Dir(dir), path.Join(filepath.Base(dir), below) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return below
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}
