// Package judge keeps the ledger of failures, and rules on each.
//
// A failure that was seen is a finding unless an experiment closes it, with one of
// four kinds of evidence. Nothing outside this package can close an entry.
package judge

import (
	"context"
	"math/bits"
	"slices"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A Judge rules on the failures of one search.
type Judge struct {
	Ledger *Ledger
	Search string // whose entries these are
	Lab    Lab
	// Package is nil for a test that stands alone.
	Package Package

	// Repeatable says that the test is made to run again and again in one process,
	// as a scenario is. There is then no go test command to hold it against.
	Repeatable bool
	// Invented says that racehunt made up the test's calls. Nor is there a command for those.
	Invented bool
	// Alike, if set, tells faults that differ but have the cause of a known one.
	Alike func(known, later *wire.Fault) bool
	// Excuses, if set, tells the findings that are not to end a search.
	Excuses func(*Finding) bool
}

// A Package is what the judge needs to know of the other tests.
type Package interface {
	// Earlier and Lacks are those of its census.
	Earlier(test string, brief bool) []string
	Lacks(test string) bool
	// PassedPlainly returns the plain run's verdict on a test, if it has one.
	PassedPlainly(test string) (passed, known bool)
	// PlainIsFresh reports whether that verdict is of a run, and not from go test's cache.
	PlainIsFresh() bool
	// BootVaries reports whether init and TestMain can go in more than one way.
	BootVaries() bool
}

// A Case is a run that has failed.
type Case struct {
	*runner.Result `json:"-"`

	Number  int            // of its schedule, counted from 1
	Tries   int            // how many schedules of its kind, warm or cold, it took to find
	Usual   bool           // it is the usual schedule, in a new process
	Foreign bool           // another shard counts this schedule
	Native  bool           // it ran on Go's own scheduler
	History runner.History // of the process that ran it
}

// Rule rules on the open entries of one run, in turn. It returns the entries that
// stand for them. After an error, those that it did not get to stay open.
func (j Judge) Rule(ctx context.Context, open []*Entry) (ruled []*Entry, err error) {
	for _, e := range open {
		if slices.ContainsFunc(ruled, func(earlier *Entry) bool { return earlier.leadsTo(e) }) {
			j.Ledger.fold(e, nil)
			continue
		}
		standing, err := j.rule(ctx, e)
		if err != nil {
			return nil, err
		}
		ruled = append(ruled, standing)
	}
	return ruled, nil
}

// leadsTo reports whether a later failure of the same run is part of e's. A test that has
// failed goes on to fail in other ways, and those are worth telling only if e is not.
func (e *Entry) leadsTo(later *Entry) bool {
	sameTest := runner.Within(later.Fault.Test, e.Fault.Test) || runner.Within(e.Fault.Test, later.Fault.Test)
	switch {
	case !sameTest || e.MayBeExcused || later.Fault.Spec != e.Fault.Spec:
		return false
	case e.Status != Found: // the evidence is then that the test cannot be run in this way at all
		return e.Case.Usual && later.Case.Usual && later.Fault.Kind == sched.Assert
	}
	return later.Fault.Kind == sched.Assert || e.Stall == 0
}

// rule returns e with its ruling, or the earlier entry that it repeats.
func (j Judge) rule(ctx context.Context, e *Entry) (*Entry, error) {
	if known := j.Known(&e.Fault, int64(e.Stall), e.Case.Usual); known != nil {
		j.Ledger.fold(e, known)
		return known, nil
	}
	t := &trial{Judge: j, Case: e.Case, failed: e.First}
	t.Result = e.First
	if err := t.run(ctx); err != nil {
		return nil, err
	}
	ruled := t.ruling(*e)
	ruled.MayBeExcused = ruled.Status == Found && j.Excuses != nil && j.Excuses(&ruled.Finding)
	standing := j.Ledger.settle(e, ruled)
	if ruled.Status == Found && !ruled.MayBeExcused {
		return standing, nil
	}
	// The run may now pass, and the search may never come to what else the experiments have shown.
	for _, other := range t.others {
		isEvidence := t.Usual && ruled.Status != Found && !isOwnCheck(other.Fault) // that the test cannot be run in this way
		if !isEvidence {
			j.Ledger.EnterIfNew(j.Search, Case{Result: other, Number: e.Number, Tries: e.Case.Tries}, other.Fault)
		}
	}
	return standing, nil
}

const (
	// flakyTries is how often a failure that did not repeat is judged anew, in the hope of a replay.
	flakyTries = 8
	// maxRows is how many subtests get an entry for one and the same fault. Some get new names in each run.
	maxRows = 256
)

// Known returns the entry that needs no more said of a fault, after so long a stall, or nil.
func (j Judge) Known(fault *wire.Fault, stall int64, usual bool) *Entry {
	j.Ledger.mu.Lock()
	defer j.Ledger.mu.Unlock()
	rows := 0
	for _, e := range j.Ledger.entries {
		if e.Search != j.Search || e.Status == Open {
			continue
		}
		if e.Status == Found && !e.MayBeExcused && e.Fault.Signature() == fault.Signature() {
			rows++
		}
		same := e.isOf(fault) || rows >= maxRows
		if (same || j.Alike != nil && j.Alike(&e.Fault, fault)) && e.makesRedundant(stall, usual) {
			return e
		}
	}
	return nil
}

// makesRedundant reports whether a repeat of e, after so long a stall, could tell nothing more.
func (e *Entry) makesRedundant(stall int64, usual bool) bool {
	switch {
	case e.Evidence == EarlierTests:
		return !e.NoLongerApplies && !e.Case.Usual
	case e.Evidence == WrongModel:
		return usual
	case e.Status == Closed: // the evidence was about that one schedule
		return false
	case e.Flaky && e.Repeats < flakyTries:
		return false
	case e.MayNeedLess() && bits.OnesCount(uint(e.Repeats)) == 1: // so repeats 1, 2, 4 and so on are judged anew
		return false
	}
	return e.Stall == 0 || stall > int64(e.Stall)/2 // one that takes half the stall is news
}
