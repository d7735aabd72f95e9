package deploy

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// byHand are the targets that are no checks.
var byHand = []string{
	"build", "help",
	"soak",               // soak.yml does the same in shards
	"fetch-hunt", "hunt", // others' tests, which must not have a network
}

var makeCommand = regexp.MustCompile(`(?m)^(?:\w+=\S+ )*make (.*)`)

// made returns the targets that a script makes.
func made(script string) (targets []string) {
	for _, command := range makeCommand.FindAllStringSubmatch(script, -1) {
		targets = append(targets, strings.Fields(command[1])...)
	}
	return slices.DeleteFunc(targets, func(word string) bool { return word[0] == '-' || strings.Contains(word, "=") })
}

func TestEveryCheckRunsOnEachChangeOrEachNight(t *testing.T) {
	script, err := os.ReadFile("../.ci/run")
	require.NoError(t, err)
	run := slices.Concat(byHand, made(string(script)))

	var nightly struct {
		Jobs map[string]struct {
			Strategy struct{ Matrix struct{ Targets []string } }
			Steps    []struct{ Run string }
		}
	}
	text, err := os.ReadFile("../.github/workflows/nightly.yml")
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, &nightly))
	for _, job := range nightly.Jobs {
		targets := strings.Join(job.Strategy.Matrix.Targets, " ")
		for _, step := range job.Steps {
			run = append(run, made(strings.ReplaceAll(step.Run, "${{ matrix.targets }}", targets))...)
		}
	}

	help, err := exec.Command("make", "-s", "--no-print-directory", "-C", "..", "help").Output()
	require.NoError(t, err)
	var listed []string
	for line := range strings.Lines(string(help)) {
		listed = append(listed, strings.Fields(line)[0])
	}
	slices.Sort(run)
	assert.ElementsMatch(t, listed, slices.Compact(run), "A is the Makefile's targets; B is those that nightly.yml and .ci/run make")
}
