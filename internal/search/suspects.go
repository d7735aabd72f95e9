package search

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// addToProfile takes in a traced run, and the suspects among its steps. Unless
// the options know of some, those are the steps in the module under test.
func (s *Search) addToProfile(r *runner.Result) {
	s.profiler.Add(&r.Run)
	s.Suspected = s.Suspected || s.Suspects != nil && slices.ContainsFunc(r.Stacks, s.Suspects)
	suspects := s.inOwnModule
	if s.Suspected {
		suspects = s.Suspects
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
