package report

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

func TestClosingOfACachedRunCountsEarlierSchedules(t *testing.T) {
	s := &summary.Summary{Verdict: summary.Pass, Seed: 7, Packages: []summary.Package{{Earlier: 1000, Cached: true}},
		Tests: []summary.Test{{Verdict: summary.Pass, Checked: summary.Searched}, {Verdict: summary.Uncontrolled, Checked: summary.OnlyPlain}}}
	assert.Equal(t, `racehunt: pass, 0 findings, 0 schedules (and 1,000 in earlier runs), seed 7
racehunt: of 2 tests, 1 searched, 1 run only by go test
`, Conclusion(s, ""))
}

func TestClosingOfAnInterruptedRunDoesNotBlameTheTime(t *testing.T) {
	s := &summary.Summary{Verdict: summary.Incomplete, Reason: "interrupted", Seed: 7, Schedules: 50, Tests: []summary.Test{
		{Name: "TestBegun", Verdict: summary.Incomplete, Checked: summary.Searched, Schedules: 50},
		{Name: "TestWaiting", Verdict: summary.Incomplete, Checked: summary.Unsearched},
	}}
	assert.Equal(t, `racehunt: incomplete, 0 findings, 50 schedules, seed 7
racehunt: of 2 tests, 1 searched in part, 1 not searched
racehunt: the full report is `+filepath.Join("out", "report.html")+"\n", Conclusion(s, "out"))
}

func TestClosingNamesTheBudgetThatEndedTheSearch(t *testing.T) {
	s := &summary.Summary{Tests: []summary.Test{{Verdict: summary.Pass, Checked: summary.Searched, Schedules: 50}}}
	assert.Contains(t, Conclusion(s, ""), "1 test may have orders that were not tried; to search further, give more -time\n")
	s.Settings = map[string]string{"-runs": "50"}
	assert.Contains(t, Conclusion(s, ""), "give more -runs\n")
}
