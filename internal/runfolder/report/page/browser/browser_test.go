// Package browser tests report.html in headless Chromium. It is a module of its
// own, so that racehunt does not depend on a browser driver.
package browser

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var shots = flag.String("shots", "", "a folder to keep screenshots in")

// bin is the folder of the racehunt that is tested.
var bin string

func TestMain(m *testing.M) {
	var err error
	if bin, err = os.MkdirTemp("", "racehunt-page"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(bin)
	if output, err := exec.Command("go", "-C", "../../../../..", "build", "-o", bin, "./cmd/racehunt").CombinedOutput(); err != nil {
		panic(string(output))
	}
	m.Run()
}

// A result is what a run printed, and its folder.
type result struct{ terminal, out string }

func (r result) page() string { return filepath.Join(r.out, "report.html") }

// alone returns the run's page, moved away from its other files.
func (r result) alone(t *testing.T) string {
	page := filepath.Join(t.TempDir(), "report.html")
	require.NoError(t, os.Rename(r.page(), page))
	return page
}

// hunt runs racehunt in dir.
func hunt(t *testing.T, dir string, status int, args ...string) result {
	out := filepath.Join(t.TempDir(), "it's a run")
	cmd := exec.Command(filepath.Join(bin, "racehunt"), append(args, "-seed", "1", "-out", out)...)
	cmd.Dir = dir
	output, _ := cmd.Output() // the status says how it went
	require.Equal(t, status, cmd.ProcessState.ExitCode(), "%s", output)
	return result{string(output), out}
}

// addressOf returns the URL of a page, which may be one already.
func addressOf(page string) string {
	if strings.HasPrefix(page, "http:") {
		return page
	}
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(page)}).String()
}

type tab struct {
	*testing.T
	ctx context.Context
}

// open shows a page. The test fails if that throws, logs an error or asks for anything else.
func open(t *testing.T, page string) tab {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.WSURLReadTimeout(2*time.Minute))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)

	address := addressOf(page)
	var mu sync.Mutex
	var troubles []string
	require.NoError(t, chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			troubles = append(troubles, e.ExceptionDetails.Text+" "+e.ExceptionDetails.Exception.Description)
		case *log.EventEntryAdded:
			troubles = append(troubles, e.Entry.Text)
		case *network.EventRequestWillBeSent:
			if e.Request.URL != address {
				troubles = append(troubles, "it asked for "+e.Request.URL)
			}
		}
	}))
	t.Cleanup(func() {
		mu.Lock()
		defer mu.Unlock()
		assert.Empty(t, troubles)
	})
	b := tab{t, ctx}
	b.do(chromedp.EmulateViewport(1280, 1150), chromedp.Navigate(address), chromedp.WaitVisible(chromedp.CSS("header")))
	return b
}

func (b tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	require.NoError(b, chromedp.Do(b.ctx, actions...))
}

func get[T any](b tab, action chromedp.Action[T]) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, action)
	require.NoError(b, err)
	return value
}

func (b tab) click(selector chromedp.CSS) { b.do(chromedp.Click(selector)) }

func (b tab) text(selector chromedp.CSS) string { return get(b, chromedp.TextContent(selector)) }

func (b tab) number(expression string) float64 { return get(b, chromedp.Evaluate[float64](expression)) }

func (b tab) count(selector string) int {
	return int(b.number(`document.querySelectorAll("` + selector + `").length`))
}

// finding follows the overview's link to the finding of a test.
func (b tab) finding(test string) {
	b.number(`location.hash = "", 0`)
	b.do(chromedp.WaitVisible(chromedp.CSS(".findings")))
	b.number(`[...document.querySelectorAll(".entry a")].find((a) => a.textContent === "` + test + `").click(), 0`)
	b.do(chromedp.WaitVisible(chromedp.CSS(".finding .detail strong")))
}

func (b tab) shoot(name string) {
	if *shots == "" {
		return
	}
	image := get(b, chromedp.CaptureScreenshot())
	require.NoError(b, os.MkdirAll(*shots, 0o777))
	require.NoError(b, os.WriteFile(filepath.Join(*shots, name+".png"), image, 0o666))
}

func TestScenario(t *testing.T) {
	b := open(t, hunt(t, ".", 1, "-scenario", "subagent", "-variant", "faulty", "-iters", "20000", "-keep-going").alone(t))
	assert.Equal(t, 4, b.count(".plot"))
	assert.Contains(t, b.text(".plot"), "read")
	assert.Regexp(t, `Over [\d,]+ conversations at full size, before any finding was shrunk`, b.text(".transients"))

	b.finding("subagent/faulty")
	assert.Zero(t, b.count(".transients"), "they are not of the shrunk run")
	assert.Contains(t, b.text(".cause"), "after subagent 1 cleared the registry")
	assert.Equal(t, "parentsubagent 1", b.text(".failing .lane-names"))
	assert.Contains(t, b.text(".failing .step.window"), "cleared the registry")
	assert.Less(t, b.count(".failing .step.window"), b.count(".failing .step"))
	assert.Regexp(t, "call read toolu_1.*missing-result", b.text(".unpaired"))

	b.click(".failing .step.window")
	assert.Contains(t, b.text(".detail .frames"), "(*Shared).Reinit")
	assert.Contains(t, b.text(".detail .here"), "r.mu.Lock()")

	assert.Zero(t, b.number(`document.querySelector(".passing").offsetWidth`))
	b.click(".compare")
	assert.Contains(t, b.text(".passing .step.switch"), "switch undone")
	assert.Zero(t, b.count(".passing .step.fails"))
	assert.Equal(t, 1, b.count(".failing .step.fails"))
	b.do(chromedp.EmulateViewport(1440, 818))
	b.shoot("scenario")

	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia,
		emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}})
	require.NoError(t, err)
	b.shoot("dark")
	b.do(chromedp.EmulateViewport(400, 900))
	assert.LessOrEqual(t, b.number("document.documentElement.scrollWidth"), 400.0)
	b.shoot("narrow")
}

func TestCleanRun(t *testing.T) {
	b := open(t, hunt(t, ".", 0, "-scenario", "subagent", "-iters", "20000").alone(t))
	assert.Contains(t, b.text("header .badge.pass"), "pass, 0 findings")
	assert.Zero(t, b.count(".finding"))
	assert.Equal(t, 4, b.count(".plot"))
	b.shoot("clean")
}

func TestLongRunAndHostileText(t *testing.T) {
	page := hunt(t, "testdata/long", 1, "test", "-plain=false", "-runs", "300", "-prove", "0").alone(t)
	info, err := os.Stat(page)
	require.NoError(t, err)
	assert.Less(t, info.Size(), int64(200_000), "two runs of 100,000 steps")
	b := open(t, page)
	b.finding("TestLong")
	assert.Regexp(t, `of 100,0\d\d`, b.text(".tools"))
	assert.Contains(t, b.text(".failing .step.switch"), "decisive switch")
	// It stays quick because the document holds only the rows in sight.
	assert.Less(t, b.count("*"), 1000)
	t.Logf("loaded in %.0f ms", b.number(`performance.getEntriesByType("navigation")[0].domContentLoadedEventEnd`))

	assert.Contains(t, b.text(".failure"), `<!--</script><img src=x onerror="document.title='taken'"> \u202eevil`)
	b.click(".to-switch")
	assert.Contains(t, b.text(".detail .here"), "</script><img")
	assert.Zero(t, b.count("img"))
	assert.Equal(t, "racehunt: fail", b.text("title"))
	b.shoot("long")

	b.do(chromedp.SendKeys(chromedp.CSS(".tools input"), "50000\r"))
	assert.Contains(t, b.text(`.failing .step[data-step="50000"]`), "warm.Add(1)")
	assert.Contains(t, b.text(".detail"), "Step 50,000")
	assert.Less(t, b.count("*"), 1000)

	b.finding("TestRace")
	assert.Equal(t, 2, b.count(".failing .step.fails"), "both accesses")
	assert.Regexp(t, `earlier write\w+_test.go:\d+`, b.text(".failing .step.fails"))
	b.shoot("race")
}

// hiddenNames counts the names of lanes that are cut off, or that another overlaps.
const hiddenNames = `[...document.querySelectorAll(".lane-names span")].filter((name) => {
	const [a, pane] = [name.getBoundingClientRect(), name.parentNode.getBoundingClientRect()];
	const overlaps = (b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
	return a.right > pane.right || a.bottom > pane.bottom || name.scrollWidth > name.clientWidth ||
		[...name.parentNode.children].some((other) => other !== name && overlaps(other.getBoundingClientRect()));
}).length`

func TestFindingsOfAPackage(t *testing.T) {
	const module = "testdata/mends"
	run := hunt(t, module, 1, "test", "-plain=false", "-runs", "100", "-tags", "wanted")
	b := open(t, run.page())

	assert.Zero(t, b.count(".finding"), "it opens on the overview")
	assert.Equal(t, 2, b.count(".entry"))
	assert.Contains(t, b.text(".findings"), "the seat is taken twice")
	assert.Contains(t, b.text(".findings"), "both loaded s.taken in Seat.Take")
	assert.Contains(t, b.text(".findings"), "confirmed under go test")
	assert.Contains(t, b.text(".closing"), "of 5 tests, 3 failed")
	assert.Contains(t, b.text("table"), "skip: TestRanOnce/elsewhere")
	b.shoot("overview")

	b.finding("TestDeadlock")
	b.click(".to-failure")
	assert.Contains(t, b.text(".step.selected"), "waits for ever")
	assert.Contains(t, b.text(".detail .here"), "<-make(chan bool)")

	// Next stays where it is, and keeps the focus.
	const nextLeft = `document.querySelector(".next").offsetLeft`
	left := b.number(nextLeft)
	b.click(".next")
	b.do(chromedp.WaitVisible(chromedp.CSS(`.finding[data-id="2"]`)), chromedp.KeyEvent(kb.Enter), chromedp.WaitVisible(chromedp.CSS(`.finding[data-id="2.2"]`)))
	assert.Equal(t, left, b.number(nextLeft))
	assert.Contains(t, b.text(".replay"), "TestSixLanesAgain", "a failure with another's cause has its own replay")

	b.do(chromedp.EmulateViewport(700, 500))
	b.click(".to-failure")
	assert.LessOrEqual(t, b.number(`document.querySelector(".step.selected").getBoundingClientRect().bottom`), 500.0)

	b.do(chromedp.EmulateViewport(1366, 650))
	b.finding("TestSixLanes")
	assert.Contains(t, b.text(".step.selected"), "seat.go:11", "the library's line")
	assert.Less(t, b.number(`document.querySelector(".detail .here").getBoundingClientRect().bottom + scrollY`), 650.0)
	const selected = `Number(document.querySelector(".step.selected").dataset.step)`
	before := b.number(selected)
	b.do(chromedp.KeyEvent(kb.ArrowDown))
	assert.Greater(t, b.number(selected), before)

	b.click(".compare")
	for _, width := range []int64{1366, 700} {
		b.do(chromedp.EmulateViewport(width, 650))
		assert.Eventually(t, func() bool { return b.count(".lane-names span") == 12 && b.number(hiddenNames) == 0 }, time.Minute, 100*time.Millisecond, "at %d px", width)
		b.shoot(fmt.Sprint("lanes", width))
	}

	b.replays(module)

	server := httptest.NewServer(http.FileServer(http.Dir(filepath.Dir(run.alone(t)))))
	defer server.Close()
	b = open(t, server.URL+"/report.html")
	b.finding("TestSixLanes")
	b.replays(module)
}

// replays runs the first command that can be copied from the page.
func (b tab) replays(module string) {
	b.click(".copy")
	assert.Eventually(b, func() bool { return b.text(".copy") == "Copied" }, time.Minute, 100*time.Millisecond)
	replay := exec.Command("sh", "-c", get(b, chromedp.Evaluate[string](`getSelection().toString()`)))
	replay.Dir, replay.Env = module, append(os.Environ(), "TMPDIR="+b.TempDir(), "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	output, _ := replay.CombinedOutput() // the output says how it went
	assert.Contains(b, string(output), "the failure came back")
}

func TestMethodsOnAPageThatIsSentAlone(t *testing.T) {
	b := open(t, hunt(t, "testdata/library", 1, "methods", "-runs", "100").alone(t))
	b.finding("TestMethods_Seat")
	assert.Contains(t, b.text(".calls"), "Take() = true")
	assert.Contains(t, b.text(".finding"), "func Test")
	b.shoot("methods")
}

// Advice comes first here, so that the findings after it must still get their own traces.
func TestAgreesOnAdvice(t *testing.T) {
	run := hunt(t, "testdata/mends", 1, "test", "-runs", "100", "-tags", "wanted,hasty", "-run", "Hasty|SixLanes$", "-warn", "stall", "-prove", "0")
	require.Contains(t, run.terminal, "1 as advice")
	lines, _ := agrees(t, run)
	assert.Equal(t, 2, lines)
}

func TestAcceptedFindingsAreNoPlainPass(t *testing.T) {
	args := []string{"test", "-runs", "100", "-tags", "wanted", "-run", "TestSixLanes$", "-baseline", filepath.Join(t.TempDir(), "baseline")}
	hunt(t, "testdata/mends", 0, append(args, "-update-baseline")...)
	b := open(t, hunt(t, "testdata/mends", 0, args...).alone(t))
	assert.Contains(t, b.text(".accepted"), "TestSixLanes")
}
