package judge

import (
	"context"
	"reflect"

	"github.com/racehunt/racehunt/internal/runner"
)

// ForLeaks returns a judge for the leaks of one schedule. They call for the same
// experiments, so it makes each only once.
func (j Judge) ForLeaks() Judge {
	j.Lab = &recall{Lab: j.Lab}
	return j
}

// A recall is a Lab that answers from memory where it can.
type recall struct {
	Lab
	experiments []experiment
	results     []*runner.Result
}

type experiment struct {
	fresh    bool
	detail   runner.Detail
	schedule runner.Schedule
}

func (l *recall) Fresh(ctx context.Context, s runner.Schedule, detail runner.Detail) (*runner.Result, error) {
	return l.answer(experiment{true, detail, s}, func() (*runner.Result, error) { return l.Lab.Fresh(ctx, s, detail) })
}

func (l *recall) Run(ctx context.Context, s runner.Schedule, detail runner.Detail) (*runner.Result, error) {
	return l.answer(experiment{false, detail, s}, func() (*runner.Result, error) { return l.Lab.Run(ctx, s, detail) })
}

func (l *recall) answer(e experiment, run func() (*runner.Result, error)) (*runner.Result, error) {
	leaks := e.schedule.Leaks
	e.schedule.Leaks = nil
	for i, made := range l.experiments {
		if reflect.DeepEqual(made, e) {
			return l.results[i].WithLeaks(leaks), nil
		}
	}
	result, err := run()
	if err == nil {
		kept := *result // the judge may change its own
		l.experiments, l.results = append(l.experiments, e), append(l.results, &kept)
	}
	return result, err
}
