package scenarios

import "testing"

// BenchmarkIteration times the main scenario on Go's own scheduler. Run it with
// -race, as a worker is built. Short conversations show the fixed cost.
func BenchmarkIteration(b *testing.B) {
	for name, calls := range map[string]int{"short": 8, "long": 200} {
		b.Run(name, func(b *testing.B) {
			fixed := find("subagent", "fixed")
			for i := 0; b.Loop(); i++ {
				if err := newRun(Workload{FirstIter: 20e6 + i*calls, Calls: calls, Subagents: 4, Batch: 1 + i%8}).play(fixed); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*calls), "ns/iter")
		})
	}
}
