package plain

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/ginkgo"
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/testlog"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// This file puts what go test printed for a failed test into the form that a schedule's faults have.

// logged reads that output.
func logged(test, output string, t *runner.Target) *testlog.Failure {
	log, _ := testlog.Read(strings.NewReader(output + "FAIL\n")) // reading a string cannot fail
	found := &testlog.Failure{Test: test}
	for _, f := range log.Failures {
		if len(found.Signs) == 0 || f.Test == test {
			found.Signs = f.Signs
		}
	}
	found.MarkStd(t.Package)
	return found
}

// Findings returns one for each race, panic, timeout or failed spec in a test's output. Its messages are one
// finding, since go test does not tell t.Error from t.Log. Beside those others, that is only a possible one.
func (f Failure) Findings(t *runner.Target) (sure, possible []*judge.Finding) {
	check := &wire.Fault{Kind: sched.Assert, Message: cmp.Or(strings.TrimSpace(f.Words()), "it failed without a message")}
	var faults []*wire.Fault
	for _, sign := range logged(f.Test, f.Output, t).Signs {
		switch {
		case sign.Kind == sched.Race && len(sign.Race) == 0: // another test has the report
			check.Kind = sched.Race
		case sign.Kind == sched.Assert && len(sign.Stack) > 0:
			name := filepath.Base(sign.Stack[0].File)
			at := wire.Frame{Func: name, File: filepath.Join(t.Package.Dir, name), Line: sign.Stack[0].Line}
			if !slices.Contains(check.Where, at) {
				check.Where = append(check.Where, at)
			}
		case sign.Kind != sched.Assert && !slices.ContainsFunc(faults, faultOf(sign).Same):
			faults = append(faults, faultOf(sign))
		}
	}
	faults = append(faults, ginkgo.Faults(f.Test, f.Output)...)
	finding := func(fault *wire.Fault) *judge.Finding {
		fault.Test, fault.Message = f.Test, cmp.Or(fault.Message, check.Message)
		found := judge.NewFinding((&runner.NativeRun{Output: f.Output}).Result(fault))
		found.Unreplayable = "in go test -race"
		return found
	}
	if len(faults) == 0 {
		return []*judge.Finding{finding(check)}, nil
	}
	for _, fault := range faults {
		sure = append(sure, finding(fault))
	}
	if len(check.Where) > 0 {
		check.Kind = sched.Assert
		possible = append(possible, finding(check))
	}
	return sure, possible
}

// faultOf returns the race, panic or timeout that a sign tells of.
func faultOf(sign testlog.Sign) *wire.Fault {
	if sign.Kind == sched.Race {
		return runner.RaceFault(sign.Race)
	}
	own := runner.Own(sign.Stack)
	return &wire.Fault{Kind: sign.Kind, Message: sign.Message, Where: own[:min(len(own), 1)]}
}
