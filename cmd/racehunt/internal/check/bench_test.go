package check

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// writeLog writes a sound Claude Code log whose results are source code.
func writeLog(b *testing.B, exchanges, resultBytes int) string {
	const line = `\tif err := run(\"naïve\", 42); err != nil { return fmt.Errorf(\"step: %w\", err) }\n`
	result := strings.Repeat(line, resultBytes/len(line)+1)
	file, err := os.Create(filepath.Join(b.TempDir(), "session.jsonl"))
	require.NoError(b, err)
	w := bufio.NewWriter(file)
	fmt.Fprintln(w, `{"type":"user","uuid":"u0","parentUuid":null,"message":{"role":"user","content":"Read it all."}}`)
	for i := 1; i <= exchanges; i++ {
		fmt.Fprintf(w, `{"type":"assistant","uuid":"a%d","parentUuid":"u%d","message":{"id":"msg_%[1]d","role":"assistant","content":[{"type":"tool_use","id":"toolu_%[1]d","name":"Read","input":{}}]}}`+"\n", i, i-1)
		fmt.Fprintf(w, `{"type":"user","uuid":"u%d","parentUuid":"a%[1]d","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_%[1]d","content":"%s"}]}}`+"\n", i, result)
	}
	require.NoError(b, w.Flush())
	require.NoError(b, file.Close())
	return file.Name()
}

// measure returns the seconds that a check takes, and all the bytes that it
// allocates, which bound its peak memory from above.
func measure(b *testing.B, path string, calls int) (seconds, allocated float64) {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	start := time.Now()
	report := Run([]string{path}, "", nil)
	seconds = time.Since(start).Seconds()
	runtime.ReadMemStats(&after)
	require.Equal(b, "pass", report.Files[0].Verdict)
	require.Equal(b, calls, report.Files[0].Calls)
	return seconds, float64(after.TotalAlloc - before.TotalAlloc)
}

// BenchmarkLargeLog checks 500 MB, and compares it with a fifth of that and
// with jq. Linear time makes time-x-fifth about 5; memory that does not follow
// the text keeps alloc-x-fifth about 1 for long lines.
func BenchmarkLargeLog(b *testing.B) {
	jq, err := exec.LookPath("jq")
	require.NoError(b, err, "this benchmark compares with jq")
	for _, shape := range []struct {
		name                   string
		exchanges, resultBytes int
	}{
		{"lines-of-20MB", 25, 20e6},
		{"lines-of-5kB", 100_000, 4700},
	} {
		b.Run(shape.name, func(b *testing.B) {
			whole, fifth := writeLog(b, shape.exchanges, shape.resultBytes), writeLog(b, shape.exchanges/5, shape.resultBytes)
			for b.Loop() {
				seconds, allocated := measure(b, whole, shape.exchanges)
				fifthSeconds, fifthAllocated := measure(b, fifth, shape.exchanges/5)
				start := time.Now()
				require.NoError(b, exec.Command(jq, "empty", whole).Run())
				b.ReportMetric(seconds/time.Since(start).Seconds(), "time-x-jq")
				b.ReportMetric(seconds/fifthSeconds, "time-x-fifth")
				b.ReportMetric(allocated/fifthAllocated, "alloc-x-fifth")
				b.ReportMetric(allocated/1e6, "MB-allocated")
				b.ReportMetric(seconds*1e9, "ns/op")
			}
		})
	}
}
