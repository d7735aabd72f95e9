package report

import (
	"bytes"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestProgressNamesTheBuild(t *testing.T) {
	var log bytes.Buffer
	NewProgress(&log).show(Status{Preparing: "building shop"}, Status{}, lineEvery)
	assert.Equal(t, "racehunt: 10s in, building shop\n", log.String())
}

func TestProgressEstimatesOnlyEvenWork(t *testing.T) {
	estimate := regexp.MustCompile(`\S+ left`)
	for name, c := range map[string]struct {
		unit   string
		shares []float64 // at each line
		want   []string
	}{
		"a scenario":                {Iterations, []float64{0.2, 0.4, 0.6}, []string{"", "30s left", "20s left"}},
		"variants that end at once": {Iterations, []float64{0.6, 0.7, 0.8}, []string{"", "", "20s left"}},
		"a halt":                    {Iterations, []float64{0.2, 0.4, 0.4, 0.4}, []string{"", "30s left", "", ""}},
		"tests, the last one slow":  {"schedules", []float64{0.3, 0.6, 0.9, 0.91}, []string{"", "", "", ""}},
	} {
		var log bytes.Buffer
		var got []string
		p := NewProgress(&log)
		for i, share := range c.shares {
			log.Reset()
			p.show(Status{Unit: c.unit, Share: share}, Status{}, time.Duration(i+1)*lineEvery)
			got = append(got, estimate.FindString(log.String()))
		}
		assert.Equal(t, c.want, got, name)
	}
}
