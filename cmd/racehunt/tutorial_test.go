package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var tutorialBlock = regexp.MustCompile("(?s)```(go|console)\n(.*?)```")

// TestTutorial writes its files, runs its commands, and looks for the lines that it shows.
func TestTutorial(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("it needs git")
	}
	page, err := os.ReadFile("../../docs/tutorial.md")
	require.NoError(t, err)
	dir, commands := t.TempDir(), 0
	for _, block := range tutorialBlock.FindAllStringSubmatch(string(page), -1) {
		if block[1] == "go" {
			name, _, _ := strings.Cut(strings.TrimPrefix(block[2], "// "), "\n")
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(block[2]), 0o666))
			continue
		}
		var printed []byte
		for line := range strings.Lines(block[2]) {
			command, isCommand := strings.CutPrefix(line, "$ ")
			if !isCommand {
				require.Regexp(t, strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(line)), "…", ".*"), string(printed))
				continue
			}
			cmd := exec.CommandContext(t.Context(), "sh", "-c", strings.Replace(command, "racehunt test", "racehunt test -prove 0", 1))
			cmd.Dir, commands = dir, commands+1
			cmd.Env = append(cmd.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.com")
			printed, _ = cmd.CombinedOutput() // the status is checked below
			require.Contains(t, []int{0, 1}, cmd.ProcessState.ExitCode(), "%s\n%s", command, printed)
		}
	}
	require.Greater(t, commands, 5)
}
