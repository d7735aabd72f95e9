package search

import "github.com/racehunt/racehunt/internal/runner"

// addToProfile takes in a traced run, and the suspects among its steps.
func (s *Search) addToProfile(r *runner.Result) {
	s.profiler.Add(&r.Run)
	if s.Suspects == nil {
		return
	}
	asked := map[uint32]bool{}
	for _, step := range r.Records {
		if !asked[step.Stack] && s.Suspects(r.Stacks[step.Stack]) {
			s.profiler.Suspect(step.Site)
		}
		asked[step.Stack] = true
	}
}
