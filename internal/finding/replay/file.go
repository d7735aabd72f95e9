// Package replay reads, writes and follows replay files.
//
// A file may come from a stranger. It selects a test and the choices of one
// schedule; nothing in it becomes a flag, a variable, a command or a path.
//
// It is JSON of at most 64 MB, in UTF-8, or UTF-16 with a byte order mark. [File] has its
// keys, and any other is refused. Files of older versions still replay.
package replay

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/racehunt/racehunt/internal/finding/identity"
	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// What a replay file says it is.
const (
	Format  = "racehunt replay"
	Version = 3
)

// firstDate is the clock's in every file of version 1: noon on 2026-06-01.
const firstDate = 1780315200

// A File is a replay file. The steps and random numbers of version 1 were another engine's,
// so such a file is followed like one whose code has been edited.
type File struct {
	very *wire.Fault // set by Strict

	Format  string `json:"format"`
	Version int    `json:"version"`

	Versions Versions `json:"recorded_with,omitzero"` // a note names them if the steps no longer fit

	Package string `json:"package,omitempty"` // an import path
	Test    string `json:"test,omitempty"`    // a top-level one
	Methods bool   `json:"methods,omitempty"` // the test is one that racehunt methods makes up
	Run     string `json:"run,omitempty"`     // kept only if it selects subtests, like Skip
	Skip    string `json:"skip,omitempty"`

	// Whole says that the package runs as under go test, less Without, or else just Only does.
	Whole          bool     `json:"whole,omitempty"`
	Only           []string `json:"only,omitempty"`
	Without        []string `json:"without,omitempty"`
	After          []string `json:"after,omitempty"`    // the tests that run first
	Specs          string   `json:"specs,omitempty"`    // a pattern for those of a Ginkgo suite
	Followed       bool     `json:"followed,omitempty"` // go test would run more tests afterwards
	DropsLeftovers bool     `json:"litters,omitempty"`  // what the warm-up leaves running is dropped, since each run leaves its own
	Count          int      `json:"count,omitempty"`    // as in go test, like the next three
	CPU            string   `json:"cpu,omitempty"`
	Parallel       int      `json:"parallel,omitempty"`
	Shuffle        string   `json:"shuffle,omitempty"`

	// A scenario has these in place of all those.
	Scenario string         `json:"scenario,omitempty"`
	Variant  string         `json:"variant,omitempty"`
	Workload map[string]int `json:"workload,omitempty"`

	Failure Failure      `json:"failure"`
	Leaks   []string     `json:"leaks,omitempty"`  // the functions whose leaked goroutines count as the failure
	Leaked  int          `json:"leaked,omitempty"` // how many of their goroutines make the failure, if more than one
	Data    uint64       `json:"data,string"`      // seeds math/rand, map order and ties between timers
	Cold    bool         `json:"cold,omitempty"`   // the schedule is its process's first, with no warm-up
	Limits  storedLimits `json:"limits"`

	// Older files say which other failures come first. Those are now told from the recorded one by Compare.
	Blame       string `json:"blame,omitempty"`
	IgnoreRaces bool   `json:"ignore_races,omitempty"`

	Goroutines map[string]string `json:"goroutines"` // by name, the hexadecimal key of its place in the tree of go statements
	Choices    []Choice          `json:"choices"`    // the departures from the usual order
	Steps      []Step            `json:"steps"`      // up to 300
}

// Failure is what the schedule led to. It is known again by its Lines, or else by the functions in its Identity.
type Failure struct {
	Kind     sched.Kind `json:"kind"`
	Rule     string     `json:"rule,omitempty"`
	Identity string     `json:"identity"`
	Message  string     `json:"message"`
	Lines    []string   `json:"lines,omitempty"` // of code, in which it showed
}

// Limits are [sched.Limits].
type Limits struct {
	Slack    int64 `json:"slack_ns"`
	FairFrom int64 `json:"fair_from"`
	MaxSteps int64 `json:"max_steps"`
	Drain    int   `json:"drain"`
	Hurry    int64 `json:"hurry_ns,omitempty"`
	Spin     int64 `json:"spin_ns,omitempty"`
	Jitter   int   `json:"jitter,omitempty"` // varies what the race detector remembers

	Subprocesses bool `json:"subprocesses,omitempty"` // lets a subprocess through
	ShortReads   bool `json:"short_reads,omitempty"`

	Boot       uint64 `json:"boot,omitempty,string"` // seeds init and TestMain
	Date       int64  `json:"date_unix,omitempty"`
	FixedPhase bool   `json:"fixed_phase,omitempty"`

	Timeout int64 `json:"timeout_ns,omitempty"` // -timeout
	Procs   int   `json:"procs,omitempty"`      // GOMAXPROCS
	// A file before version 3 gets FirstModel: steps take no time, there is no -timeout, and waits outside Go are real.
	FirstModel bool `json:"first_model,omitempty"`
}

type storedLimits struct {
	Limits
	PassOver int `json:"pass_over,omitempty"` // like File.Blame
}

// A Choice is a [sched.Choice] with names for keys:
//
//	{"after":"subagent 1","step":3,"run":"parent","op":"unlock","in":"Shared.clear","nth":1}
//
// After its own third step, which was its first unlock in Shared.clear, subagent 1 gives way to
// parent. To run "clock" is to fire the next timer. A choice with no Run has a Value: the case of
// a select, or the result of harness.Choose.
type Choice struct {
	After string `json:"after"`
	Step  uint32 `json:"step"`
	Run   string `json:"run,omitempty"`
	Value int32  `json:"value,omitempty"`

	// That step was the goroutine's Nth operation Op in the function In. This
	// places the choice again once steps have come or gone.
	Op  string `json:"op,omitempty"`
	In  string `json:"in,omitempty"`
	Nth int    `json:"nth,omitempty"`
}

// A Step is one that the schedule took. It shows whether the code still behaves the same.
type Step struct {
	N  int    `json:"n"`
	By string `json:"by"`
	Op string `json:"op"`
	In string `json:"in,omitempty"`
	At string `json:"at,omitempty"` // for the reader; lines may move
}

// A file keeps the steps at each end of a run, and evenly spaced ones between.
const (
	stepsAtEnds  = 100
	stepsBetween = 100
)

// New returns the file for a failed run of t. Its trace, if there is one, supplies names and steps.
func New(t *runner.Target, failed *runner.Result, message string, run *trace.Trace) *File {
	s, fault := failed.Schedule, failed.Fault
	f := &File{Format: Format, Version: Version, Scenario: t.Scenario, Variant: t.Variant,
		Versions: versionsOf(t),
		Failure:  Failure{fault.Kind, fault.Rule, fault.Identity(), withoutPaths(message), identity.Lines(t.Package, fault)},
		Data:     s.Plan.Data, Cold: s.Plan.Cold, Limits: storedLimits{Limits: Limits(t.Test.Pin(s.Plan.Limits))},
		Goroutines: map[string]string{}, Choices: []Choice{}, Steps: []Step{}}
	if t.Scenario == "" {
		f.Package, f.Test, f.Run, f.Skip = t.Package.ImportPath, t.Name(), subtests(t.Flags.Run), subtests(t.Flags.Skip)
		f.Methods = t.Test.Invented
		scope := s.Scope
		f.Whole, f.Without, f.After, f.Followed = scope.Whole, scope.Without, scope.After, scope.Followed
		f.DropsLeftovers, f.Specs = scope.DropsLeftovers, scope.Specs
		f.Count, f.CPU, f.Parallel, f.Shuffle = scope.Count, scope.CPU, scope.Parallel, scope.Shuffle
		if scope.Whole || !slices.Equal(scope.Only, []string{f.Test}) {
			f.Only = scope.Only
		}
	} else {
		f.Workload = map[string]int{}
		for _, p := range s.Params {
			f.Workload[p.Name] = p.Value
		}
	}
	for _, leak := range s.Leaks {
		f.Leaks = append(f.Leaks, leak.Func)
		if n := len(failed.Leaked(wire.Leak{Func: leak.Func})) - len(failed.Leaked(leak)) + leak.N; n > 1 {
			f.Leaked = n
		}
	}
	names := map[uint64]string{}
	for _, g := range run.Goroutines {
		names[g.Key] = g.Name
	}
	name := func(key uint64) string {
		hex := strconv.FormatUint(key, 16)
		name := cmp.Or(names[key], "goroutine "+hex)
		f.Goroutines[name] = hex
		return name
	}
	landmarks := landmarksOf(run)
	for _, c := range s.Plan.Choices {
		at, nth := landmarks.Step(c.After, c.Step)
		choice := Choice{After: name(c.After), Step: c.Step, Value: c.Value, Op: at.op, In: at.in, Nth: nth}
		if c.Run != 0 {
			choice.Run = name(c.Run)
		}
		f.Choices = append(f.Choices, choice)
	}
	for i, total := 0, len(run.Steps); i < total; i++ {
		if s := &run.Steps[i]; i < stepsAtEnds || i >= total-stepsAtEnds || i%(total/stepsBetween+1) == 0 {
			name(run.Goroutines[s.Goroutine].Key)
			f.Steps = append(f.Steps, stepOf(run, s))
		}
	}
	return f
}

func stepOf(run *trace.Trace, s *trace.Step) Step {
	top := run.Top(s)
	return Step{N: s.N, By: run.Who(s), Op: s.OpName, In: trace.ShortFunc(top.Func), At: top.Place()}
}

func subtests(pattern string) string {
	if strings.Contains(pattern, "/") {
		return pattern
	}
	return ""
}

var absolutePath = regexp.MustCompile(`(^|[\s"'(=\[])(?:[A-Za-z]:)?(?:[/\\][^\s/\\"':]+)+[/\\]`)

func withoutPaths(message string) string { return absolutePath.ReplaceAllString(message, "$1…/") }

// Name returns the test's name, or "scenario/variant".
func (f *File) Name() string {
	if f.Scenario != "" {
		return f.Scenario + "/" + f.Variant
	}
	return f.Test
}

// Schedule returns the schedule that f records.
func (f *File) Schedule() runner.Schedule {
	s := runner.Schedule{Plan: sched.Plan{Limits: sched.Limits(f.Limits.Limits), Data: f.Data, Cold: f.Cold || f.Whole},
		Scope: sched.Scope{Whole: f.Whole, Only: f.Only, Without: f.Without, After: f.After, Followed: f.Followed, DropsLeftovers: f.DropsLeftovers,
			Specs: f.Specs, Count: f.Count, CPU: f.CPU, Parallel: f.Parallel, Shuffle: f.Shuffle}}
	if f.Version < 3 {
		s.Plan.FirstModel = true
	}
	if f.Version == 1 {
		s.Plan.Date, s.Plan.FixedPhase = firstDate, true
	}
	for _, function := range f.Leaks {
		s.Leaks = append(s.Leaks, wire.Leak{Func: function, N: f.Leaked})
	}
	for _, name := range slices.Sorted(maps.Keys(f.Workload)) {
		s.Params = append(s.Params, sched.Number{Name: name, Value: f.Workload[name]})
	}
	for _, c := range f.Choices {
		s.Plan.Choices = append(s.Plan.Choices, sched.Choice{After: f.key(c.After), Step: c.Step, Run: f.key(c.Run), Value: c.Value})
	}
	return s
}

// key returns 0 for a name that is not listed properly.
func (f *File) key(name string) uint64 {
	key, err := strconv.ParseUint(f.Goroutines[name], 16, 64)
	if err != nil || name == "" {
		return 0
	}
	return key
}

// Bytes returns f as JSON, with a line for each choice and step.
func (f *File) Bytes() []byte {
	head := *f
	head.Choices, head.Steps = nil, nil
	data, _ := json.MarshalIndent(head, "", "  ") // it holds nothing that JSON cannot
	data = data[:bytes.LastIndex(data, []byte(`  "choices": null`))]
	return fmt.Appendf(data, "  \"choices\": %s,\n  \"steps\": %s\n}\n", lineEach(f.Choices), lineEach(f.Steps))
}

func lineEach[T any](items []T) string {
	if len(items) == 0 {
		return "[]"
	}
	var lines []string
	for _, item := range items {
		line, _ := json.Marshal(item) // plain structs
		lines = append(lines, string(line))
	}
	return "[\n    " + strings.Join(lines, ",\n    ") + "\n  ]"
}
