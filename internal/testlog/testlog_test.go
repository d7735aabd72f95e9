package testlog

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/racehunt/racehunt/internal/worker/wire"
)

func sample(t testing.TB, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", name+".log"))
	require.NoError(t, err)
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// failures returns a line for each, with the test files' frames of each sign.
func failures(t require.TestingT, text string) (lines []string) {
	log, err := Read(strings.NewReader(text))
	require.NoError(t, err)
	for _, f := range log.Failures {
		line := f.Test
		if pkg := strings.TrimPrefix(f.Package, "example.com/shop"); pkg != "" && pkg != "." {
			line = path.Base(pkg) + "." + line
		}
		if f.Shuffle != "" {
			line += " shuffle " + f.Shuffle
		}
		for _, sign := range f.Signs {
			line += strings.TrimSpace(fmt.Sprintf("; %s %s", sign.Kind, sign.Message))
			stack := sign.Stack
			for _, access := range sign.Race {
				stack = append(stack, access.Stack...)
			}
			for _, at := range slices.DeleteFunc(stack, func(at wire.Frame) bool { return !strings.HasSuffix(at.File, "_test.go") }) {
				line += fmt.Sprint(" @", at.Line)
			}
		}
		lines = append(lines, line)
	}
	return lines
}

var reported = []string{
	"TestRaces shuffle 2; race @97 @97; race @98 @98",
	"TestTwoChecks shuffle 2; assert both have bought @31; assert paid 1 items @36",
	"TestPrices shuffle 2; assert prices are in USD @57",
	"TestCarts/full_cart shuffle 2; assert not ready:\nthe cart is still loading @47",
	"ledger.TestTransfer shuffle 2; deadlock test timed out after 4s @22",
	"queue.TestClose shuffle 2; race @17 @22",
	"queue.TestClose shuffle 2; panic send on closed channel @17 @14",
}

var (
	formats = []string{"plain", "verbose", "json", "gotestsum-pkgname", "gotestsum-testname"}
	verdict = regexp.MustCompile(`(?m)(FAIL|PASS)`)
)

func before(prefix string) func(string) string {
	return func(text string) string { return prefix + strings.ReplaceAll(text, "\n", "\n"+prefix) }
}

func encoded(order unicode.Endianness) func(string) string {
	return func(text string) string {
		wide, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		return wide
	}
}

// wrappings are what happens to a log on its way to the user.
var wrappings = map[string]func(string) string{
	"as it is":  before(""),
	"CRLF":      func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
	"UTF-8 BOM": func(text string) string { return "\ufeff" + text },
	"UTF-16LE":  encoded(unicode.LittleEndian),
	"UTF-16BE":  encoded(unicode.BigEndian),
	"GitHub Actions": func(text string) string {
		text = "##[group]Run go test ./...\n\x1b[36;1mgo test ./...\x1b[0m\n##[endgroup]\n" + text + "##[error]Process completed with exit code 1.\n"
		if !strings.Contains(text, `{"`) {
			text = verdict.ReplaceAllString(text, "\x1b[31m$1\x1b[0m")
		}
		return "\ufeff" + before("2026-03-04T05:06:07.1234567Z ")(text)
	},
	"gh run view": before("test (ubuntu-latest, 1.26)\tRun the tests\t2026-03-04T05:06:07.1234567Z "),
	"Jenkins":     before("[2026-03-04T05:06:07.123Z] "),
	"Docker":      before("#14 12.34 "),
	"autopkgtest": before("591s "),
	"quoted":      before("> "),
	"indented":    before("    "),
	"a web page":  func(text string) string { return strings.ReplaceAll(text, " ", "\u00a0") },
	"no tabs":     func(text string) string { return strings.ReplaceAll(text, "\t", "    ") },
	"an issue": func(text string) string {
		return "### What happened?\n\nok so this fails at times, see shop_test.go:3:\n\n```console\n$ go test ./...\n" + text + "```\n\n---\nThanks!"
	},
}

func TestEveryFormGivesTheSameFailures(t *testing.T) {
	for _, format := range formats {
		for name, wrap := range wrappings {
			require.ElementsMatch(t, reported, failures(t, wrap(sample(t, format))), "%s, %s", format, name)
		}
	}
}

func TestExcerpts(t *testing.T) {
	for text, want := range map[string][]string{
		"It says `--- FAIL: TestGet (0.00s)` at times.":                                                                                                                               {"TestGet"},
		"no newline--- FAIL: TestGet (0.00s)\nget_test.go:7: lost\nok\tm/b\t0.1s":                                                                                                     {"TestGet; assert lost @7"},
		"--- FAIL: TestA (0s)\n a_test.go:1: x 1\n--- FAIL: TestA (0s)\n a_test.go:1: x 2\n--- FAIL: TestA (0s)\n a_test.go:2: y":                                                     {"TestA; assert x 1 @1", "TestA; assert y @2"},
		"=== RUN   TestA\n=== PAUSE TestA\n=== RUN   TestB\n=== CONT  TestA\n    a_test.go:1: x\n=== NAME  TestB\n    a_test.go:2: y\n--- PASS: TestB (0s)\n--- FAIL: TestA (0s)":     {"TestA; assert x @1"},
		"--- FAIL: TestA (0s)\n    a_test.go:5: \n        \tError Trace:\tC:/src/a_test.go:5\n        \t            \t\tC:/src/a_test.go:9\n        \tError:      \tShould be true\n": {"TestA; assert Error:      \tShould be true @5 @9"},
		"--- FAIL: TestA (0s)\n\tError Trace:\ta_test.go:5\n\tError:\tone\n\tError Trace:\ta_test.go:6\n\tError:\ttwo":                                                                {"TestA; assert Error:\tone @5; assert Error:\ttwo @6"},
		"--- FAIL: TestA (0s)\npanic: boom [recovered]\n\tpanic: boom\n\ngoroutine 6 [running]:\nm.TestA(0x1)\n\t/m/a_test.go:4 +0x1\ntesting.tRunner(0x1)\n\t/go/testing.go:1 +0x1":  {"TestA; panic boom @4"},
		"panic: Log in goroutine after TestA has completed: hi\n\ngoroutine 6 [running]:\nm.serve()\n\t/m/a_test.go:4 +0x1":                                                           {"TestA; panic Log in goroutine after TestA has completed: hi @4"},
		"fatal error: concurrent map writes\n\ngoroutine 6 [running]:\nm.put()\n\t/m/a_test.go:4\n\ngoroutine 7 [select]:\nm.get()\n\t/m/a_test.go:9":                                 {"; panic fatal error: concurrent map writes @4 @4"},
		"panic: test timed out after 1s\n\trunning tests:\n\t\tTestA (1s)\n\t\tTestA/b (1s)":                                                                                          {"TestA/b; deadlock test timed out after 1s"},
		"--- FAIL: TestA (0s)\n    testing.go:1712: race detected during execution of test":                                                                                           {"TestA; race"},
		"PASS\ngoleak: Errors on successful test run\nFAIL\tm/cache\t0.4s":                                                                                                            {"cache."},

		"Seen twice: `a_test.go:28: sold 2 tickets`, never here.":                              {"; assert sold 2 tickets @28"},
		"Error Trace:\t/m/a_test.go:5\nError:\tone\nTest:\tTestA/b":                            {"TestA/b; assert Error:\tone\nTest:\tTestA/b @5"},
		"    a_test.go:3: lost\n--- FAIL: TestA (0s)":                                          {"TestA; assert lost @3"},
		"=== RUN   TestA\n    a_test.go:3: lost":                                               {"TestA; assert lost @3"},
		"=== RUN   TestA/b\n    a_test.go:3: lost\n--- FAIL: TestA (0s)":                       {"TestA; assert lost @3"},
		"--- FAIL: TestA (0s)\n a_test.go:1: gone\n a_test.go:1: open 1\n a_test.go:1: open 2": {"TestA; assert gone @1; assert open 2 @1"},
		"goroutine 6 [select]:\nm.f()\n\t/m/a.go:4\n--- FAIL: TestA (0s)\n a_test.go:1: x":     {"TestA; assert x @1"},

		"=== RUN   TestA\n    a_test.go:3: fine\n--- PASS: TestA (0s)": nil,
		"":                            nil,
		"panic: only words\nPASS\nok": nil,
		"panic: caught\n\ngoroutine 6 [running]:\nm.f()\n\t/m/a_test.go:4\nPASS\nok  \tm\t0.1s": nil,
		"FAIL\tm/a [build failed]\nFAIL": nil,
	} {
		assert.Equal(t, want, failures(t, text), text)
	}
}

func TestOtherOutputChangesNothing(t *testing.T) {
	lines := slices.Collect(strings.Lines(sample(t, "json")))
	noise := rapid.SampledFrom([]string{"\n", "go: downloading x v1\n", `{"level":"info"}` + "\n", `{"Action":` + "\n", "\x00\xff\n", strings.Repeat("x", 2*maxLine) + "\n"})
	rapid.Check(t, func(t *rapid.T) {
		noisy := slices.Insert(slices.Clone(lines), rapid.IntRange(0, len(lines)).Draw(t, "at"), noise.Draw(t, "line"))
		assert.ElementsMatch(t, reported, failures(t, strings.Join(noisy, "")))
	})
}

// A generator makes a log of some size without holding it, and watches the heap meanwhile.
type generator struct {
	line     func(n int) string
	n, left  int
	pending  bytes.Buffer
	mostHeap uint64
}

func (g *generator) Read(p []byte) (int, error) {
	for ; g.pending.Len() < len(p) && g.left > 0; g.n++ {
		line := g.line(g.n)
		g.pending.WriteString(line)
		if g.left -= len(line); g.n%10_000 == 0 {
			var stats runtime.MemStats
			runtime.GC() // on a busy machine garbage piles up
			runtime.ReadMemStats(&stats)
			g.mostHeap = max(g.mostHeap, stats.HeapAlloc)
		}
	}
	return g.pending.Read(p)
}

// floods are the ways in which a log gets large.
var floods = map[string]func(n int) string{
	"passes": func(n int) string {
		return before("2026-03-04T05:06:07.1234567Z ")(fmt.Sprintf("=== RUN   TestA/%d\n    a_test.go:%d: all is well so far\n--- PASS: TestA/%[1]d (0.00s)", n, n%500)) + "\n"
	},
	"tests that never end": func(n int) string { return fmt.Sprintf("=== RUN   TestA/%d\n    a_test.go:%[1]d: %0200d\n", n, n) },
	"events": func(n int) string {
		return fmt.Sprintf(`{"Time":"2026-03-04T05:06:07Z","Action":"output","Package":"m/p%d","Test":"TestA","Output":"a line of chatter, number %d\n"}`+"\n", n%7, n)
	},
	"goroutines": func(n int) string {
		if n == 0 {
			return "panic: test timed out after 1s\n\n"
		}
		return fmt.Sprintf("goroutine %d [select]:\nm.worker(0xc000123456, 0xc000123456)\n\t/home/runner/work/m/worker.go:12 +0x1\n\n", n)
	},
	"failures": func(n int) string {
		return fmt.Sprintf("--- FAIL: TestA (0.00s)\n    a_test.go:7: got %d, and wanted something else\n", n)
	},
	"one line": func(int) string { return strings.Repeat("x", 100) },
}

func readFlood(t testing.TB, name string, size int) {
	g := &generator{line: floods[name], left: size}
	log, err := Read(io.MultiReader(g, strings.NewReader("\nFAIL\tm\t1s\n--- FAIL: TestLast (0.00s)\n")))
	require.NoError(t, err)
	assert.Equal(t, "TestLast", log.Failures[len(log.Failures)-1].Test)
	assert.Less(t, g.mostHeap, uint64(12<<20), name)
}

func TestMemoryStaysFlat(t *testing.T) {
	for name := range floods {
		readFlood(t, name, 16<<20)
	}
}

func BenchmarkLargeLog(b *testing.B) {
	const size = 200 << 20
	for name := range floods {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(size)
			for b.Loop() {
				readFlood(b, name, size)
			}
		})
	}
}

func FuzzRead(f *testing.F) {
	for _, format := range formats {
		f.Add(sample(f, format))
	}
	f.Fuzz(func(t *testing.T, text string) {
		log, err := Read(strings.NewReader(text))
		require.NoError(t, err)
		require.LessOrEqual(t, len(log.Failures), MaxFailures)
		for _, failure := range log.Failures {
			require.Regexp(t, `^(-?\d+)?$`, failure.Shuffle)
			require.LessOrEqual(t, len(failure.Signs), maxSigns)
		}
	})
}
