// Package browser tests report.html in headless Chromium. It is a module of its
// own, so that racehunt does not depend on a browser driver.
package browser

import (
	"context"
	"flag"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var shots = flag.String("shots", "", "a folder to keep screenshots in")

// hunt runs racehunt in dir, and returns its page, moved away from the run's other files.
func hunt(t *testing.T, dir string, status int, args ...string) string {
	binary, out := filepath.Join(t.TempDir(), "racehunt.exe"), filepath.Join(t.TempDir(), "run")
	output, err := exec.Command("go", "-C", "../../../../..", "build", "-o", binary, "./cmd/racehunt").CombinedOutput()
	require.NoError(t, err, "%s", output)
	cmd := exec.Command(binary, append(args, "-seed", "1", "-out", out)...)
	cmd.Dir = dir
	output, _ = cmd.CombinedOutput()
	require.Equal(t, status, cmd.ProcessState.ExitCode(), "%s", output)
	page := filepath.Join(t.TempDir(), "report.html")
	require.NoError(t, os.Rename(filepath.Join(out, "report.html"), page))
	return page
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

	address := (&url.URL{Scheme: "file", Path: filepath.ToSlash(page)}).String()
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

func (b tab) shoot(name string) {
	if *shots == "" {
		return
	}
	image := get(b, chromedp.CaptureScreenshot())
	require.NoError(b, os.MkdirAll(*shots, 0o777))
	require.NoError(b, os.WriteFile(filepath.Join(*shots, name+".png"), image, 0o666))
}

func TestScenario(t *testing.T) {
	b := open(t, hunt(t, ".", 1, "-scenario", "subagent", "-variant", "faulty", "-iters", "20000", "-keep-going"))
	assert.Contains(t, b.text(".cause"), "after subagent 1 cleared the registry")
	assert.Equal(t, "parentsubagent 1", b.text(".failing .lane-names"))
	assert.Contains(t, b.text(".failing .step.window"), "cleared the registry")
	assert.Less(t, b.count(".failing .step.window"), b.count(".failing .step"))
	assert.Regexp(t, "call read toolu_1.*missing-result", b.text(".unpaired"))
	assert.Equal(t, 4, b.count(".plot"))
	assert.Contains(t, b.text(".plot"), "read")

	b.click(".failing .step.window")
	assert.Contains(t, b.text(".detail .frames"), "(*Shared).Reinit")
	assert.Contains(t, b.text(".detail .here"), "r.mu.Lock()")

	assert.Zero(t, b.number(`document.querySelector(".passing").offsetWidth`))
	b.click(".compare")
	assert.Contains(t, b.text(".passing .step.switch"), "switch undone")
	assert.Zero(t, b.count(".passing .step.fails"))
	assert.Equal(t, 1, b.count(".failing .step.fails"))
	b.shoot("scenario")

	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia,
		emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}})
	require.NoError(t, err)
	b.do(chromedp.ScrollIntoView(chromedp.CSS(".transients")))
	b.shoot("dark")
	b.do(chromedp.EmulateViewport(400, 900))
	assert.LessOrEqual(t, b.number("document.documentElement.scrollWidth"), 400.0)
	b.shoot("narrow")
}

func TestCleanRun(t *testing.T) {
	b := open(t, hunt(t, ".", 0, "-scenario", "subagent", "-iters", "20000"))
	assert.Equal(t, "pass", b.text("header .badge"))
	assert.Zero(t, b.count(".finding"))
	assert.Equal(t, 4, b.count(".plot"))
	b.shoot("clean")
}

func TestLongRunAndHostileText(t *testing.T) {
	b := open(t, hunt(t, "testdata/long", 1, "test", "-runs", "300"))
	assert.Regexp(t, `of 100,0\d\d`, b.text(".tools"))
	assert.Contains(t, b.text(".failing .step.switch"), "decisive switch")
	// It stays quick because the document holds only the rows in sight.
	assert.Less(t, b.count("*"), 1000)
	t.Logf("loaded in %.0f ms", b.number(`performance.getEntriesByType("navigation")[0].domContentLoadedEventEnd`))

	assert.Contains(t, b.text(".failure"), `<!--</script><img src=x onerror="document.title='taken'"> \u202eevil`)
	assert.Contains(t, b.text(".detail .here"), "</script><img")
	assert.Zero(t, b.count("img"))
	assert.Equal(t, "racehunt: fail", b.text("title"))
	b.shoot("long")

	b.do(chromedp.SendKeys(chromedp.CSS(".tools input"), "50000\r"))
	assert.Contains(t, b.text(`.failing .step[data-step="50000"]`), "warm.Add(1)")
	assert.Contains(t, b.text(".detail"), "Step 50,000")
	assert.Less(t, b.count("*"), 1000)

	b.click("nav button:last-child")
	b.do(chromedp.WaitVisible(chromedp.CSS(".detail details[open]")))
	assert.Contains(t, b.text(".detail"), "data race: earlier write by TestRace")
	b.shoot("race")
}
