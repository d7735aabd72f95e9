// Package verdict reads a package's ledger. What is reported, each test's verdict and so the
// exit status follow from that ledger, from what was run, and from what the user excuses.
package verdict

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/racehunt/racehunt/internal/finding"
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/methods"
	"github.com/racehunt/racehunt/internal/methods/calls"
	"github.com/racehunt/racehunt/internal/plain"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner"
)

// Failures is a ledger, with what the run has made of its entries. It is safe for concurrent use, and survives JSON.
type Failures struct {
	Ledger *judge.Ledger
	Rules  Rules

	targetOf func(*judge.Entry) *runner.Target
	mu       sync.Mutex
	states   map[int]State          // by the entry's ID
	matchers map[int]*plain.Matcher // so too, for the plain run's
}

// NewFailures returns an empty ledger. targetOf gives the test that an entry belongs to.
func NewFailures(rules Rules, targetOf func(*judge.Entry) *runner.Target) *Failures {
	return &Failures{Ledger: &judge.Ledger{}, Rules: rules, targetOf: targetOf,
		states: map[int]State{}, matchers: map[int]*plain.Matcher{}}
}

// A State is what the run has made of one entry.
type State struct {
	Excuse
	Twin      int                `json:",omitempty"` // the plain run's entry for the same failure
	Explained *finding.Explained `json:",omitempty"` // of an open one, only with its replay file
	// Unfinished says that it is being explained, or that this was cut short. Such a state is not saved.
	Unfinished bool `json:"-"`
}

func (s State) isTaken() bool { return s.Unfinished || s.Explained != nil }

// A Failure is an entry as the user is told of it.
type Failure struct {
	summary.Finding
	State
	Entry  judge.Entry
	Target *runner.Target
	Text   string // for the terminal
}

// Key is equal for the failures that are one finding.
func (f Failure) Key() string {
	key := f.Target.Name() + " " + f.Entry.Key()
	if f.OnlyPlain() {
		return PlainRun + " " + key
	}
	return key
}

// BreaksNoPromise reports whether f came of invented calls that nothing allows to overlap. It is told in a line.
func (f Failure) BreaksNoPromise() bool { return f.Promise != "" && f.Promise != string(calls.Made) }

// failure returns an entry with its state. The caller holds the lock.
func (fs *Failures) failure(e *judge.Entry) Failure {
	t := fs.targetOf(e)
	f := Failure{Entry: *e, Target: t, State: fs.stateOf(e, t)}
	if f.Explained != nil {
		f.Finding, f.Text = f.Explained.Summary, f.Explained.Text
	} else {
		f.Finding, f.Text = finding.Summarize(t, &e.Finding), e.Fault.Message+"\n"
		f.Caveat = "the run ended before its replay file was written"
	}
	f.Old, f.Repeats = f.AtBase, e.Repeats
	f.Plain = f.OnlyPlain() || f.Twin != 0
	f.Advice = e.IsAdvice() || fs.Rules.warnsOf(f)
	if t.Test.Invented {
		promise, rule := methods.Promise(e.Fault.Rule)
		f.Promise, f.Rule = string(promise), rule
	}
	if f.BreaksNoPromise() {
		f.Text, f.Caveat = methods.Advice(&e.Fault), ""
	}
	return f
}

// stateOf returns an entry's. What an open one needs is not known yet, so nothing is remembered of that.
func (fs *Failures) stateOf(e *judge.Entry, t *runner.Target) State {
	state, known := fs.states[e.ID]
	if known {
		return state
	}
	if twin := fs.twinOf(e); twin == nil {
		state.Accepted = fs.Rules.accepting(t, e, false, nil)
	} else {
		state.Twin = twin.ID
		if accepted := fs.stateOf(twin, fs.targetOf(twin)).Accepted; accepted != "" { // what excuses a rare failure does not excuse this one
			state.Accepted = cmp.Or(fs.Rules.Accepting(t, e, nil), accepted)
		}
	}
	if e.Status != judge.Open {
		fs.states[e.ID] = state
	}
	return state
}

// Set records what has become of a failure, and returns it as it is then.
func (fs *Failures) Set(f Failure) Failure {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.states[f.Entry.ID] = f.State
	return fs.failure(&f.Entry)
}

// TakeUnexplained returns a finding of a search, or for "" of any, that is to be reported
// and has no explanation yet. Nobody else will be given that, or one that it stands for.
func (fs *Failures) TakeUnexplained(search string) (Failure, bool) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	isDue := func(e judge.Entry) bool { return (search == "" || e.Search == search) && !fs.states[e.ID].isTaken() }
	if !slices.ContainsFunc(fs.Ledger.Entries(), isDue) { // as after most turns
		return Failure{}, false
	}
	for _, f := range fs.read(false).Findings {
		if isDue(f.Entry) && !f.BreaksNoPromise() {
			f.Unfinished = true
			fs.states[f.Entry.ID] = f.State
			return f, true
		}
	}
	return Failure{}, false
}

// RowsExplained counts the subtests of f's search whose explained finding has f's place.
func (fs *Failures) RowsExplained(f Failure) (rows int) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for _, e := range fs.Ledger.Entries() {
		if fs.states[e.ID].Explained != nil && e.Search == f.Entry.Search && e.Fault.Signature() == f.Entry.Fault.Signature() {
			rows++
		}
	}
	return rows
}

type savedFailures struct {
	Ledger *judge.Ledger
	States map[int]State
}

// MarshalJSON returns the ledger, and the states that it would take work to have again.
func (fs *Failures) MarshalJSON() ([]byte, error) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	states := maps.Clone(fs.states)
	maps.DeleteFunc(states, func(_ int, s State) bool { return s.Unfinished || s.Explained == nil })
	return json.Marshal(savedFailures{fs.Ledger, states})
}

// UnmarshalJSON reads those into an empty ledger.
func (fs *Failures) UnmarshalJSON(data []byte) error {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return json.Unmarshal(data, &savedFailures{fs.Ledger, fs.states})
}
