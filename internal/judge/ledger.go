package judge

import (
	"encoding/json"
	"slices"
	"sync"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A Status says how far the judge has come with an entry.
type Status string

// The statuses.
const (
	Open   Status = "open" // it is still to be judged, so the run can neither pass nor fail by it
	Found  Status = "found"
	Closed Status = "closed"
)

// Evidence is what closes an entry. There is no other.
type Evidence string

// The kinds of evidence. docs/design.md has the rule for each.
const (
	Unrepeatable Evidence = "the test cannot be repeated"
	EarlierTests Evidence = "the earlier tests prevent it"
	WrongModel   Evidence = "the model is wrong"
	NoMachine    Evidence = "no machine has that schedule"
)

// An Entry is one failure, however often it has shown.
type Entry struct {
	ID     int // from 1, within its ledger
	Search string
	Status Status
	Finding
	Case Case   // in which it was first seen
	Seen string // its key then, which experiments can change
	Last int    // the latest schedule that was counted as a repeat

	MayBeExcused bool // of a finding, which then does not end its search
	// NoLongerApplies says that its search now runs in a way in which it cannot come, so a like failure is news.
	NoLongerApplies bool `json:",omitempty"`

	Evidence Evidence `json:",omitempty"` // of a closed one
	// Why tells the experiment that gave the evidence, in words that start with "it". Of an open one, it says why none can.
	Why   string `json:",omitempty"`
	Steps int64  `json:",omitempty"` // if it only met the limit on steps, how many it takes
}

// Key is equal for entries of one fault in one test.
func (e *Entry) Key() string { return keyOf(&e.Fault) }

func keyOf(f *wire.Fault) string { return f.Test + " " + f.Signature() }

// isOf reports whether e stands for a fault, as that was first seen or as the experiments left it.
func (e *Entry) isOf(f *wire.Fault) bool { return e.Seen == keyOf(f) || e.Key() == keyOf(f) }

// IsAdvice reports whether e is closed, but still worth showing.
func (e *Entry) IsAdvice() bool { return e.Status == Closed && slices.Contains(e.Needs, Alone) }

// AwaitsTrial reports whether e is open, and only for want of time.
func (e *Entry) AwaitsTrial() bool { return e.Status == Open && e.Why == "" }

// MayNeedLess reports whether e may be excused only for a need that another schedule can do without.
func (e *Entry) MayNeedLess() bool { return e.MayBeExcused && len(e.Needs)+len(e.With) > 0 }

// A Ledger holds every failure that any run of one package has shown. It survives JSON.
// An entry is changed only by the goroutine of its search; others read copies.
type Ledger struct {
	mu      sync.Mutex
	entries []*Entry
	lastID  int
}

// Enter adds an open entry for each of a run's failures.
func (l *Ledger) Enter(search string, c Case) (entered []*Entry) {
	run := c.Result
	for _, fault := range run.Faults {
		c.Result = run.About(fault)
		entered = append(entered, l.EnterOne(search, c))
	}
	return entered
}

// EnterOne adds an open entry for the failure that a run is about.
func (l *Ledger) EnterOne(search string, c Case) *Entry {
	e := &Entry{Search: search, Status: Open, Finding: *NewFinding(c.Result), Case: c, Seen: keyOf(c.Fault), Last: c.Number}
	e.Number, e.Case.Result = c.Number, nil // the run is its First
	if c.Foreign {
		e.Repeats = 0
	}
	return l.add(e)
}

// EnterIfNew enters those of a run's failures for which the search has had no entry.
func (l *Ledger) EnterIfNew(search string, c Case, faults ...*wire.Fault) {
	run := c.Result
	for _, fault := range faults {
		had := func(e Entry) bool { return e.Search == search && (e.isOf(fault) || e.Fault.Same(fault)) }
		if !slices.ContainsFunc(l.Entries(), had) {
			c.Result = run.About(fault)
			l.EnterOne(search, c)
		}
	}
}

// EnterReal adds a failure on Go's own scheduler. What fails there, fails.
func (l *Ledger) EnterReal(search string, f *Finding) *Entry {
	return l.add(&Entry{Search: search, Status: Found, Finding: *f, Seen: keyOf(&f.Fault)})
}

func (l *Ledger) add(e *Entry) *Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastID++
	e.ID = l.lastID
	l.entries = append(l.entries, e)
	return e
}

// Entries returns a copy of each entry, in the order in which they were seen.
func (l *Ledger) Entries() (entries []Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		entries = append(entries, *e)
	}
	return entries
}

// Of returns the entries of one search that have a status. Only that search may call it.
func (l *Ledger) Of(search string, status Status) (entries []*Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		if e.Search == search && e.Status == status {
			entries = append(entries, e)
		}
	}
	return entries
}

// Retire sets an entry's NoLongerApplies.
func (l *Ledger) Retire(e *Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e.NoLongerApplies = true
}

// DropRun lets go of the run of an entry that has been explained. A trace is too large to keep for hours.
func (l *Ledger) DropRun(id int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		if e.ID == id {
			e.First = nil
		}
	}
}

// settle gives an open entry its ruling. If an earlier one has the same, it returns that instead.
func (l *Ledger) settle(e *Entry, ruled Entry) *Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, earlier := range l.entries {
		if earlier.Search == e.Search && earlier.Key() == ruled.Key() && earlier.ruledLike(&ruled) {
			earlier.Steps, earlier.Seen = ruled.Steps, ruled.Seen
			l.foldLocked(e, earlier)
			return earlier
		}
	}
	*e = ruled
	return e
}

func (e *Entry) ruledLike(later *Entry) bool {
	if e.Status == Closed {
		return later.Status == Closed && e.Why == later.Why && e.Case.Usual == later.Case.Usual
	}
	return e.Status == Found && later.Status == Found && e.Covers(&later.Finding)
}

// fold takes out an open entry that is only a repeat of another, or with nil a consequence of one.
func (l *Ledger) fold(e, into *Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.foldLocked(e, into)
}

func (l *Ledger) foldLocked(e, into *Entry) {
	if into != nil && e.Number > into.Last { // a resumed search may come to a schedule again
		into.Repeats, into.Last = into.Repeats+e.Repeats, e.Number
	}
	l.entries = slices.DeleteFunc(l.entries, func(other *Entry) bool { return other == e })
}

// A savedEntry has its run, less the steps, which can be had again.
type savedEntry struct {
	Entry
	Run *runner.Result `json:",omitempty"`
}

// MarshalJSON returns the entries.
func (l *Ledger) MarshalJSON() ([]byte, error) {
	saved := []savedEntry{}
	for _, e := range l.Entries() {
		s := savedEntry{Entry: e}
		if e.First != nil {
			run := *e.First
			run.Records = nil
			s.Run = &run
		}
		saved = append(saved, s)
	}
	return json.Marshal(saved)
}

// UnmarshalJSON replaces the entries.
func (l *Ledger) UnmarshalJSON(data []byte) error {
	var saved []savedEntry
	if err := json.Unmarshal(data, &saved); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = nil
	for _, s := range saved {
		s.First = s.Run
		l.entries, l.lastID = append(l.entries, &s.Entry), max(l.lastID, s.ID)
	}
	return nil
}
