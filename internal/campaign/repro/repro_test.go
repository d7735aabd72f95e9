package repro

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/racehunt/racehunt/internal/campaign"
	"github.com/racehunt/racehunt/internal/finding/replay"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build/buildtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(buildtest.Sharing{M: m}) }

func sample(t *testing.T, name string) string {
	data, err := os.ReadFile(filepath.Join("..", "..", "testlog", "testdata", name+".log"))
	require.NoError(t, err)
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// config bounds the searches by their number of runs, so that a busy machine changes little.
func config(t *testing.T, out io.Writer) campaign.Config {
	cfg := campaign.Config{Dir: filepath.Join("testdata", "shop"), Out: t.TempDir(), Time: time.Hour, Workers: 1, Stdout: out, Stderr: out}
	cfg.Search.Seed, cfg.Search.Runs, cfg.Search.Slack, cfg.Flags.Timeout = 1, 100, campaign.DefaultSlack, campaign.DefaultTimeout
	return cfg
}

// matches returns the findings that match, by test and kind.
func matches(result *Result) map[string]summary.Finding {
	found := map[string]summary.Finding{}
	for _, f := range result.Findings {
		if *f.Matches {
			found[cmp.Or(f.Subtest, f.Test)+" "+f.Kind] = f
		}
	}
	return found
}

func TestEachKindOfFailureIsReproduced(t *testing.T) {
	t.Parallel()
	var out bytes.Buffer
	cfg := config(t, &out)
	// As someone might paste it: without the first of two races.
	log := regexp.MustCompile(`(?s)={18}\nWARNING.*?={18}\n`)
	first := log.FindString(sample(t, "plain"))
	require.Contains(t, first, "shop_test.go:97")
	result, err := Run(t.Context(), cfg, strings.NewReader(strings.Replace(sample(t, "plain"), first, "", 1)))
	require.NoError(t, err)
	t.Log(&out)

	assert.Equal(t, 1, result.ExitStatus())
	assert.Equal(t, 7, result.Reproduced)
	found := matches(result)
	assert.Equal(t, "paid 1 items", found["TestTwoChecks assert"].Message)
	assert.Contains(t, found["TestRaces race"].Message, "shop_test.go:98")
	assert.Equal(t, []string{"TestDollars"}, found["TestPrices assert"].With)
	assert.Contains(t, found["TestPrices assert"].Needs, "shuffle")
	for _, name := range []string{"TestCarts/full_cart assert", "TestTransfer deadlock", "TestClose race", "TestClose panic"} {
		assert.True(t, found[name].Replayable, name)
	}

	// The second race is also what its replay shows.
	path := filepath.Join(cfg.Out, found["TestRaces race"].Replay)
	file, err := replay.Load(path)
	require.NoError(t, err)
	builder, err := runner.NewBuilder(cfg.Flags, io.Discard)
	require.NoError(t, err)
	defer builder.Close()
	target, err := file.Target(t.Context(), builder, cfg.Dir, "")
	require.NoError(t, err)
	outcome, err := file.Follow(t.Context(), target)
	require.NoError(t, err)
	assert.Contains(t, outcome.Fault.Message, "shop_test.go:98")
}

func TestTheSearchWidens(t *testing.T) {
	t.Parallel()
	var out bytes.Buffer
	cfg := config(t, &out)
	cfg.Search.Runs, cfg.Flags.Skip = 40, "Races|Carts|TwoChecks" // they would only cost time
	result, err := Run(t.Context(), cfg, strings.NewReader(sample(t, "conditions")))
	require.NoError(t, err)
	t.Log(&out)

	found := matches(result)
	assert.Len(t, found, 4)
	assert.Equal(t, []string{"count"}, found["TestOpens assert"].Needs)
	assert.Equal(t, []string{"processors"}, found["TestTills assert"].Needs)
	assert.Equal(t, []string{"stall", "long-stall"}, found["TestDelivery assert"].Needs)
	assert.Contains(t, out.String(), "this does not show the cause")
	assert.NotContains(t, found, "TestSupplier assert", "no run may start its subprocess")
	assert.True(t, found["TestBehindARace assert"].Replayable)
	assert.Regexp(t, `other faults.*\n(.*\n)*    TestBehindARace: race at shop_test.go:105`, out.String())
}

func TestAnotherFaultIsNoReproduction(t *testing.T) {
	t.Parallel()
	var out bytes.Buffer
	cfg := config(t, &out)
	cfg.Search.Runs, cfg.Flags.Run = 20, "TwoChecks"
	result, err := Run(t.Context(), cfg, strings.NewReader("--- FAIL: TestTwoChecks (0.00s)\n    shop_test.go:33: shipped 1 items\n"))
	require.NoError(t, err)
	assert.Zero(t, result.ExitStatus())
	assert.NotEmpty(t, result.Findings)
	assert.Empty(t, matches(result))
	assert.Regexp(t, `not reproduced. Tried:\n +20 runs alone\n(.*\n)* +\d+ runs natively`, out.String())
}

func TestLogsThatDoNotFit(t *testing.T) {
	t.Parallel()
	for log, want := range map[string]string{
		"":                             "holds no failure",
		"ok  \texample.com/shop\t0.1s": "its tests passed",
		"FAIL\tm/a [build failed]":     "m/a did not build",

		"--- FAIL: TestGone (0s)\nFAIL\texample.com/shop\t0.1s":                     "example.com/shop has no test TestGone",
		"--- FAIL: TestSteady (0s)\n    a_test.go:1: x\nFAIL\tother.org/lib\t0.1s":  "of other code: there is no package other.org/lib",
		"--- FAIL: TestSteady (0s)\n    a_test.go:1: x":                             "of other code",
		"--- FAIL: -exec=x (0s)\nFAIL\t../../..\t0.1s":                              "there is no package ../../..",
		"panic: x\n\ngoroutine 1 [running]:\nother.org/lib.F()\n\t/src/f.go:3 +0x1": "none of its stacks is in this code",
	} {
		_, err := Run(t.Context(), config(t, io.Discard), strings.NewReader(log))
		assert.ErrorContains(t, err, want, log)
	}
}

func TestAPassIsOnlyForWhatWasSearched(t *testing.T) {
	t.Parallel()
	for log, c := range map[string]struct {
		says   string
		status int
	}{
		"--- FAIL: TestChange (0s)\n    till_test.go:12: negative change":                                  {"always fails in another way at till_test.go:11", 2},
		"--- FAIL: TestPrinters (0s)":                                                                      {"--- UNCONTROLLED: TestPrinters", 0},
		"--- FAIL: TestCoins (0s)\n    coins_test.go:9: counting\n    coins_test.go:11: a coin is missing": {"It failed under go test -run", 1},
		"--- FAIL: TestCoins (0s)\n    coins_test.go:9: counting\n    coins_test.go:13: too many coins":    {"always fails in another way at coins_test.go:11", 2},
		"--- FAIL: TestScales/wet (0s)\n    unsearched_test.go:13: too heavy":                              {"it skips itself", 2},
		"--- FAIL: TestScales/frozen (0s)":                                                                 {"there is no subtest TestScales/frozen", 2},
		"--- FAIL: TestReceipt (0s)\n    unsearched_test.go:24: no receipt":                                {"past the return at unsearched_test.go:19", 2},
		"--- FAIL: TestRefund (0s)\n    unsearched_test.go:35: no refund":                                  {"--- PASS: TestRefund", 0},
		"till_test.go:30: cannot cash up: out of paper":                                                    {"--- PASS: TestDrawer", 0},
		"till_test.go:30: cannot cash up: the drawer is jammed\n" +
			"till_test.go:30: cannot cash up: out of paper": {"--- FAIL: TestDrawer", 1},
	} {
		var out bytes.Buffer
		cfg := config(t, &out)
		cfg.Packages, cfg.Search.Runs = []string{"./till"}, 10
		result, err := Run(t.Context(), cfg, strings.NewReader(log))
		require.NoError(t, err)
		assert.Equal(t, c.status, result.ExitStatus(), out.String())
		assert.Contains(t, out.String(), c.says)
	}
}

func TestPackagesThatFitAlikeAreAllSearched(t *testing.T) {
	t.Parallel()
	var out bytes.Buffer
	cfg := config(t, &out)
	cfg.Packages, cfg.Search.Runs = []string{"./ledger", "./queue"}, 2
	result, err := Run(t.Context(), cfg, strings.NewReader("--- FAIL: TestTransfer (0s)"))
	require.NoError(t, err)
	assert.Contains(t, out.String(), "TestTransfer in example.com/shop/ledger or example.com/shop/queue")
	assert.Equal(t, "example.com/shop/queue", matches(result)["TestTransfer assert"].Package, out.String())
}
