package scenarios

import "testing"

// BenchmarkIteration times each `fixed` variant on Go's own scheduler. Run it
// with -race, as a worker is built.
func BenchmarkIteration(b *testing.B) {
	const calls = 128
	for _, s := range All() {
		b.Run(s.Name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				w := Workload{FirstIter: 20e6 + i*calls, Calls: calls, Subagents: 4, Batch: 1 + i%8}
				if err := newRun(w).play(&s.Variants[0]); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*calls), "ns/iter")
		})
	}
}
