package campaign

import (
	"cmp"
	"slices"

	"github.com/racehunt/racehunt/internal/finding"
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

// This file reads a group's ledger. The findings are a function of that, and of what the user excuses.
// Unless it says otherwise, the caller holds the run's lock.

// An entryState is what the run has made of a ledger's entry.
type entryState struct {
	excuse
	Twin      int                `json:",omitempty"` // the plain run's entry for the same failure
	Explained *finding.Explained `json:",omitempty"`
	Kept      *summary.Finding   `json:",omitempty"` // an open one, with its replay file

	explaining bool
	cutShort   bool // by an interruption, so it is not saved
}

// stateOf returns an entry's. What an open one needs is not known yet, so nothing is remembered of that.
func (r *run) stateOf(g *group, e *judge.Entry) *entryState {
	if known := g.states[e.ID]; known != nil && (known.Kept == nil || e.Status == judge.Open) {
		return known
	}
	a := r.newEntryState(g, e)
	if e.Status != judge.Open {
		g.states[e.ID] = a
	}
	return a
}

func (r *run) newEntryState(g *group, e *judge.Entry) *entryState {
	a := &entryState{}
	var twin *judge.Entry
	if e.Search != plainSearch && !g.isScenarios() && !e.IsAdvice() {
		twin = g.plainTwin(&e.Finding)
	}
	if twin == nil {
		a.Accepted = r.accepting(g, e, false, nil)
		return a
	}
	a.Twin = twin.ID
	if accepted := r.stateOf(g, twin).Accepted; accepted != "" { // what excuses a rare failure does not excuse this one
		a.Accepted = cmp.Or(r.accepting(g, e, true, nil), accepted)
	}
	return a
}

// A reportedEntry is an entry as the summary has it.
type reportedEntry struct {
	summary.Finding
	*entryState
	entry judge.Entry
	text  string // for the terminal
}

func (r *run) reported(g *group, e *judge.Entry, a *entryState) reportedEntry {
	s := reportedEntry{Finding: finding.Summarize(g.targetOf(e), &e.Finding), entryState: a, entry: *e, text: e.Fault.Message + "\n"}
	switch {
	case a.Kept != nil:
		s.Finding = *a.Kept
	case a.Explained != nil:
		s.Finding, s.text = a.Explained.Summary, a.Explained.Text
	default:
		s.Caveat = "the run ended before its replay file was written"
	}
	s.Old = a.AtBase
	s.Repeats, s.Plain = e.Repeats, e.Search == plainSearch || a.Twin != 0
	warned := slices.ContainsFunc(s.Needs, func(need string) bool { return slices.Contains(r.Warn, need) })
	s.Advice = e.IsAdvice() || warned && !s.Plain
	if r.Methods != nil {
		s.rank()
	}
	return s
}

// better orders the entries of one fault by how well they tell it.
func better(a, b *judge.Entry) int {
	doubt := func(e *judge.Entry) int {
		switch {
		case e.IsAdvice():
			return 3
		case e.Flaky:
			return 2
		case slices.Contains(e.Needs, judge.Count):
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(doubt(a), doubt(b)), cmp.Compare(a.Stall, b.Stall), cmp.Compare(a.NeedCount(), b.NeedCount()))
}

// A ledgerReport is all that a ledger holds that is not closed, each fault once.
type ledgerReport struct {
	findings []reportedEntry // those that need no stall first, and advice last
	accepted []string        // lines of the baseline
	open     []reportedEntry
}

func (r *run) read(g *group) (all ledgerReport) {
	places, twins := map[string]int{}, map[int]bool{}
	entries := g.ledger.Entries()
	excused := g.excusedOnceExplained(entries)
	for _, e := range entries {
		if e.Status == judge.Closed && !e.IsAdvice() {
			continue
		}
		if told := excused[g.keyOf(&e)]; told != nil && !r.stateOf(g, &e).isExplained() && better(told, &e) <= 0 {
			continue
		}
		s := r.reported(g, &e, r.stateOf(g, &e))
		key := g.keyOf(&e)
		switch at, seen := places[key]; {
		case s.Accepted != "" && e.Status == judge.Open:
		case s.Accepted != "":
			all.accepted = append(all.accepted, s.Accepted)
		case e.Status == judge.Open && !s.Old:
			all.open = append(all.open, s)
		case !seen:
			places[key], all.findings = len(all.findings), append(all.findings, s)
		case tellsBetter(s, all.findings[at]):
			all.findings[at] = s
		}
	}
	for _, s := range all.findings {
		twins[s.Twin] = true
	}
	// These make no difference, since the run fails for them already or has stopped for that.
	all.open = slices.DeleteFunc(all.open, func(s reportedEntry) bool {
		at, found := places[g.keyOf(&s.entry)]
		return r.failsFast() || s.Twin != 0 || found && all.findings[at].Fails()
	})
	all.findings = slices.DeleteFunc(all.findings, func(s reportedEntry) bool { return twins[s.entry.ID] })
	g.sort(all.findings)
	return all
}

// excusedOnceExplained returns such entries by their key. They stand for the repeats that are not explained again.
func (g *group) excusedOnceExplained(entries []judge.Entry) map[string]*judge.Entry {
	excused := map[string]*judge.Entry{}
	for i := range entries {
		e := &entries[i]
		a := g.states[e.ID]
		if a == nil || a.Explained == nil || !a.holds() {
			continue
		}
		if known := excused[g.keyOf(e)]; known == nil || better(e, known) < 0 {
			excused[g.keyOf(e)] = e
		}
	}
	return excused
}

// keyOf is equal for the entries that are one finding.
func (g *group) keyOf(e *judge.Entry) string {
	key := g.targetOf(e).Name() + " " + e.Key()
	if e.Search == plainSearch {
		return plainSearch + " " + key
	}
	return key
}

func tellsBetter(s, known reportedEntry) bool {
	if s.Fails() != known.Fails() {
		return s.Fails()
	}
	order := better(&s.entry, &known.entry)
	return order < 0 || order == 0 && s.Explained != nil && known.Explained == nil
}

// sort puts findings in an order that does not depend on which was seen first.
func (g *group) sort(findings []reportedEntry) {
	places := map[string]int{}
	for i, j := range slices.Backward(g.jobs) {
		places[j.target.Name()] = i
	}
	excused := func(s reportedEntry) int {
		if s.Fails() {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(findings, func(a, b reportedEntry) int {
		return cmp.Or(cmp.Compare(excused(a), excused(b)), cmp.Compare(a.StallNS, b.StallNS), cmp.Compare(places[a.Test], places[b.Test]))
	})
}
