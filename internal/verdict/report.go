package verdict

import (
	"cmp"
	"slices"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
)

// A Report is all that a ledger holds that is not closed, each fault once, and the advice.
type Report struct {
	Findings []Failure
	Open     []Failure
	Accepted []string // lines of the baseline
}

// Report reads the ledger.
func (fs *Failures) Report() Report {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.read(true)
}

func (fs *Failures) read(withOpen bool) (report Report) {
	twins := map[int]bool{}
	for _, alike := range fs.byKey(withOpen) {
		var best, open *Failure
		for _, f := range alike {
			switch {
			case !f.isTaken() && slices.ContainsFunc(alike, f.isRepeatOf): // that one stands for it, with any excuse
			case f.Accepted != "" && f.Entry.Status == judge.Open: // it would be accepted if it were a finding
			case f.Accepted != "":
				report.Accepted = append(report.Accepted, f.Accepted)
			case f.Entry.Status == judge.Open && f.Plain: // the plain run's own entry decides
			case f.Entry.Status == judge.Open && !f.Old:
				open = cmp.Or(open, &f)
			case best == nil || compare(f, *best) < 0:
				best = &f
			}
		}
		if best != nil {
			report.Findings, twins[best.Twin] = append(report.Findings, *best), true
		}
		if open != nil && (best == nil || !best.Fails()) {
			report.Open = append(report.Open, *open)
		}
	}
	report.Findings = slices.DeleteFunc(report.Findings, func(f Failure) bool { return twins[f.Entry.ID] })
	return report
}

// byKey returns the findings and the advice, with those of one key together.
func (fs *Failures) byKey(withOpen bool) (groups [][]Failure) {
	places := map[string]int{}
	for _, e := range fs.Ledger.Entries() {
		if e.Status == judge.Closed && !e.IsAdvice() || e.Status == judge.Open && !withOpen {
			continue
		}
		f := fs.failure(&e)
		key := f.Key()
		if _, seen := places[key]; !seen {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], f)
	}
	return groups
}

// isRepeatOf reports whether f can tell nothing that the explanation of another with its key does not.
func (f Failure) isRepeatOf(other Failure) bool {
	return other.isTaken() && other.Entry.Status != judge.Open && other.Entry.Covers(&f.Entry.Finding)
}

// compare orders the failures of one key by how well they tell it.
func compare(a, b Failure) int {
	by := func(worse func(Failure) bool) int { return falseFirst(worse(a), worse(b)) }
	return cmp.Or(
		by(func(f Failure) bool { return !f.Fails() }),
		by(func(f Failure) bool { return f.Entry.IsAdvice() }),
		by(func(f Failure) bool { return f.Entry.Flaky }),
		by(func(f Failure) bool { return slices.Contains(f.Entry.Needs, judge.Count) }),
		cmp.Compare(a.Entry.Stall, b.Entry.Stall),
		cmp.Compare(len(a.Needs), len(b.Needs)),
		by(func(f Failure) bool { return !f.isTaken() }),
	)
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

func (r Report) fails(test string) bool {
	return slices.ContainsFunc(r.Findings, func(f Failure) bool { return f.Fails() && f.isIn(test) })
}

func (r Report) isOpen(test string) bool {
	return slices.ContainsFunc(r.Open, func(f Failure) bool { return f.isIn(test) })
}

func (f Failure) isIn(test string) bool { return runner.Within(cmp.Or(f.Subtest, f.Test), test) }
