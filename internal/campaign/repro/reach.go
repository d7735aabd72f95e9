package repro

import (
	"cmp"
	"context"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/tools/cover"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/testlog"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// This file finds the tests that reach a failure's lines. A trace has only the lines
// that synchronise, so it asks go test -cover, which runs each test at most once.

// maxReaching is how many such tests are searched.
const maxReaching = 6

// A scene is a line at which the log has something go wrong.
type scene struct {
	stack       []wire.Frame // as the log has it
	file        string       // here, as a coverage profile names it
	first, last int          // the lines that count as it
	branch      stretch      // the body of the if or case that it is in, which not every call of its function reaches
	reached     bool
}

// scenesOf finds a failure's lines in the packages. Where one has moved out of its function, any of that counts.
func scenesOf(f *testlog.Failure, packages []build.Package) (scenes []*scene) {
	for _, stack := range f.Scenes() {
		at := stack[0]
		s := &scene{stack: stack, first: at.Line, last: at.Line}
		if i := slices.IndexFunc(packages, func(pkg build.Package) bool { return testlog.In(at, pkg) }); i >= 0 {
			s.findIn(packages[i])
		}
		scenes = append(scenes, s)
	}
	return scenes
}

func (s *scene) findIn(pkg build.Package) {
	base, function, _ := strings.Cut(testlog.Function(s.stack[0]), ":")
	if !slices.Contains(pkg.GoFiles, base) {
		return
	}
	s.file = pkg.ImportPath + "/" + base
	lines := token.NewFileSet()
	code, _ := pkg.ReadFile(filepath.Join(pkg.Dir, base)) // the build will say what is wrong with it
	file, _ := parser.ParseFile(lines, base, code, parser.SkipObjectResolution)
	logged := s.first
	for _, declaration := range file.Decls {
		if fn, ok := declaration.(*ast.FuncDecl); ok && fn.Name.Name == function {
			s.first, s.last = lines.Position(fn.Pos()).Line, lines.Position(fn.End()).Line
			if s.first < logged && logged < s.last {
				s.first, s.last, s.branch = logged, logged, branchAround(lines, fn, logged)
				return
			}
		}
	}
}

// branchAround returns the innermost branch that has a line, if there is one.
func branchAround(lines *token.FileSet, fn *ast.FuncDecl, line int) (branch stretch) {
	for node := range ast.Preorder(fn) {
		var bodies []ast.Node
		switch n := node.(type) {
		case *ast.IfStmt:
			bodies = append(bodies, n.Body)
			if block, ok := n.Else.(*ast.BlockStmt); ok {
				bodies = append(bodies, block)
			}
		case *ast.CaseClause, *ast.CommClause:
			bodies = append(bodies, n)
		}
		for _, body := range bodies {
			if first, last := lines.Position(body.Pos()), lines.Position(body.End()); first.Line < line && line <= last.Line {
				branch = stretch{first.Filename, first.Line + 1, last.Line}
			}
		}
	}
	return branch
}

func (s *scene) isIn(profiles []*cover.Profile) bool {
	ran := func(b cover.ProfileBlock) bool { return b.Count > 0 && b.StartLine <= s.last && s.first <= b.EndLine }
	return slices.ContainsFunc(profiles, func(p *cover.Profile) bool { return p.FileName == s.file && slices.ContainsFunc(p.Blocks, ran) })
}

// A coverage is a package's tests, built to tell which lines they run.
type coverage struct {
	*plainBinary
	scenes []*scene
}

func (r *run) newCoverage(ctx context.Context, suite *runner.Suite, scenes []*scene) (*coverage, error) {
	covered := []string{suite.Package.ImportPath}
	for _, s := range scenes {
		if slash := strings.LastIndexByte(s.file, '/'); slash > 0 {
			covered = append(covered, s.file[:slash])
		}
	}
	binary, err := r.buildPlain(ctx, suite, build.Flag{Name: "coverpkg", Value: strings.Join(covered, ",")})
	return &coverage{binary, scenes}, err
}

// reaching returns the tests that reach most of the scenes, as far as it gets in the time.
func (c *coverage) reaching(ctx context.Context, allowed time.Duration) (tests []string, untried int) {
	ctx, cancel := context.WithTimeout(ctx, allowed)
	defer cancel()
	most, likeliest := 1, c.likeliest()
	for i, test := range likeliest {
		if ctx.Err() != nil || most == len(c.scenes) && len(tests) >= maxReaching {
			untried = len(likeliest) - i
			break
		}
		switch count := c.run(ctx, test, allowed/4); {
		case count > most:
			tests, most = []string{test}, count
		case count == most:
			tests = append(tests, test)
		}
	}
	return tests[:min(len(tests), maxReaching)], untried
}

// profileLine matches those of a coverage profile, among all that a test prints.
var profileLine = regexp.MustCompile(`(?m)^(mode: \w+|.+:\d+\.\d+,\d+\.\d+ \d+ \d+)\n`)

// run returns how many scenes a test reaches.
func (c *coverage) run(ctx context.Context, test string, limit time.Duration) (count int) {
	if !c.suite.Test.HasView() { // it could leave a trace, so the search must tell
		return 1
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	printed, stopped := c.output(ctx, "-test.run="+runner.Pattern(test), "-test.coverprofile=/dev/stdout")
	if stopped != "" || ctx.Err() != nil {
		return 0
	}
	profiles, err := cover.ParseProfilesFromReader(strings.NewReader(strings.Join(profileLine.FindAllString(printed, -1), "")))
	if err != nil || len(profiles) == 0 { // it has crashed, perhaps at that very line
		return 1
	}
	for _, s := range c.scenes {
		if s.isIn(profiles) {
			s.reached = true
			count++
		}
	}
	return count
}

// likeliest returns the tests, with those first whose names have most of those in the stacks.
func (c *coverage) likeliest() []string {
	score := map[string]int{}
	for _, s := range c.scenes {
		for _, frame := range s.stack {
			file, function, _ := strings.Cut(testlog.Function(frame), ":")
			stem := strings.ReplaceAll(strings.TrimSuffix(file, ".go"), "_", "")
			for _, name := range []string{stem, function, testlog.Receiver(frame)} {
				for _, test := range c.suite.Tests {
					if strings.Contains(strings.ToLower(test), strings.ToLower(name)) {
						score[test] += len(name)
					}
				}
			}
		}
	}
	return slices.SortedStableFunc(slices.Values(c.suite.Tests), func(a, b string) int { return cmp.Compare(score[b], score[a]) })
}
