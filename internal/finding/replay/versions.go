package replay

import (
	"cmp"
	"debug/buildinfo"
	"fmt"
	"io/fs"
	"sync"

	"github.com/racehunt/racehunt/internal"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
)

// Versions are what, besides the code, decides which steps a schedule takes.
type Versions struct {
	Go     string `json:"go"`
	Engine string `json:"engine"` // a hash of racehunt's scheduler and hooks
}

// engine is a hash, so that nobody has to remember to raise a number.
var engine = sync.OnceValue(func() string {
	sum := build.NewSum()
	for _, dir := range []string{"sched", "overlay"} {
		tree, _ := fs.Sub(internal.Source, dir) // both are embedded, so neither call fails
		_ = sum.AddProgram(tree)
	}
	return sum.String()[:12]
})

func versionsOf(t *runner.Target) Versions {
	versions := Versions{Engine: engine()}
	if info, err := buildinfo.ReadFile(t.Test.Binary); err == nil { // the version is only for a note
		versions.Go = info.GoVersion
	}
	return versions
}

// Changed names what may have made t's steps differ from the recorded ones.
func (f *File) Changed(t *runner.Target) string {
	switch was, now := f.Versions, versionsOf(t); {
	case was.Engine != now.Engine:
		return "the code or racehunt's engine has changed"
	case was.Go != now.Go:
		return fmt.Sprintf("the code or Go (%.40s then, %s now) has changed", cmp.Or(was.Go, "unknown"), now.Go)
	}
	return "the code has changed"
}
