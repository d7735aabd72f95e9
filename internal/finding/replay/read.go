package replay

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"go/token"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
)

// Limits on a file. They are far above what racehunt writes after shrinking.
const (
	maxBytes   = 64 << 20
	maxChoices = 200_000
	maxPattern = 64 << 10
	maxRuns    = 10_000 // of a test in one replay, each of which takes memory until the end
	maxTests   = 20_000 // in one list
	maxDepth   = 1000   // of a subtest
	maxCount   = 1_000_000
	maxDrain   = 1_000_000
	maxSpan    = 1 << 60 // nanoseconds that can be added to the clock safely
)

// workloadLimits holds the least and the most of each size of a scenario.
var workloadLimits = map[string][2]int{
	probe.Calls: {1, 100_000}, probe.Subagents: {1, 1000}, probe.Batch: {1, 1000},
	probe.Minimal: {0, 1}, probe.Schedule: {0, 1 << 60}, probe.FirstIter: {0, 1 << 60},
}

// Load reads the replay file at path. Its errors name the file.
func Load(path string) (*File, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	if info, err := in.Stat(); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder; name a replay file, such as findings/*/replay.json in a run's folder", path)
	}
	f, err := Read(in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// Read reads and checks a replay file.
func Read(in io.Reader) (*File, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxBytes:
		return nil, fmt.Errorf("not a replay file: it is larger than %d MB", maxBytes>>20)
	case len(bytes.TrimSpace(data)) == 0:
		return nil, errors.New("the file is empty")
	}
	// The version comes first, since a newer file may differ in every other way.
	var head struct {
		Format  json.RawMessage
		Version json.Number
	}
	switch err := json.NewDecoder(bytes.NewReader(data)).Decode(&head); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("the file is truncated: its JSON stops in the middle")
	case err != nil && bytes.Contains(data, []byte(Format)):
		return nil, fmt.Errorf("the replay file is damaged: %w", err)
	case err != nil || string(head.Format) != strconv.Quote(Format):
		return nil, errors.New("not a racehunt replay file; a run writes those as findings/*/replay.json")
	}
	if version, _ := head.Version.Int64(); version > Version {
		return nil, fmt.Errorf("the file has version %d, and this racehunt reads version %d: install a newer racehunt", version, Version)
	}
	if err := checkLengths(data); err != nil {
		return nil, fmt.Errorf("the replay file is not valid: %w", err)
	}
	f, decoder := &File{}, json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(f); err == nil && len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
		err = errors.New("there is more after its JSON")
	}
	if err == nil {
		err = cmp.Or(f.checkSelection(), f.checkSchedule())
	}
	if err != nil {
		return nil, fmt.Errorf("the replay file is not valid: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	f.Count = min(f.Count, maxRuns/(1+strings.Count(f.CPU, ","))) // the earlier runs go as they did
	return f, nil
}

// checkLengths refuses a list that is too long before it is decoded: two bytes of JSON can become a hundred.
func checkLengths(data []byte) error {
	tokens := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		if _, err := tokens.ReadToken(); err != nil || tokens.StackDepth() == 0 {
			return nil //nolint:nilerr // decoding says what is wrong with the syntax
		}
		kind, length := tokens.StackIndex(tokens.StackDepth())
		if kind == '{' { // its names count too
			length /= 2
		}
		if length > maxChoices {
			return fmt.Errorf("it has more than %d %.40s", maxChoices, tokens.StackPointer().Parent().LastToken())
		}
	}
}

var (
	cpuList = regexp.MustCompile(`^( *[1-9]\d{0,3} *,?){0,64}$`)
	shuffle = regexp.MustCompile(`^(|on|-?\d{1,19})$`)
)

// importPath matches no flag, pattern, version query, or path of a folder.
var importPath = regexp.MustCompile(`^[\w~][\w~+-]*(\.[\w~+-]+)*(/\.?[\w~+-]+(\.[\w~+-]+)*)*$`)

func (f *File) checkSelection() error {
	if f.Version < 1 {
		return fmt.Errorf("there is no version %d", f.Version)
	}
	if f.Scenario != "" {
		if f.Package+f.Test+f.Run+f.Skip != "" || f.Variant == "" {
			return errors.New("it must name a scenario and a variant, or a package and a test")
		}
		for name := range f.Workload {
			if _, known := workloadLimits[name]; !known {
				return fmt.Errorf("a workload has no %.40q", name)
			}
		}
		for name, limits := range workloadLimits {
			if n := f.Workload[name]; n < limits[0] || n > limits[1] {
				return fmt.Errorf("the workload's %s must be from %d to %d", name, limits[0], limits[1])
			}
		}
		return nil
	}
	switch {
	case !importPath.MatchString(f.Package) || len(f.Package) > 1000:
		return fmt.Errorf("the package %.80q is no import path", f.Package)
	case !token.IsIdentifier(f.Test) || len(f.Test) > 1000:
		return fmt.Errorf("%.80q is no test's name", f.Test)
	case f.Variant != "" || len(f.Workload) > 0:
		return errors.New("only a scenario has a variant and a workload")
	}
	if f.Count < 0 || f.Count > maxCount || f.Parallel < 0 || !cpuList.MatchString(f.CPU) || !shuffle.MatchString(f.Shuffle) {
		return errors.New("count, cpu, parallel and shuffle must be values that go test takes")
	}
	for _, tests := range [][]string{f.Only, f.Without, f.After} {
		tooDeep := func(name string) bool { return len(name) > maxPattern || strings.Count(name, "/") > maxDepth }
		if len(tests) > maxTests || slices.ContainsFunc(tests, tooDeep) {
			return fmt.Errorf("only, without and after must each name at most %d tests, with names of a usual length", maxTests)
		}
	}
	if _, err := regexp.Compile(f.Specs); err != nil || len(f.Specs) > maxPattern || strings.ContainsRune(f.Specs, 0) {
		return fmt.Errorf("%.80q is no pattern of specs", f.Specs)
	}
	for _, pattern := range []string{f.Run, f.Skip} {
		if len(pattern) > maxPattern || strings.ContainsRune(pattern, 0) {
			return errors.New("run and skip must be short patterns")
		}
		if _, err := regexp.Compile(strings.ReplaceAll(pattern, "/", "|")); err != nil {
			return fmt.Errorf("%.80q is no pattern of subtests", pattern)
		}
	}
	return nil
}

func (f *File) checkSchedule() error {
	within := func(name string, n, least, most int64) error {
		if n < least || n > most {
			return fmt.Errorf("%s must be from %d to %d", name, least, most)
		}
		return nil
	}
	l := f.Limits
	if err := cmp.Or(within("slack_ns", l.Slack, 0, maxSpan), within("hurry_ns", l.Hurry, 0, maxSpan), within("spin_ns", l.Spin, 0, maxSpan),
		within("max_steps", l.MaxSteps, 1, runner.MaxSteps), within("fair_from", l.FairFrom, 1, 100*runner.MaxSteps),
		within("drain", int64(l.Drain), 0, maxDrain), within("the number of choices", int64(len(f.Choices)), 0, maxChoices),
		within("procs", int64(l.Procs), 0, runner.MaxProcs), within("the number of leaks", int64(len(f.Leaks)), 0, 100)); err != nil {
		return err
	}
	if l.Date != 0 && !runner.Date(l.Date).Valid() {
		return fmt.Errorf("date_unix %d is no date that the clock can have", l.Date)
	}
	if !slices.Contains(sched.Kinds[:], f.Failure.Kind) {
		return fmt.Errorf("%.40q is no kind of failure", f.Failure.Kind)
	}
	for i, c := range f.Choices {
		if f.key(c.After) == 0 || c.Run != "" && f.key(c.Run) == 0 || c.Value < 0 {
			return fmt.Errorf("choice %d names a goroutine that is not listed, or a value below 0", i+1)
		}
	}
	for i, s := range f.Steps {
		if s.N < 1 || i > 0 && s.N <= f.Steps[i-1].N {
			return errors.New("its steps are out of order")
		}
	}
	return nil
}
