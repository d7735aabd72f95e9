package corpus

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestNatively runs the corpus with the stock library: what racehunt passes must
// pass there, and each race that the detector reports there must be one that
// racehunt is expected to report.
func TestNatively(t *testing.T) {
	for _, name := range []string{"pairs", "traps", "boot"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, binary := filepath.Join("testdata", name), filepath.Join(t.TempDir(), "native.test")
			out, err := exec.Command("go", "test", "-C", dir, "-c", "-race", "-vet=off", "-o", binary).CombinedOutput()
			require.NoError(t, err, "%s", out)
			run := func(test string, count string) (string, error) {
				cmd := exec.Command(binary, "-test.run=^"+test+"$", "-test.count="+count, "-test.timeout=3s")
				cmd.Env = append(cmd.Environ(), "GORACE=atexit_sleep_ms=0")
				out, err := cmd.CombinedOutput()
				return string(out), err
			}
			races := 0
			for test, e := range expectations(t, dir) {
				switch {
				case !strings.HasPrefix(test, "Test") || test == "TestMain":
				case e.want == "livelock" || e.want == "deadlock" || e.want == "stall":
					// These may hang, or miss their deadline on a busy machine.
				case e.finding():
					if out, _ := run(test, "20"); strings.Contains(out, "DATA RACE") {
						races++
						assert.Contains(t, []string{"race", "panic"}, e.want, "%s\n%s", test, out)
					}
				default:
					out, err := run(test, "1")
					assert.NoError(t, err, "%s\n%s", test, out)
				}
			}
			if name == "pairs" {
				assert.GreaterOrEqual(t, races, 4, "the stock detector should see the planted races")
			}
		})
	}
}
