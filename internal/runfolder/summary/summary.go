// Package summary defines summary.json, the result of a run.
package summary

import "slices"

// Version is the format's version.
const Version = 1

// Verdict is the result of a run or of one test.
type Verdict string

// The verdicts. Skip and Uncontrolled are for tests only.
const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Incomplete   Verdict = "incomplete"
	Skip         Verdict = "skip"
	Uncontrolled Verdict = "uncontrolled"
)

// Checked says what was done with a test. It is empty if nothing was.
type Checked string

// The degrees.
const (
	OnlyPlain  Checked = "plain"      // only the plain run
	Unsearched Checked = "unsearched" // it can vary, but the time ran out
	OneOrder   Checked = "one-order"  // it cannot vary
	Searched   Checked = "searched"
	Exhausted  Checked = "exhausted"
)

// Degrees lists them, the weakest first.
var Degrees = []Checked{"", OnlyPlain, Unsearched, OneOrder, Searched, Exhausted}

// Summary is summary.json.
type Summary struct {
	Version int     `json:"version"`
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason,omitempty"` // why it did not do all that was asked
	Seed    uint64  `json:"seed"`
	Race    bool    `json:"race"`
	Native  bool    `json:"native,omitempty"`
	// Plain says that the run began with the user's own go test -race. Of shards, the first does that.
	Plain bool `json:"plain,omitempty"`
	// Digest is the sum, in hexadecimal, of a hash of each schedule's choices.
	Digest     string `json:"digest"`
	Schedules  int    `json:"schedules"`
	Unraced    int    `json:"unraced,omitempty"` // those of the schedules that ran without the race detector
	Steps      int64  `json:"steps"`
	Iters      int64  `json:"iters"`
	Windows    int64  `json:"windows"`
	Transients int64  `json:"transients"`

	Tests    []Test    `json:"tests"`
	Findings []Finding `json:"findings"`
	// Open are the failures that were seen and are still to be judged. They are no findings.
	Open     []Finding `json:"open,omitempty"`
	Packages []Package `json:"packages,omitempty"`
	// Accepted and Stale are lines of the baseline: those that were met, and those that were looked for in vain.
	Accepted []string `json:"accepted,omitempty"`
	Stale    []string `json:"stale,omitempty"`
	Misses   *Misses  `json:"misses,omitempty"`

	Seconds float64 `json:"seconds"`
	Command string  `json:"command"` // that repeats the run

	Identity
	Shard Shard `json:"shard,omitzero"`
	// Unfinished is set while -resume would have more to do.
	Unfinished bool `json:"unfinished,omitempty"`
}

// Test is one top-level test, or one variant of a scenario.
type Test struct {
	Package   string  `json:"package"`
	Name      string  `json:"name"`
	Verdict   Verdict `json:"verdict"`
	Reason    string  `json:"reason"`
	Schedules int     `json:"schedules"`
	Exhausted bool    `json:"exhausted"`
	Checked   Checked `json:"checked,omitempty"`

	Expect    Verdict   `json:"expect,omitempty"` // in a run of all scenarios
	Iters     int64     `json:"iters,omitempty"`
	Orders    int       `json:"orders"`    // distinct cross-goroutine orders seen
	Saturated bool      `json:"saturated"` // the latter half of the schedules added none
	Notes     []string  `json:"notes,omitempty"`
	Seconds   float64   `json:"seconds"`
	Subtests  []Subtest `json:"subtests,omitempty"`
}

// A Subtest is one at any depth, under its full name.
type Subtest struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
	Checked Checked `json:"checked,omitempty"`
}

// A Package says how one was run as a whole, as go test runs it.
type Package struct {
	Name      string   `json:"name"`
	Schedules int      `json:"schedules"`
	Native    bool     `json:"native,omitempty"` // it also ran on Go's own scheduler, in the plain run
	Notes     []string `json:"notes,omitempty"`
	// Earlier counts the schedules that earlier runs gave the same code. Cached says that those were enough.
	Earlier int  `json:"earlier,omitempty"`
	Cached  bool `json:"cached,omitempty"`
	// Unaffected says that it was not hunted in, since the change that -since names cannot bear on it.
	Unaffected bool `json:"unaffected,omitempty"`
	// Shared is the seconds that went on runs of several tests together.
	Shared float64 `json:"-"`
}

// Finding is one fault. Its paths are relative to the run's folder.
type Finding struct {
	Test        string `json:"test"`
	Package     string `json:"package"`
	Kind        string `json:"kind"`
	Rule        string `json:"rule,omitempty"`
	Message     string `json:"message"`
	Schedule    int    `json:"schedule"`
	Repeats     int    `json:"repeats"`
	Preemptions int    `json:"preemptions"`
	Steps       int64  `json:"steps"`
	Replay      string `json:"replay"`
	Trace       string `json:"trace,omitempty"`

	Subtest string   `json:"subtest,omitempty"`  // in full, if the fault is in one
	Spec    string   `json:"spec,omitempty"`     // if the test is a suite of Ginkgo's
	StallNS int64    `json:"stall_ns,omitempty"` // the least stall that was found to make it fail
	With    []string `json:"with,omitempty"`     // the other tests that it needs

	// Signature is equal for repeats of one fault in one build.
	Signature string `json:"signature"`
	// Replayable is false if it ran natively or did not fail again; Caveat says which.
	Replayable bool   `json:"replayable"`
	Caveat     string `json:"caveat,omitempty"`
	// Cause is the sentence that opens the explanation.
	Cause string `json:"cause,omitempty"`
	// File and Line are where the decisive switch is, or else the failure.
	// File is relative to the module's root.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// RepoFile is File relative to the root of its Git checkout, if it is in one.
	RepoFile string `json:"repo_file,omitempty"`
	// Files are those that the test attached.
	Files []string `json:"files,omitempty"`
	// ReplayWith are the words that follow the file in the command that replays it.
	ReplayWith []string `json:"replay_with,omitempty"`
	// Needs are its conditions beyond an order of goroutines, such as "stall".
	Needs []string `json:"needs,omitempty"`

	// Proof says what came of trying it under plain go test, and Confirmed whether that failed in this way.
	Proof     string `json:"proof,omitempty"`
	Confirmed bool   `json:"confirmed,omitempty"`
	Patch     string `json:"patch,omitempty"` // under which it did, if it needed one
	// CauseID is equal for failures of one package that have one cause. Also holds the others.
	CauseID string    `json:"cause_id,omitempty"`
	Also    []Finding `json:"also,omitempty"`
	// Plain is set if the plain run had it.
	Plain bool `json:"plain,omitempty"`
	// Advice is set if it does not fail the run, by -warn or because it needs its test to run alone.
	Advice bool `json:"advice,omitempty"`
	// Old is set if the merge base of -since has it too. It then does not fail the run.
	Old bool `json:"old,omitempty"`
	// Matches is set by repro alone, and says whether this is a failure that the log reports.
	Matches *bool `json:"matches,omitempty"`
	// Promise is set by methods alone: "made", "unknown" or "disclaimed". Only the first fails the run.
	Promise string `json:"promise,omitempty"`
}

// Fails reports whether f fails its test, and so the run.
func (f Finding) Fails() bool { return !f.Advice && !f.Old && (f.Promise == "" || f.Promise == "made") }

// Misses breaks the transient log down. Each map counts lookups.
type Misses struct {
	ByTool    map[string]int64 `json:"by_tool"`
	ByRemover map[string]int64 `json:"by_remover"`
	ByPlace   map[string]int64 `json:"by_place"`
	ByLength  map[int]int64    `json:"by_length"` // the window's, in registry operations
}

// Surprise reports whether t went otherwise than expected. A variant that
// should fail must do so by breaking an invariant, though not in every shard.
func (s *Summary) Surprise(t Test) bool {
	if t.Expect == Fail && t.Verdict == Pass && s.Shard.Of > 1 {
		return false
	}
	if t.Expect != Fail || t.Verdict == Pass {
		return t.Verdict == Fail || t.Expect == Fail
	}
	return slices.ContainsFunc(s.Findings, func(f Finding) bool { return f.Test == t.Name && f.Kind != "invariant" })
}

// Conclude sets the verdict from the tests, the findings and any Reason.
func (s *Summary) Conclude() {
	for i, t := range s.Tests {
		if t.Verdict == Pass && s.Surprise(t) && !t.Saturated && !t.Exhausted && s.Settings["-time"] != "" {
			s.Tests[i].Verdict, s.Tests[i].Reason = Incomplete, "the time ran out before its fault showed"
		}
	}
	has := func(verdicts ...Verdict) bool {
		return slices.ContainsFunc(s.Tests, func(t Test) bool { return slices.Contains(verdicts, t.Verdict) })
	}
	switch {
	case s.Reason != "":
	case len(s.Open) > 0:
		s.Reason = "a failure was seen that is still to be judged"
	case len(s.Tests) == 0 && len(s.Findings) > 0:
	case has(Incomplete):
		s.Reason = "some tests were not explored"
	case s.Settings["-strategy"] == "exhaustive" && slices.ContainsFunc(s.Tests, Test.unproven):
		s.Reason = "the exhaustive search is incomplete"
	case len(s.Tests) == 0 && slices.ContainsFunc(s.Packages, func(p Package) bool { return p.Unaffected }):
	case !s.Plain && !has(Pass, Fail) && !slices.ContainsFunc(s.Tests, func(t Test) bool { return t.Reason == Elsewhere }):
		s.Reason = "no test could be explored"
	}
	switch {
	case slices.ContainsFunc(s.Cases(), s.Surprise):
		s.Verdict = Fail
	case s.Reason != "":
		s.Verdict = Incomplete
	default:
		s.Verdict = Pass
	}
}

// unproven reports whether t has neither failed nor been shown to pass in every schedule.
func (t Test) unproven() bool { return t.Verdict == Uncontrolled || t.Verdict == Pass && !t.Exhausted }

// ExitStatus returns racehunt's exit status for the run.
func (s *Summary) ExitStatus() int {
	switch s.Verdict {
	case Pass:
		return 0
	case Fail:
		return 1
	}
	return 2
}

// Expectation returns the verdict that a scenario's variant should get.
func Expectation(fails bool) Verdict {
	if fails {
		return Fail
	}
	return Pass
}

// Cases returns the tests, and after those of its package a failed one for each
// finding that belongs to none, such as TestMain's verdict.
func (s *Summary) Cases() []Test {
	cases := slices.Clone(s.Tests)
	for _, f := range s.Failures() {
		if slices.ContainsFunc(cases, func(t Test) bool { return t.Package == f.Package && t.Name == f.Test }) {
			continue
		}
		at := len(cases)
		for i, t := range cases {
			if t.Package == f.Package {
				at = i + 1
			}
		}
		cases = slices.Insert(cases, at, Test{Package: f.Package, Name: f.Test, Verdict: Fail, Schedules: f.Schedule})
	}
	return cases
}
