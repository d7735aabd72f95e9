package search

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// addToProfile takes in a traced run, and the suspects among its steps. Unless
// the options know better, those are the steps in the module under test.
func (s *Search) addToProfile(r *runner.Result) {
	s.profiler.Add(&r.Run)
	suspects := s.Suspects
	if suspects == nil {
		suspects = s.inOwnModule
	}
	asked := make([]bool, len(r.Stacks))
	for _, step := range r.Records {
		if !asked[step.Stack] && suspects(r.Stacks[step.Stack]) {
			s.profiler.Suspect(step.Site)
		}
		asked[step.Stack] = true
	}
}

func (s *Search) inOwnModule(stack []wire.Frame) bool {
	i := slices.IndexFunc(stack, func(f wire.Frame) bool { return !f.Std })
	if i < 0 || s.Test.ModuleDir == "" || s.Test.Invented { // invented calls are made from another module
		return false
	}
	file, within := strings.CutPrefix(stack[i].File, filepath.ToSlash(s.Test.ModuleDir)+"/")
	return within && !strings.HasPrefix(file, "vendor/")
}
