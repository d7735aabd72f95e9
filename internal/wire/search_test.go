package wire

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/racehunt/racehunt/internal/sched"
)

func TestADefaultRunAimsAtEveryVisit(t *testing.T) {
	aims := []sched.Aim{{Site: 1, Timer: 9, Count: 300}, {Site: 2, Timer: 9, Count: 1}, {Site: 3, Timer: 9, Count: 60}}
	for _, seed := range []uint64{0, 1, 1<<64 - 1} {
		hit := map[sched.Aim]bool{}
		for index := range 1000 {
			if plan := (Search{Seed: seed}).Plan(sched.Plan{Profile: &sched.Profile{Aims: aims}}, index); plan.Timing == sched.Aimed {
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
	used := func(strategy sched.Strategy) map[sched.Strategy]bool {
		all := map[sched.Strategy]bool{}
		for index := ProfileRuns; index < 50; index++ {
			all[Search{Strategy: strategy}.Plan(sched.Plan{}, index).Strategy] = true
		}
		return all
	}
	assert.Len(t, used(sched.Scripted), 4)
	assert.Equal(t, map[sched.Strategy]bool{sched.PCT: true}, used(sched.PCT))
}
