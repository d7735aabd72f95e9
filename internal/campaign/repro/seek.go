package repro

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/methods"
	"github.com/racehunt/racehunt/internal/methods/calls"
	"github.com/racehunt/racehunt/internal/runfolder/report"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/testlog"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A seeker tries one test after another, until one has the failure. Builds do not count towards its time.
type seeker struct {
	*run
	located
	left  time.Duration
	plain *plainBinary // as in hunt
	tried []trial
	notes []string // on what could not be tried
}

// A trial is a hunt that has ended.
type trial struct {
	*hunt
	took time.Duration
}

func (s *seeker) found() bool { return len(s.tried) > 0 && s.tried[len(s.tried)-1].match != nil }

func (s *seeker) over(ctx context.Context) bool { return s.found() || ctx.Err() != nil }

// inPackage seeks a test's failure in one of the packages that it fits.
func (s *seeker) inPackage(ctx context.Context, f located, allowed time.Duration) {
	suite, err := s.suite(ctx, f)
	if err != nil {
		if ctx.Err() == nil {
			s.unchecked(ctx, f, err.Error())
		}
		return
	}
	if test := wire.TopLevel(f.Test); test != "" && !suite.Broken && !slices.Contains(suite.Tests, test) {
		s.plain = s.withoutRace(ctx, suite, test)
		if s.plain == nil {
			s.unchecked(ctx, f, test+" is left out of this build: it needs -tags or another system, or -run or -skip excludes it")
			return
		}
		defer func() { s.plain.Close(); s.plain = nil }()
	}
	tests := []string{f.Test}
	if f.Test == "" { // a helper's line leads to several
		if callers := f.Tests(f.pkg); len(callers) > 0 {
			tests = callers
		}
	}
	s.inTests(ctx, suite, tests, allowed)
}

// inTests shares some time among tests.
func (s *seeker) inTests(ctx context.Context, suite *runner.Suite, tests []string, allowed time.Duration) {
	end := s.left - allowed
	for i, test := range tests {
		if !s.over(ctx) {
			s.hunts = append(s.hunts, s.try(ctx, suite, test, s.Search, (s.left-end)/time.Duration(len(tests)-i)))
		}
	}
}

func (s *seeker) try(ctx context.Context, suite *runner.Suite, test string, o search.Options, allowed time.Duration) *hunt {
	f := *s.Failure
	f.Test = test
	h, start := newHunt(&f, suite, o, s.Workers), time.Now()
	h.plain = s.plain
	h.run(ctx, max(allowed, turnTime), report.NewProgress(s.Stderr))
	took := time.Since(start)
	s.left, s.tried = s.left-took, append(s.tried, trial{h, took})
	return h
}

// An aim is a type of one of the packages.
type aim struct {
	methods.Aim
	pkg build.Package
}

// maxAims is how many types are tried.
const maxAims = 3

// inProgram seeks a failure that no test had: in the tests that reach its lines, and then in invented calls.
func (s *seeker) inProgram(ctx context.Context) error {
	scenes := scenesOf(s.Failure, s.on)
	if len(scenes) == 0 {
		s.unchecked(ctx, s.located, "none of its stacks has a line of this code")
		return nil
	}
	var aims []aim
	for _, pkg := range s.on {
		found, err := methods.Toward(ctx, s.builder, pkg, s.Scenes())
		s.note(err)
		for _, a := range found {
			aims = append(aims, aim{a, pkg})
		}
	}
	aims = aims[:min(len(aims), maxAims)]
	// A test that has the failure at all tends to show it at once, and so do invented calls.
	var reaching []reach
	for _, pkg := range s.on {
		if pkg.HasTests() && !s.over(ctx) {
			found, err := s.reaching(ctx, pkg, scenes, s.left/time.Duration(4*len(s.on)))
			s.note(err)
			reaching = append(reaching, found)
			s.inTests(ctx, found.suite, found.tests, min(s.left/4, turnTime*time.Duration(len(found.tests))))
		}
	}
	brief := len(s.tried)
	for i, a := range aims {
		if !s.over(ctx) {
			s.note(s.inCalls(ctx, a, scenes, s.left/time.Duration(min(len(aims)-i, 2)+min(brief, 1))))
		}
	}
	if !s.over(ctx) {
		s.tried = s.tried[brief:] // they are tried again
	}
	for i, found := range reaching {
		s.inTests(ctx, found.suite, found.tests, s.left/time.Duration(len(reaching)-i))
	}
	_, elsewhere := s.Outsider()
	if !s.found() && (elsewhere || slices.ContainsFunc(scenes, func(at *scene) bool { return !at.reached })) {
		s.tried = nil // that they passed means nothing
	}
	if err := s.tell(ctx); err != nil || s.over(ctx) {
		return err
	}
	s.tellUnreached(ctx, scenes, aims)
	return nil
}

func (s *seeker) note(err error) {
	if err != nil {
		s.notes = append(s.notes, err.Error())
	}
}

// A reach is those tests of a package that run a failure's lines.
type reach struct {
	suite *runner.Suite
	tests []string
}

func (s *seeker) reaching(ctx context.Context, pkg build.Package, scenes []*scene, allowed time.Duration) (reach, error) {
	suite, err := s.suite(ctx, located{Failure: s.Failure, pkg: pkg})
	if err != nil {
		return reach{}, err
	}
	coverage, err := s.newCoverage(ctx, suite, scenes)
	if err != nil {
		return reach{}, err
	}
	defer coverage.Close()
	start := time.Now()
	tests, untried := coverage.reaching(ctx, allowed)
	s.left -= time.Since(start)
	if untried > 0 && len(tests) < maxReaching {
		err = fmt.Errorf("there was no time to see whether %s of %s reach the lines", text.Counted(untried, "more test"), pkg.ImportPath)
	}
	return reach{suite, tests}, err
}

func (s *seeker) inCalls(ctx context.Context, a aim, scenes []*scene, allowed time.Duration) error {
	if runtime.GOOS != "linux" || s.Flags.Native {
		return errors.New("no calls were invented: that takes Linux, and racehunt's own scheduler")
	}
	aimed := a.Options()
	aimed.Budget = &methods.Budget{Total: allowed / 2}
	suite, err := methods.Build(ctx, s.builder, s.toolchain, a.pkg, aimed)
	s.left, allowed = s.left-aimed.Budget.Spent(), allowed-aimed.Budget.Spent()
	if err != nil {
		return err
	}
	if suite.Suite == nil {
		return errors.New(strings.Join(suite.Notes, "; "))
	}
	for _, scene := range scenes {
		entered := scene.branch == stretch{} && slices.Contains(suite.Reached, testlog.Function(scene.stack[0]))
		scene.reached = scene.reached || entered || slices.ContainsFunc(suite.Seen, scene.branch.has)
	}
	// The search folds races that share a line, so the others are ranked below the one that is sought.
	matcher, completes := testlog.NewMatcher(s.Failure, a.pkg), suite.Test.Completes
	suite.Test.Completes = func(r *runner.Result) {
		if completes(r); r.Fault != nil && r.Fault.Kind == sched.Race && !matcher.Matches(r) {
			r.Fault.Rule = string(calls.Unknown)
		}
	}
	options := s.Search
	options.Slack = 0
	s.try(ctx, suite.Suite, suite.Tests[0], options, allowed)
	return nil
}

// tell prints the hunt that has found the failure, or else all of them.
func (s *seeker) tell(ctx context.Context) error {
	tried := s.tried
	if s.found() {
		tried = tried[len(tried)-1:]
	}
	for _, t := range tried {
		if err := s.run.tell(ctx, located{Failure: t.Failure, pkg: t.suite.Package}, t.hunt, t.took); err != nil {
			return err
		}
	}
	if len(tried) == 0 && ctx.Err() != nil {
		s.unchecked(ctx, s.located, "")
	}
	return nil
}

// tellUnreached says which lines no run has reached, and how the user can go on.
func (s *seeker) tellUnreached(ctx context.Context, scenes []*scene, aims []aim) {
	var unreached []string
	for _, scene := range scenes {
		if !scene.reached {
			unreached = append(unreached, runner.Place(scene.stack))
		}
	}
	if len(s.tried) == 0 {
		why := "not reproduced: nothing that reaches its lines could be searched"
		if len(unreached) > 0 {
			why = "not reproduced: no run reached " + text.List(unreached, len(unreached))
		} else if at, ok := s.Outsider(); ok {
			why = text.Line(fmt.Sprintf("not reproduced: the panic is in other code, %s, which %s only calls", at.Func, runner.Place(scenes[0].stack)))
		}
		name := testlog.Function(scenes[0].stack[0])
		s.unchecked(ctx, located{Failure: &testlog.Failure{Test: name}, pkg: s.pkg}, why)
	}
	for _, note := range s.notes {
		fmt.Fprint(s.Stdout, text.Indent(text.Text("note: "+note), "    "))
	}
	subject := ""
	for _, frame := range slices.Backward(s.Frames()) {
		if testlog.In(frame, s.pkg) {
			subject = cmp.Or(subject, testlog.Receiver(frame))
		}
	}
	if len(aims) > 0 {
		subject = aims[0].First
	}
	if subject != "" {
		fmt.Fprintf(s.Stdout, starter, strings.ToUpper(subject[:1])+subject[1:], s.withTypeArguments(subject))
	}
}

// withTypeArguments leaves a gap for those of a generic type, since a stack does not have them.
func (s *seeker) withTypeArguments(name string) string {
	if slices.ContainsFunc(s.Frames(), func(f wire.Frame) bool { return testlog.Receiver(f) == name && strings.Contains(f.Func, name+"[") }) {
		return name + "[ /* your type arguments */ ]"
	}
	return name
}

const starter = `racehunt: to go on, make the value as your program does, and give this test to racehunt test:

    func Test%[1]sMethods(t *testing.T) {
    	harness.Methods(t, func() *%[2]s {
    		return new(%[2]s) // as your program has it
    	}, harness.Args( /* values for the parameters that are no numbers or strings */ ))
    }

`
