package proof

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/runner"
)

// patchOf returns a patch of a module with one file, and the line of that file with a ← on it.
func patchOf(t *testing.T, code string) (*patch, Line) {
	dir := t.TempDir()
	at := Line{Path: filepath.ToSlash(filepath.Join(dir, "p.go")), N: 1 + strings.Count(code[:strings.Index(code, "←")], "\n")}
	require.NoError(t, os.WriteFile(at.Path, []byte(strings.ReplaceAll(code, "←", "")), 0o666))
	return &patch{root: dir}, at
}

var (
	files = token.NewFileSet()
	std   = importer.ForCompiler(files, "source", nil)
)

// compiled returns the patched file in one line, once that has passed the type checker.
func compiled(t *testing.T, p *patch) string {
	require.NoError(t, p.finish())
	file, err := parser.ParseFile(files, "", p.files["p.go"], 0)
	require.NoError(t, err, "%s", p.files["p.go"])
	_, err = (&types.Config{Importer: std}).Check("p", files, []*ast.File{file}, nil)
	require.NoError(t, err, "%s", p.files["p.go"])
	return strings.NewReplacer(mark, "", "stdtime.Sleep(1 * stdtime.Millisecond)", "SLEEP").Replace(strings.Join(strings.Fields(string(p.files["p.go"])), " "))
}

func TestSleeps(t *testing.T) {
	for name, c := range map[string]struct {
		spot       Spot
		body, want string
	}{
		"before":                    {Spot{Side: Before}, "g(1)\ng(2)←", "g(1) SLEEP g(2)"},
		"a later line":              {Spot{Side: Before}, "g(1 +\n2)←", "{ SLEEP g(1 +"},
		"else if":                   {Spot{Side: Before}, "if g(1) > 0 {\n} else if g(2) > 0 {←\n}", "SLEEP if g(1)"},
		"loop come round":           {Spot{Side: Before, Since: 6}, "for g(1) > 0 {←\ng(2)\n}", "g(2) SLEEP }"},
		"deferred call":             {Spot{Side: Before, Literal: true}, "func() {\ndefer g(1)\n}()←", "defer g(1) SLEEP }()"},
		"deferred behind a return":  {Spot{Side: Before, Literal: true}, "func() {\ndefer g(1)\nfor {\nreturn\n}\n}()←", "defer g(1) defer func() { SLEEP }() for"},
		"beside the closing brace":  {Spot{Side: Before, Literal: true}, "func() {\ng(1)\ng(2) }()←", "g(1) SLEEP g(2)"},
		"one-line literal":          {Spot{Side: Within, Literal: true}, "go func() { g(1); close(c) }()←", "g(1); SLEEP; close(c)"},
		"the first of two literals": {Spot{Side: Entry, Literal: true, Nesting: []int{1}}, "_, _ = func() { g(1) }, func() { g(2) }←", "SLEEP; g(1)"},
		"a literal in a literal":    {Spot{Side: Entry, Literal: true, Nesting: []int{1, 2}}, "func() { _, _ = func() { g(1) }, func() { g(2) }; _ = func() {} }()←", "SLEEP; g(2)"},
		"the second of two calls":   {Spot{Side: Within, Call: "g", Earlier: 1}, "g(1); close(c); g(2); <-c←", "close(c); SLEEP; g(2)"},
		"a receive in an if":        {Spot{Side: Before, Call: "<-"}, "g(1); if g(2) > 0 { <-c }; g(3)←", "{ SLEEP; <-c }"},
		"after one of a line":       {Spot{Side: After, Call: "close"}, "g(1); close(c); g(2)←", "close(c); SLEEP; g(2)"},
		"an operand's own call":     {Spot{Side: Within, Call: "g"}, "close(c); g(g(1))←", "close(c); SLEEP; g(g(1))"},
		"deferred on one line":      {Spot{Side: Within, Call: "close", Literal: true}, "func() { defer close(c); g(1) }()←", "defer close(c); defer func() { SLEEP }(); g(1)"},
		"the second go":             {Spot{Side: Launch, Call: "go", Earlier: 1}, "go func() { g(1) }(); go func() { g(2) }()←", "SLEEP; g(2)"},
		"operand":                   {Spot{Side: Within}, "g(g(1) + 1)←", "operand5 := g(1) + 1; SLEEP g(operand5)"},
		"operand in a sum":          {Spot{Side: Within}, "_ = g(g(1)) + 1←", "operand5 := g(1); SLEEP _ = g(operand5) + 1"},
		"and":                       {Spot{Side: Within}, "if g(1) > 0 && g(2) > 0 {←\n}", "g(1) > 0 && func() bool { SLEEP; return true }() && g(2) > 0"},
		"or":                        {Spot{Side: Within}, "if g(1) > 0 || g(2) > 0 {←\n}", "g(1) > 0 || func() bool { SLEEP; return false }() || g(2) > 0"},
		"after":                     {Spot{Side: After}, "<-c← // wait\ng(1)", "// wait SLEEP g(1)"},
		"after an if":               {Spot{Side: After}, "if <-c > 0 {←\ng(1)\n}", "{ SLEEP g(1) } else { SLEEP }"},
		"after a select":            {Spot{Side: After}, "select {←\ncase <-c:\ng(1)\ndefault:\n}", "case <-c: SLEEP g(1) default: SLEEP"},
		"go literal":                {Spot{Side: Launch}, "go func() { g(1) }()←", "go func() { SLEEP; g(1) }()"},
		"go call":                   {Spot{Side: Launch}, "go f(nil)←", ""},
		"entry":                     {Spot{Side: Entry}, "g(1)\ng(2)←", "{ SLEEP g(1)"},
		"time is taken":             {Spot{Side: Before}, "time := 1\ng(time)←", "SLEEP g(time)"},
		"one visit of two":          {Spot{Side: Before, Visits: 2, Nth: 2}, "g(1)←", "if stdatomic.AddInt32(&racehuntVisits0, 1) == 2 { SLEEP } g(1)"},
	} {
		t.Run(name, func(t *testing.T) {
			p, at := patchOf(t, "package p\n\nfunc g(int) int { return 0 }\nfunc f(c chan int) {\n"+c.body+"\n}\n")
			c.spot.Line = at
			require.Equal(t, c.want != "", p.pause(Pause{Spots: []Spot{c.spot}}, time.Millisecond, time.Second, true))
			if c.want != "" {
				assert.Contains(t, compiled(t, p), c.want)
			}
		})
	}
}

func TestSleepsOfAllVisitsStayWithinTheAllowance(t *testing.T) {
	p, at := patchOf(t, "package p\nfunc f() {\nf()←\n}\n")
	pause := Pause{Spots: []Spot{{Line: at, Side: Before, Visits: 10}}}
	assert.False(t, p.pause(pause, usualSleep, 0, false))
	assert.True(t, p.pause(pause, usualSleep, 10*time.Millisecond, false))
	assert.Equal(t, []string{"a 1 ms sleep before p.go:3"}, p.deeds)
}

func TestAFailureInAPreferredCaseKeepsItsLine(t *testing.T) {
	p, at := patchOf(t, "package p\r\nfunc f(a, b chan int) {\r\n\tselect {←\r\n\tcase <-a:\r\n\tcase <-b:\r\n\t\tpanic(1)\r\n\t}\r\n\tpanic(2)\r\n}\r\n")
	p.prefer(Choice{Select: at, Case: 5})
	assert.Contains(t, compiled(t, p), "select { case <-b: panic(1) default: select { case <-a:")
	lines := strings.Split(string(p.files["p.go"]), "\r\n")
	assert.Equal(t, 6, p.originalLine("p.go", 1+slices.Index(lines, "\t\tpanic(1)")))
	assert.Equal(t, 8, p.originalLine("p.go", 1+slices.Index(lines, "\tpanic(2)")))
	assert.NotContains(t, string(p.diff()), "\n-\t", "it only adds")
}

func TestADueTimerGetsAMomentToFire(t *testing.T) {
	p, at := patchOf(t, "package p\nfunc f(a, timer chan int) {\n\tselect {←\n\tcase <-a:\n\tcase <-timer:\n\t}\n}\n")
	p.prefer(Choice{Select: at, Case: 5, Timer: true})
	assert.Contains(t, compiled(t, p), "SLEEP select { case <-timer: default: select {")
}

func TestLikePausesShareOneSleep(t *testing.T) {
	p, at := patchOf(t, "package p\nfunc f() {\nf()←\n}\n")
	b := &bench{target: &runner.Target{}, Case: &Case{Stall: time.Millisecond}}
	b.blank.root = p.root
	b.Pauses = slices.Repeat([]Pause{{Spots: []Spot{{Line: at, Side: Before}}}}, 2*maxPauses)
	patches, err := b.patches(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{"a 6 ms sleep before p.go:3"}, patches[0].deeds)
}

func TestOnlyTheSameFailureCounts(t *testing.T) {
	p := &patch{origins: map[string][]int{"a_test.go": {1, 2, 2, 3}}}
	symptom := Symptom{Texts: []string{"lost an update"}, Places: []string{"a_test.go:3"}}
	assert.True(t, symptom.in("    a_test.go:4: lost an\n\tupdate", p))
	assert.False(t, symptom.in("    a_test.go:3: lost an update", p), "that line was 2")
	assert.False(t, symptom.in("    data_test.go:3: lost an update", p), "that is another file")
	assert.True(t, Symptom{Places: []string{"último item_test.go:3"}}.in("    último item_test.go:3: lost", p))
	assert.False(t, symptom.in("    a_test.go:4: timed out", p))
	assert.False(t, symptom.in("    a_test.go:4: lost an update\n"+timedOut, p))
}

func TestABubbleSleepsInRealTime(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it has no such system call")
	}
	p, at := patchOf(t, "package p\nfunc f() {\nf()←\n}\n")
	p.bubble = true
	require.True(t, p.pause(Pause{Spots: []Spot{{Line: at, Side: Before}}}, 1500*time.Millisecond, time.Minute, false))
	assert.Contains(t, compiled(t, p), "stdsyscall.Timeval{Sec: 1, Usec: 500000}) f()")
}

func TestACachedModuleIsPatchedInACopy(t *testing.T) {
	cached := filepath.Join(t.TempDir(), "m@v1.0.0")
	require.NoError(t, os.CopyFS(cached, fstest.MapFS{"go.mod": {Data: []byte("module m\n")}, "p.go": {Data: []byte("package p\nfunc f() {\nf()\n}\n")}}))
	b := &bench{target: &runner.Target{}, Case: &Case{}, dir: t.TempDir()}
	b.target.Package.Dir, b.target.Package.Module.Dir = cached, cached
	require.NoError(t, b.locate(t.Context()))
	at := Line{Path: filepath.ToSlash(cached) + "/p.go", N: 3}
	p := b.patch([]Pause{{Spots: []Spot{{Line: at, Side: Before}}}}, 0, time.Millisecond, true)
	assert.Contains(t, compiled(t, p), "SLEEP f()")
	assert.NotContains(t, p.root, "@v")
	assert.Contains(t, string(p.diff()), "--- a/p.go\n")
}
