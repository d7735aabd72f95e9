//go:build deploy

package deploy

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

const (
	ownWorkflow   = "../.github/workflows/soak.yml"
	usersWorkflow = "github/racehunt.yml"
	pullRequest   = "github/pull-request.yml"
)

func TestWorkflowsLint(t *testing.T) {
	m := newMachine(t, "actionlint", "shellcheck")
	m.dir = filepath.Join(repository(t), "deploy")
	m.must("actionlint", "../.github/workflows/ci.yml", "../.github/workflows/nightly.yml", ownWorkflow, usersWorkflow, pullRequest)
	m.must("shellcheck", "racehunt-soak")
}

func TestOwnWorkflowPasses(t *testing.T) {
	w := newWorkflow(t, ownWorkflow, "20s", checkOut)
	require.False(t, w.run("worker").failed)
	require.False(t, w.run("shard").failed)
	merge := w.run("merge")
	require.False(t, merge.failed)
	require.Contains(t, merge.stepSummary, "racehunt: pass")
	require.Equal(t, summary.Pass, readSummary(t, w.artifact("soak")).Verdict)

	require.NoError(t, os.RemoveAll(w.artifact("shard-2")))
	merge = w.run("merge")
	require.True(t, merge.failed)
	require.Contains(t, merge.stepSummary, "shard 2/4 is missing")
}

func TestUsersWorkflowFinds(t *testing.T) {
	w := newWorkflow(t, usersWorkflow, "2s", checkOutProject)
	require.False(t, w.run("date").failed)
	require.True(t, w.run("shard").failed)
	merge := w.run("merge")
	require.True(t, merge.failed)
	require.Contains(t, merge.log, "::error file=counter_test.go,line=")
	require.Contains(t, merge.stepSummary, "an update was lost")
	s := readSummary(t, w.artifact("racehunt"))
	require.Empty(t, s.Reason)
	require.Len(t, s.Findings, 1)
	require.FileExists(t, filepath.Join(w.artifact("racehunt"), s.Findings[0].Replay))
}

// pullRequestOf returns a checkout of a change that adds those files of the project, and a page.
func pullRequestOf(added ...string) func(*testing.T, string) {
	return func(t *testing.T, dir string) {
		checkOutProject(t, dir)
		m := newMachine(t)
		m.dir = dir
		m.must("git", "init", "-q")
		m.must("git", "add", ".")
		for _, name := range added {
			m.must("git", "rm", "-q", "--cached", name)
		}
		m.must("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "first")
		m.must("git", "update-ref", "refs/remotes/origin/main", "HEAD")
		require.NoError(t, os.WriteFile(filepath.Join(dir, "NOTES.md"), nil, 0o666))
	}
}

func TestPullRequestFailsOnANewFinding(t *testing.T) {
	w := newWorkflow(t, pullRequest, "", pullRequestOf("counter_test.go"))
	hunt := w.run("hunt")
	require.True(t, hunt.failed)
	require.Contains(t, hunt.log, "::error file=counter_test.go,line=")
	require.Len(t, readSummary(t, w.artifact("racehunt")).Findings, 1)
}

func TestPullRequestPassesWithAnOldFinding(t *testing.T) {
	w := newWorkflow(t, pullRequest, "", pullRequestOf())
	hunt := w.run("hunt")
	require.False(t, hunt.failed)
	require.NotContains(t, hunt.log, "::error")
	require.Contains(t, hunt.log, "--- OLD")
	require.NoDirExists(t, w.artifact("racehunt"))
}

// A workflow runs the "run" steps of a file as they stand, each job in an empty
// folder, and imitates the actions that move files.
type workflow struct {
	Env  map[string]string
	Jobs map[string]struct {
		Env      map[string]string
		Strategy struct{ Matrix struct{ Shard []int } }
		Steps    []step
	}

	t         *testing.T
	time      string
	checkOut  func(*testing.T, string)
	artifacts string
	workspace string // one path for all jobs, so that Go's build cache serves them
}

type step struct {
	If, Uses, Run string
	With          map[string]string
}

type outcome struct {
	failed           bool
	log, stepSummary string
}

func newWorkflow(t *testing.T, file, time string, checkOut func(*testing.T, string)) *workflow {
	w := &workflow{t: t, time: time, checkOut: checkOut, artifacts: t.TempDir(), workspace: t.TempDir()}
	readYAML(t, file, w)
	return w
}

func (w *workflow) artifact(name string) string { return filepath.Join(w.artifacts, name) }

func (w *workflow) run(name string) (o outcome) {
	job := w.Jobs[name]
	require.NotEmpty(w.t, job.Steps)
	total := max(len(job.Strategy.Matrix.Shard), 1)
	for index := range total {
		m, temp := newMachine(w.t), w.t.TempDir()
		m.dir = w.workspace
		require.NoError(w.t, os.RemoveAll(m.dir))
		require.NoError(w.t, os.Mkdir(m.dir, 0o777))
		expand := strings.NewReplacer("${{ strategy.job-index }}", fmt.Sprint(index),
			"${{ strategy.job-total }}", fmt.Sprint(total), "${{ github.run_id }}", "19283746550",
			"${{ needs.date.outputs.date }}", "2026-06-01", "${{ needs.worker.outputs.date }}", "2026-06-01").Replace
		stepSummary := filepath.Join(temp, "step-summary")
		env := []string{"GITHUB_ACTIONS=true", "GITHUB_STEP_SUMMARY=" + stepSummary, "RUNNER_TEMP=" + temp,
			"GITHUB_OUTPUT=" + filepath.Join(temp, "output"), "GITHUB_BASE_REF=main"}
		for _, variables := range []map[string]string{w.Env, job.Env} {
			for name, value := range variables {
				env = append(env, name+"="+expand(value))
			}
		}
		failed := false
		for _, s := range job.Steps {
			switch {
			case failed && s.If == "", !failed && s.If == "failure()":
			case strings.HasPrefix(s.Uses, "actions/setup-go@"): // this machine's Go stands in
				env = append(env, "GOTOOLCHAIN=local")
			case s.Run == "":
				w.imitate(s, m.dir, expand(s.With["name"]))
			default:
				out, err := m.command(append(env, "TIME="+w.time), "bash", "-e", "-c", s.Run).CombinedOutput()
				w.t.Logf("%s %d: %s: %v\n%s", name, index, s.Run, err, strings.ReplaceAll(string(out), "::", ": :"))
				failed, o.log = err != nil, o.log+string(out)
			}
		}
		text, _ := os.ReadFile(stepSummary) // a job need not write one
		o.failed, o.stepSummary = o.failed || failed, o.stepSummary+string(text)
	}
	return o
}

func (w *workflow) imitate(s step, workspace, artifact string) {
	dir := filepath.Join(workspace, s.With["path"])
	switch action, _, _ := strings.Cut(s.Uses, "@"); action {
	case "actions/checkout":
		if s.With["repository"] != "" {
			checkOut(w.t, dir)
		} else {
			w.checkOut(w.t, dir)
		}
	case "actions/upload-artifact":
		require.NoError(w.t, os.RemoveAll(w.artifact(artifact)))
		require.NoError(w.t, os.CopyFS(w.artifact(artifact), os.DirFS(dir)))
	case "actions/download-artifact":
		require.Equal(w.t, "true", s.With["merge-multiple"])
		matches, err := filepath.Glob(w.artifact(s.With["pattern"]))
		require.NoError(w.t, err)
		for _, match := range matches {
			require.NoError(w.t, os.CopyFS(dir, os.DirFS(match)))
		}
	case "actions/cache", "actions/cache/restore", "actions/cache/save": // this machine's caches stand in
	default:
		w.t.Fatalf("cannot imitate %s", s.Uses)
	}
}
