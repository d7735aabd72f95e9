package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	pageLink   = regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInLinks = regexp.MustCompile(`[^\w -]`)
	makeTarget = regexp.MustCompile("(?m)(?:^|`)make ([a-z][a-z0-9-]*)")

	// The manual's budgets, cut down to a test's.
	budgets = map[*regexp.Regexp]string{
		regexp.MustCompile(`^go run \./cmd/racehunt`): "racehunt",
		regexp.MustCompile(`-iters \S{2,}`):           "-iters 500",
		regexp.MustCompile(`-runs \S+`):               "-runs 40",
		regexp.MustCompile(`-time \S+`):               "-runs 20",
		regexp.MustCompile(`-scenario all\b`):         "-scenario all -variant fixed -iters 50",
		regexp.MustCompile(`\S*replay\.json`):         "found/findings/*/replay.json",
		regexp.MustCompile(`^racehunt test `):         "racehunt test -prove 0 ",
		regexp.MustCompile(`-out soak`):               "-out soak-$$$$",
	}
)

func manual(t *testing.T) map[string]string {
	names, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	pages := map[string]string{}
	for _, name := range append(names, "../../README.md", "../../results/README.md") {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		pages[name] = string(text)
	}
	return pages
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(t *testing.T, page string) (names []string) {
	text, err := os.ReadFile(page)
	require.NoError(t, err)
	for _, title := range heading.FindAllStringSubmatch(string(text), -1) {
		names = append(names, strings.ToLower(strings.ReplaceAll(notInLinks.ReplaceAllString(title[1], ""), " ", "-")))
	}
	return names
}

func TestManualNamesWhatExists(t *testing.T) {
	targets, err := exec.Command("make", "-s", "--no-print-directory", "-C", "../..", "help").Output()
	require.NoError(t, err)
	for name, text := range manual(t) {
		for _, link := range pageLink.FindAllStringSubmatch(text, -1) {
			target := filepath.Join(filepath.Dir(name), cmp.Or(link[1], filepath.Base(name)))
			_, err := os.Stat(target)
			if assert.NoError(t, err, "a link in %s", name) && link[2] != "" {
				assert.Contains(t, anchors(t, target), link[2], "a link from %s to %s", name, target)
			}
		}
		for _, target := range makeTarget.FindAllStringSubmatch(text, -1) {
			assert.Regexp(t, "(?m)^"+target[1]+" ", string(targets), "a target in %s", name)
		}
	}
}

// TestManualCommandsRun runs each page's racehunt commands in order, in a small
// module. A command may find a fault, but must not be refused.
func TestManualCommandsRun(t *testing.T) {
	for name, text := range manual(t) {
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/manual")))
			run := func(line string) {
				cmd := exec.Command("sh", "-c", line)
				cmd.Dir = dir
				out, _ := cmd.CombinedOutput() // the status is checked below
				assert.Contains(t, []int{0, 1}, cmd.ProcessState.ExitCode(), "%s\n%s", line, out)
			}
			if regexp.MustCompile(`(?m)^racehunt replay`).MatchString(text) {
				run("racehunt -scenario subagent -variant faulty -seed 1 -out found")
			}
			for _, block := range shellBlock.FindAllStringSubmatch(text, -1) {
				for line := range strings.Lines(block[1]) {
					for long, short := range budgets {
						line = long.ReplaceAllString(line, short)
					}
					// A server and a debugger wait for someone; their own tests run them.
					if strings.HasPrefix(line, "racehunt ") && !strings.Contains(line, " serve") && !strings.Contains(line, "-step") {
						run(line)
					}
				}
			}
		})
	}
}
