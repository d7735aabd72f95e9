package plain

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/sched"
)

// read plays events of the form "action test output", with - for no test.
func read(lines ...string) (p *Package, failures map[string]string, r *reader) {
	failures = map[string]string{}
	r = newReader(Watcher{
		Printed: func(*Package, string) {},
		Failed: func(_ *Package, f Failure) {
			failures[f.Test] += map[bool]string{true: "besides: "}[f.Besides] + f.Words()
		},
		Ended: func(ended *Package) { p = ended },
	})
	for _, line := range lines {
		fields := strings.SplitN(line+"  ", " ", 3)
		data, _ := json.Marshal(event{Action: fields[0], Package: "shop", Test: strings.Trim(fields[1], "-"), Output: strings.TrimSpace(fields[2]) + "\n"})
		r.line(data)
	}
	return p, failures, r
}

func TestWhoIsToBlame(t *testing.T) {
	for name, c := range map[string]struct {
		events []string
		want   map[string]string
	}{
		"each row, and not the table": {
			[]string{"run T", "run T/a", "output T/a one", "fail T/a", "run T/b/c", "output T/b/c two", "fail T/b/c", "run T/d", "pass T/d", "fail T"},
			map[string]string{"T/a": "one\n", "T/b/c": "two\n"}},
		"a test, once for all its runs": {
			[]string{"run T", "pass T", "run T", "output T no", "fail T", "run T", "output T again", "fail T", "run T", "pass T"},
			map[string]string{"T": "no\nbesides: again\n"}},
		"a table with words of its own, and a race after it": {
			[]string{"run T", "run T/a", "output T/a one", "fail T/a", "output T two", "fail T", "output - WARNING: DATA RACE"},
			map[string]string{"T/a": "one\n", "T": "besides: two\n", "": "besides: WARNING: DATA RACE\n"}},
		"TestMain": {
			[]string{"run T", "output T fine", "pass T", "output - PASS", "output - a handle is open"},
			map[string]string{"": "a handle is open\n"}},
		"a timeout, on those that were running": {
			[]string{"run P", "pause P", "run T", "run T/a", "output T/a panic: test timed out after 1s"},
			map[string]string{"T/a": "panic: test timed out after 1s\n"}},
		"a panic, on its own test alone": {
			[]string{"run A", "pause A", "run B", "pause B", "cont A", "cont B", "output B panic: no", "fail B"},
			map[string]string{"B": "panic: no\n"}},
		"an exit, after another test has failed": {
			[]string{"run A", "output A no", "fail A", "run B", "output B leaving"},
			map[string]string{"A": "no\n", "B": "leaving\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			p, failures, _ := read(append(c.events, "fail -")...)
			assert.Equal(t, c.want, failures)
			for test := range c.want {
				passed, known := p.Passed(test)
				assert.True(t, known && !passed, test)
			}
		})
	}
}

func TestVerdictsSurviveJSON(t *testing.T) {
	p, _, _ := read("run T", "run T/0xc01", "pass T/0xc01", "pass T", "run S", "skip S", "output - coverage: 50.0% of statements", "pass -")
	data, err := json.Marshal(p)
	require.NoError(t, err)
	var again Package
	require.NoError(t, json.Unmarshal(data, &again))
	again.Index()
	assert.Equal(t, sched.Skipped, again.Test("S").State)
	assert.Equal(t, "coverage: 50.0% of statements", again.Coverage)
	passed, known := again.Passed("T/0xc02")
	assert.True(t, passed && known, "a subtest with another name goes by its parent")
	_, known = again.Passed("U")
	assert.False(t, known)
}

func TestALongWaitIsToldOnce(t *testing.T) {
	_, _, r := read("run P", "pause P", "run T", "run T/a")
	var waiting []string
	r.Waits = func(_ *Package, test string, _ time.Duration) { waiting = append(waiting, test) }
	r.checkWaits()
	assert.Empty(t, waiting)
	for _, test := range r.packages["shop"].Tests {
		test.since = test.since.Add(-2 * longWait)
	}
	r.checkWaits()
	r.checkWaits()
	assert.Equal(t, []string{"T/a"}, waiting)
}

func TestAFloodKeepsItsEnds(t *testing.T) {
	var o output
	o.add("first\n")
	for range 100_000 {
		o.add("one of very many lines of output\n")
	}
	o.add("last\n")
	assert.Less(t, len(o.String()), 4*keptOutput)
	assert.True(t, strings.HasPrefix(o.String(), "first\n") && strings.HasSuffix(o.String(), "last\n"))
}
