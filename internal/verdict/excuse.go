package verdict

import (
	"slices"

	"github.com/racehunt/racehunt/internal/finding/baseline"
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
)

// Rules are the ways in which the user has excused findings. The zero value excuses none.
type Rules struct {
	Baseline  *baseline.File
	AcceptAll bool     // the baseline is being written
	Since     bool     // a finding is excused if the merge base has it too
	Warn      []string // the needs that make a finding advice
}

// An Excuse is why a finding does not fail the run. The zero value is none.
type Excuse struct {
	Accepted string `json:",omitempty"` // its line in the baseline
	AtBase   bool   `json:",omitempty"` // the merge base has it too
}

// Holds reports whether there is one.
func (e Excuse) Holds() bool { return e.Accepted != "" || e.AtBase }

func (r Rules) warnsOf(f Failure) bool {
	return !f.Plain && slices.ContainsFunc(f.Needs, func(need string) bool { return slices.Contains(r.Warn, need) })
}

// Accepting returns the line by which the baseline accepts an entry that has been explained, or "".
func (r Rules) Accepting(t *runner.Target, e *judge.Entry, conflict []string) string {
	return r.accepting(t, e, true, conflict)
}

// accepting is that at any time. Until an entry has been explained, only lines that do not name a conflict can accept it.
func (r Rules) accepting(t *runner.Target, e *judge.Entry, explained bool, conflict []string) string {
	if r.Baseline == nil || e.IsAdvice() || len(r.Baseline.Entries) == 0 && !r.AcceptAll {
		return ""
	}
	found := baseline.Of(t, &e.Finding, e.Search == PlainRun, conflict)
	known := explained || e.Status == judge.Open || !hasConflict(e)
	adds := r.AcceptAll && known && e.Status != judge.Open
	accepts := func(line baseline.Entry) bool { return (known || line.Conflict == "") && line.Accepts(found) }
	if adds || slices.ContainsFunc(r.Baseline.Entries, accepts) {
		return found.String()
	}
	return ""
}

// hasConflict reports whether an explanation may tell more of an entry's cause than its fault does.
func hasConflict(e *judge.Entry) bool {
	return e.Search != PlainRun && !baseline.KnownByPlace(&e.Fault)
}

// MayAccept reports whether the baseline may accept a finding once its conflict is known.
func (r Rules) MayAccept(f Failure) bool {
	e := &f.Entry
	if r.Baseline == nil || e.IsAdvice() || !hasConflict(e) {
		return false
	}
	return r.AcceptAll || slices.ContainsFunc(r.Baseline.Entries, func(line baseline.Entry) bool {
		return line.Conflict != "" && line.Package == f.Package && line.Kind == e.Fault.Kind && (!line.Stall || e.Stall > 0)
	})
}

// MayExcuse reports whether -since or the baseline may turn out to excuse a finding, once it is explained.
func (r Rules) MayExcuse(f Failure) bool { return !f.Plain && (r.Since || r.MayAccept(f)) }

// GoesOnPast reports whether a search is to go on past a finding that it is about to enter.
func (fs *Failures) GoesOnPast(search string, found *judge.Finding) bool {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	const unentered = 0
	defer delete(fs.states, unentered)
	f := fs.failure(&judge.Entry{ID: unentered, Search: search, Status: judge.Found, Finding: *found})
	return f.Accepted != "" || !f.Fails() || fs.Rules.MayExcuse(f) || f.Twin == 0 && fs.awaitsTwin(found.Fault.Test)
}
