//go:build unix

package corpus

import (
	"cmp"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/racehunt/racehunt/internal/campaign"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/text"
)

func usualConfig(t *testing.T, dir string, out io.Writer) campaign.Config {
	cfg := campaign.Config{Packages: []string{"."}, Dir: dir, Results: t.TempDir(), Stdout: out, Stderr: out, Baseline: campaign.NoBaseline,
		Seeded: true, Search: search.Options{Seed: 1, Runs: 40, Slack: campaign.DefaultSlack, Leaks: search.VaryingLeaks}}
	cfg.Flags.Timeout = campaign.DefaultTimeout
	return cfg
}

// hunt runs a campaign as racehunt test would, and returns its summary and what it printed.
func hunt(t *testing.T, dir string, adjust func(*campaign.Config)) (*summary.Summary, string) {
	t.Helper()
	out, err := os.Create(filepath.Join(t.TempDir(), "printed"))
	require.NoError(t, err)
	defer out.Close()
	cfg := usualConfig(t, dir, out)
	adjust(&cfg)
	cfg.PlainFlags = []build.Flag{{Name: "run", Value: cfg.Flags.Run}, {Name: "count", Value: "1"}, {Name: "vet", Value: "off"}}
	s, err := campaign.Run(t.Context(), cfg)
	require.NoError(t, err)
	printed, err := os.ReadFile(out.Name())
	require.NoError(t, err)
	return s, string(printed)
}

func plainly(cfg *campaign.Config) { cfg.Plain = true }

// told returns each finding in a few words, sorted.
func told(s *summary.Summary) (findings []string) {
	all := slices.Clone(s.Findings)
	for _, f := range s.Findings {
		all = append(all, f.Also...)
	}
	for _, f := range all {
		words := append([]string{cmp.Or(f.Subtest, f.Test), f.Kind}, f.Needs...)
		if f.StallNS > 0 {
			words = append(words, text.Duration(time.Duration(f.StallNS)))
		}
		if words = append(words, f.With...); f.Replay == "" && f.Caveat != "" {
			words = append(words, "(native)")
		}
		findings = append(findings, strings.Join(words, " "))
	}
	slices.Sort(findings)
	return findings
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		name, run string
		adjust    func(*campaign.Config)
		findings  []string // patterns
		says      []string
		slow      bool
	}{
		{name: "one test harms another", run: "Mode|Feed|Timer|SameName|Racing", findings: []string{
			"TestFeedChecked assert others TestFeedLeft",
			"TestModeVictim assert others TestModeLoosened",
			"TestRacingA race others TestRacingB",
			"TestRacingB race others TestRacingA",
			"TestSameName/inner assert",
			"TestTimerForgotten panic others TestTimerOutlived"},
			says: []string{"TestModeVictim fails after TestModeLoosened, which can change `mode`."}},
		{name: "the process has the last word", run: "Handle", findings: []string{"TestMain assert others TestHandleLeftOpen"},
			says: []string{"1 handles left open", "of 1 test, 1 with only one order"}},
		{name: "tests that need others", run: "Needy|TestOrder|Again|Log|Example", findings: []string{
			"TestLogLast panic", "TestNeedyAndFaulty assert others TestNeedyWaits"},
			says: []string{"explored after TestNeedyWaits; -run '^TestNeedyAssumes$' shows", "which takes a higher -count"}},
		{name: "flags widen the search", run: "TestOrder|Again", adjust: func(c *campaign.Config) { c.Flags.Count, c.Flags.Shuffle = 2, "on" },
			findings: []string{"TestAgainGauge assert count", "TestAgainPortLeftOpen assert count", "TestOrderDefault assert others (count|shuffle) TestOrderSwitched"}},
		{name: "what cannot be controlled", run: "Outside|Suite|SubprocessFails", adjust: plainly, findings: []string{
			`TestSubprocessFails assert \(native\)`, "TestSuite/broken assert", "TestSuite/rare assert"},
			says: []string{"the helper said no", "TestSuite/helper was not searched", "UNCONTROLLED: TestOutsideUses", "of 4 subtests, 2 failed, 1 searched, 1 run only by go test"}},
		{name: "each test alone", run: "Alone", adjust: func(c *campaign.Config) { c.Search.Runs = 200 }, findings: []string{
			"TestAloneAfterBusyLoop assert",
			"TestAloneCrashBehindTimeout assert stall 20 ms", "TestAloneCrashBehindTimeout panic stall 20 ms",
			"TestAloneFourProcessors assert processors",
			"TestAloneLeakBesideFixture leak", "TestAloneLeakInNewProcesses leak",
			"TestAloneLottery assert", "TestAloneMapOrder assert", "TestAloneSkipsUsually assert",
			"TestAloneSleepRunsOver assert stall 25 ms", "TestAloneSleepThenAssert assert stall 10 ms",
			`TestAloneStallBesideLeftTicker assert stall [\d.]+ ms`,
			"TestAloneSubprocessOnTheWayToFailing assert"},
			says: []string{"It fails with four processors", "lost an update: a diff", "(5 need a stall)"}},
		{name: "no slack, all leaks", run: "AloneSleep|Body|Locale", adjust: func(c *campaign.Config) { c.Search.Slack, c.Search.Leaks = 0, search.AllLeaks },
			findings: []string{"TestBodyLeftOpen leak(", "TestLocale(English|Italian) assert others TestLocale(English|Italian)){1,2}"}},
		{name: "keep going", run: "BehindARace", adjust: func(c *campaign.Config) {
			c.Search.KeepGoing, c.Search.Leaks, c.Search.Runs = true, search.AllLeaks, 12
		},
			findings: []string{"TestBehindARaceIsALeak leak", "TestBehindARaceIsALeak race"}},
		{name: "long and endless", run: "Slow", slow: true, adjust: func(c *campaign.Config) { c.Search.Runs = 12 }, findings: []string{"TestSlowEndlessLoop livelock"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.slow && os.Getenv("CORPUS_SLOW") == "" {
				t.Skip("slow: run make test-verdicts")
			}
			t.Parallel()
			s, printed := hunt(t, "testdata/verdict", func(cfg *campaign.Config) {
				cfg.Flags.Run = c.run
				if c.adjust != nil {
					c.adjust(cfg)
				}
			})
			assert.Regexp(t, "^"+strings.Join(c.findings, "\n")+"$", strings.Join(told(s), "\n"), printed)
			for _, words := range c.says {
				assert.Contains(t, printed, words)
			}
			assert.Equal(t, 1, s.ExitStatus())
			assert.Empty(t, s.Reason)
			assert.True(t, slices.IsSortedFunc(s.Findings, func(a, b summary.Finding) int { return cmp.Compare(a.StallNS, b.StallNS) }))
		})
	}
}

func TestRealServerIsCalledAsOftenAsUnderGoTest(t *testing.T) {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Setenv("VERDICT_SERVER", server.Addr().String())
	var calls atomic.Int32
	var serving errgroup.Group
	serving.Go(func() error {
		for {
			conn, err := server.Accept()
			if err != nil {
				return nil
			}
			calls.Add(1)
			conn.Close()
		}
	})
	s, printed := hunt(t, "testdata/verdict", func(cfg *campaign.Config) { cfg.Flags.Run, cfg.Plain = "Remote|OrderDefault", true })
	require.NoError(t, server.Close())
	require.NoError(t, serving.Wait())
	assert.EqualValues(t, 2, calls.Load(), printed)
	assert.Equal(t, summary.Pass, s.Verdict, printed)
	assert.Contains(t, printed, "of 3 tests, 1 with only one order, 2 run only by go test")
}
