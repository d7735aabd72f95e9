package sched

import (
	"fmt"
	"testing"
)

// The cost of a step should not grow with the number of goroutines that can run.
func BenchmarkPick(b *testing.B) {
	for _, strategy := range strategies {
		for _, goroutines := range []int{100, 10_000} {
			b.Run(fmt.Sprintf("strategy=%d/ready=%d", strategy, goroutines), func(b *testing.B) {
				var s Scheduler
				var running *Task
				for steps := 0; b.Loop(); steps++ {
					if steps%50_000 == 0 { // before the fair phase takes over
						b.StopTimer()
						running = start(&s, &Plan{Strategy: strategy, Limits: Limits{FairFrom: 1e6, MaxSteps: 1e6},
							Profile: &Profile{Groups: []Group{{Sites: []uint32{1}}}}})
						for range goroutines {
							s.Wake(s.Spawn(Point{}, nil))
						}
						b.StartTimer()
					}
					running = s.Step(running, Point{Op: OpStore, Object: uintptr(1 + steps%7), Site: uint32(steps % 3)})
				}
			})
		}
	}
}
