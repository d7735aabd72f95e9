package sched

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestADefaultRunAimsAtEveryVisit(t *testing.T) {
	aims := []Aim{{Site: 1, Timer: 9, Count: 300}, {Site: 2, Timer: 9, Count: 1}, {Site: 3, Timer: 9, Count: 60}}
	for _, seed := range []uint64{0, 1, 1<<64 - 1} {
		hit := map[Aim]bool{}
		for index := range 1000 {
			if plan := (Search{Seed: seed}).Plan(Plan{Profile: &Profile{Aims: aims}}, index); plan.Timing == Aimed {
				hit[plan.Aim] = true
			}
		}
		assert.Len(t, hit, 361)
		for _, aim := range aims {
			for ; aim.Count > 0; aim.Count-- {
				assert.True(t, hit[aim], "%+v", aim)
			}
		}
	}
}

func TestOnlyAutoMixes(t *testing.T) {
	used := func(strategy Strategy) map[Strategy]bool {
		all := map[Strategy]bool{}
		for index := ProfileRuns; index < 50; index++ {
			all[Search{Strategy: strategy}.Plan(Plan{}, index).Strategy] = true
		}
		return all
	}
	assert.Len(t, used(Scripted), 4)
	assert.Equal(t, map[Strategy]bool{PCT: true}, used(PCT))
}
