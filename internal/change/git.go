package change

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

// git runs a command that only reads the repository. Its index is one of racehunt's own,
// and it runs no hook and fetches nothing.
func (c *Change) git(ctx context.Context, args ...string) (string, error) {
	settings := []string{"-c", "core.hooksPath=" + c.scratch.Dir, "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false",
		"-c", "core.sparseCheckout=false", "-c", "diff.autoRefreshIndex=true"}
	cmd := exec.CommandContext(ctx, "git", append(settings, args...)...)
	cmd.Dir = c.root
	cmd.Env = append(cmd.Environ(), "GIT_INDEX_FILE="+c.index(), "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_LFS_SKIP_SMUDGE=1")
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if words := strings.TrimSpace(complaint.String()); err != nil && words != "" {
		err = errors.New(words)
	}
	return string(out), err
}

func (c *Change) gitLine(ctx context.Context, args ...string) (string, error) {
	out, err := c.git(ctx, args...)
	return strings.TrimSuffix(out, "\n"), err
}

// mergeBase says what to fetch if there is none.
func (c *Change) mergeBase(ctx context.Context, ref string) (string, error) {
	commit, unknown := c.gitLine(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if unknown == nil {
		if base, err := c.gitLine(ctx, "merge-base", "HEAD", commit); err == nil {
			return base, nil
		}
	}
	shallow, err := c.gitLine(ctx, "rev-parse", "--is-shallow-repository")
	switch {
	case err != nil:
		return "", err
	case shallow == "true":
		return "", fmt.Errorf("this clone is shallow, and lacks the merge base with %s: run "+
			"git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*', or give actions/checkout fetch-depth: 0", ref)
	case unknown != nil:
		return "", fmt.Errorf("this repository has no revision %s: check the name, or fetch it", ref)
	}
	return "", fmt.Errorf("HEAD and %s have no commit in common", ref)
}
