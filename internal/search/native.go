package search

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

const (
	// A test that cannot be controlled runs this often, and for this long, at most.
	nativeRuns = 20
	nativeTime = 2 * time.Second
)

// NativeWork is what has run on Go's own scheduler.
type NativeWork struct {
	Whole   *runner.NativeRun
	Partial bool // there was no time for all of the package, so Whole has only what cannot be controlled
	// Served holds the tests that have had all their runs.
	Served map[string]NativeResult
}

// A NativeResult is how one test fared.
type NativeResult struct {
	Passes  int
	Skipped bool
	Note    string `json:",omitempty"`
}

func (p *Package) hasNativeWork(done *NativeWork) bool {
	_, unserved := p.nextOutsider(done)
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.census != nil && (p.wanted && done == nil || unserved)
}

func (p *Package) nextOutsider(done *NativeWork) (Outsider, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, o := range p.outsiders {
		if _, served := done.Result(o.Name); !served {
			return o, true
		}
	}
	return Outsider{}, false
}

// Result returns how a test fared, and whether it has had all its runs. w may be nil.
func (w *NativeWork) Result(test string) (NativeResult, bool) {
	if w == nil {
		return NativeResult{}, false
	}
	result, served := w.Served[test]
	return result, served
}

// runNatively does the next piece of native work: first the whole package, once,
// which serves for every test that cannot be controlled, and then more runs of
// each of those that stays on this machine.
func (s *Search) runNatively(ctx context.Context, budget Budget) error {
	limited, cancel := budget.within(ctx)
	defer cancel()
	var err error
	switch o, _ := s.Package.nextOutsider(s.Native); {
	case !s.owns(0) || s.Test.Invented: // the first shard does it all
		s.takeWhole(&runner.NativeRun{}, false)
		s.Native.Served[o.Name] = NativeResult{}
	case s.Native == nil:
		err = s.runWholeNatively(limited, budget)
	default:
		err = s.serve(limited, o)
	}
	if err != nil {
		return cutOff(ctx, err)
	}
	return s.advanced(nil)
}

func (s *Search) runWholeNatively(ctx context.Context, budget Budget) error {
	p := s.Package
	request := runner.Native{Scope: s.Scope, Linger: true}
	request.Without = p.census.names(func(e *Entry) bool { return e.Stop == Dies }) // found already, and the end of any run
	only := p.beyondControl()
	partial := len(only) > 0 && !budget.Cutoff.IsZero() && p.census.Slept+p.census.Took > time.Until(budget.Cutoff)
	if partial {
		request.Only = only
	}
	run, err := s.Test.Natively(ctx, request)
	if run == nil {
		return err
	}
	for _, fault := range run.Faults {
		s.foundNatively(run.Result(fault), "go test -race failed")
	}
	if err == nil {
		s.takeWhole(run, partial || run.Cut)
	}
	return err
}

func (s *Search) takeWhole(run *runner.NativeRun, partial bool) {
	if s.Native == nil {
		s.Native = &NativeWork{Whole: run, Partial: partial, Served: map[string]NativeResult{}}
		s.Package.Restored(s)
	}
}

// serve gives one test that cannot be controlled the rest of its runs.
func (s *Search) serve(ctx context.Context, o Outsider) error {
	var result NativeResult
	most := nativeRuns
	if s.Runs > 0 {
		most = min(most, s.Runs)
	}
	// count takes in one run, and reports whether another may follow.
	count := func(t *runner.NativeTest) bool {
		if t == nil || t.State != sched.Passed {
			result.Skipped = result.Passes == 0 && (t == nil || t.State == sched.Skipped)
			return false
		}
		result.Passes++
		return !o.Remote && !t.Remote && result.Passes < most
	}
	first := s.Native.Whole.Test(o.Name)
	more := (first == nil || !first.State.Over()) && !s.Package.Suite.Broken || count(first)
	alone := runner.Native{Scope: s.Scope}
	alone.Only, alone.Shuffle = []string{o.Name}, ""
	for start, runs := time.Now(), 0; more && time.Since(start) < nativeTime; runs++ {
		run, err := s.Test.Natively(ctx, alone)
		if err == nil && run.Cut && result.Passes == 0 {
			err = context.DeadlineExceeded
		}
		if run == nil {
			return err
		}
		faults := slices.DeleteFunc(run.Faults, func(f *wire.Fault) bool { return f.Test == "" }) // TestMain has had its say
		if len(faults) > 0 && runs == 0 && result.Passes > 0 {
			j := judge.Judge{Lab: &runner.Runner{Test: s.Test}}
			if needy, err := j.FailsAloneNatively(ctx, alone, faults[0]); err != nil {
				return err
			} else if needy {
				result.Note = fmt.Sprintf("it cannot pass without the tests before it: go test -run '%s' shows that", runner.Pattern(o.Name))
				break
			}
		}
		for _, fault := range faults {
			s.foundNatively(run.Result(fault), o.Why)
		}
		if err != nil {
			return err
		}
		more = len(faults) == 0 && count(run.Test(o.Name))
	}
	s.Native.Served[o.Name] = result
	return nil
}

func (s *Search) foundNatively(result *runner.Result, because string) {
	f := judge.NewFinding(result)
	f.Unreplayable = because
	if s.Package != nil {
		if o, ok := s.Package.outsider(f.Fault.Test); ok {
			f.Unreplayable = o.Why
		}
	}
	if s.known(&f.Fault) == nil {
		s.consultBaseline(f)
		s.Findings = append(s.Findings, f)
	}
}

// outsider returns the test that cannot be controlled which this one is, or is part of.
func (p *Package) outsider(test string) (Outsider, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.outsiders, func(o Outsider) bool { return runner.Within(test, o.Name) }); i >= 0 {
		return p.outsiders[i], true
	}
	return Outsider{}, false
}

// timedOut ends a search on Go's own scheduler, where a hang shows in no other way.
func (s *Search) timedOut() error {
	hung := &runner.Result{}
	hung.Fault = &wire.Fault{Kind: sched.Deadlock, Test: s.Root, Message: fmt.Sprint("the test did not finish within ", s.Test.Timeout)}
	s.foundNatively(hung, judge.NativeFlag)
	s.Done = true
	return s.advanced(nil)
}
