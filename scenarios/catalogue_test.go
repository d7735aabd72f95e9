//go:build catalogue

package scenarios

import (
	"encoding/json"
	"flag"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	seeds = flag.Int("seeds", 20, "seeds for each variant that should fail")
	iters = flag.Int("iters", 1_000_000, "iterations for each variant that should pass")
)

type summary struct {
	Verdict           string
	Iters, Transients int
	Findings          []struct {
		Kind, Rule, Message, Replay string
		Schedule                    int
	}
}

// TestCatalogue holds every variant to its expectation, through the command.
func TestCatalogue(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "racehunt.exe")
	output, err := exec.Command("go", "build", "-o", binary, "../cmd/racehunt").CombinedOutput()
	require.NoError(t, err, "%s", output)

	hunt := func(t *testing.T, scenario, variant string, flags ...string) (s summary, folder string) {
		folder = filepath.Join(t.TempDir(), "run")
		var stderr strings.Builder
		cmd := exec.Command(binary, append([]string{"-scenario", scenario, "-variant", variant, "-json", "-out", folder}, flags...)...)
		cmd.Stderr = &stderr
		stdout, err := cmd.Output()
		require.NoError(t, json.Unmarshal(stdout, &s), "%v: %s", err, &stderr)
		return s, folder
	}

	eachVariant(t, func(t *testing.T, scenario string, v *Variant) {
		if !v.Fails {
			s, _ := hunt(t, scenario, v.Name, "-seed", "1", "-iters", strconv.Itoa(*iters))
			assert.Equal(t, "pass", s.Verdict, "%+v", s.Findings)
			assert.Equal(t, *iters, s.Iters)
			t.Logf("held for %d iterations, with %d transients", s.Iters, s.Transients)
			return
		}
		var schedules []int
		reached := map[string]int{}
		for seed := 1; seed <= *seeds; seed++ {
			s, folder := hunt(t, scenario, v.Name, "-seed", strconv.Itoa(seed), "-runs", "1000")
			require.Len(t, s.Findings, 1, "seed %d", seed)
			f := s.Findings[0]
			require.Equal(t, "invariant", f.Kind, "seed %d: %s", seed, f.Message)
			require.Contains(t, v.Rules, f.Rule, "seed %d: %s", seed, f.Message)
			if strings.Contains(f.Message, "HTTP 400") {
				bodies, _ := filepath.Glob(filepath.Join(folder, filepath.Dir(f.Replay), "*request.json"))
				assert.NotEmpty(t, bodies, "seed %d saved no request", seed)
			}
			if scenario == "tool-format" {
				assert.Zero(t, s.Transients)
			}
			schedules = append(schedules, f.Schedule)
			reached[f.Rule]++
		}
		if scenario == "double-check" && *seeds >= 20 {
			assert.Len(t, reached, 2, "both outcomes must be reached")
		}
		slices.Sort(schedules)
		t.Logf("found by %d seeds: median %d schedules, most %d; %v", len(schedules), schedules[len(schedules)/2], slices.Max(schedules), reached)
	})
}
