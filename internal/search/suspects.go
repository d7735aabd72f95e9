package search

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A Suspect reports whether a step with that stack is one to dwell on.
type Suspect func([]wire.Frame) bool

// addToProfile takes in a traced run, and the suspects among its steps. Unless
// the options know of some, those are the steps in the module under test.
func (s *Search) addToProfile(r *runner.Result) {
	s.profiler.Add(&r.Run)
	suspects := s.inOwnModule
	fits := func(suspect Suspect) bool { return slices.ContainsFunc(r.Stacks, suspect) }
	if i := slices.IndexFunc(s.Suspects, fits); i >= 0 {
		s.Suspected, suspects = true, s.Suspects[i]
	} else if s.Suspected {
		return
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
