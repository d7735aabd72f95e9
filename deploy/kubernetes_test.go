//go:build deploy

package deploy

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

func TestCronJobRunsTheJob(t *testing.T) {
	var job struct{ Spec map[string]any }
	var cron struct {
		Spec struct {
			Template struct{ Spec map[string]any } `yaml:"jobTemplate"`
		}
	}
	readYAML(t, "kubernetes/job.yaml", &job)
	readYAML(t, "kubernetes/cronjob.yaml", &cron)
	require.Equal(t, "Indexed", job.Spec["completionMode"])
	require.Equal(t, job.Spec, cron.Spec.Template.Spec)
	require.Less(t, job.Spec["activeDeadlineSeconds"], 24*60*60, "a stuck Job would block the next night's")
}

func TestUnwritableVolumeFailsAtOnce(t *testing.T) {
	m := newMachine(t)
	results := filepath.Join(m.dir, "results")
	require.NoError(t, os.WriteFile(results, nil, 0o666)) // not even root can make a folder in a file
	cmd := m.command([]string{"RESULTS=" + results, "JOB_UID=1", "JOB_NAME=soak", "JOB_COMPLETION_INDEX=4", "SHARDS=4", "MERGE_WAIT_SECONDS=7200"},
		"sh", filepath.Join(repository(t), "deploy", "racehunt-soak"))
	out, _ := cmd.CombinedOutput() // the status is checked below
	require.Equal(t, 2, cmd.ProcessState.ExitCode())
	require.Contains(t, string(out), "permissions.yaml")
}

// The real Job controller makes the pods, and the test plays their node.
func TestKubernetes(t *testing.T) {
	image, c, manifests := buildImage(t), startCluster(t), filepath.Join(repository(t), "deploy", "kubernetes")
	c.kubectl("apply", "--validate=strict", "--warnings-as-errors", "-f", manifests+"/settings.yaml", "-f", manifests+"/cronjob.yaml")
	c.kubectl("create", "--namespace=default", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", manifests+"/permissions.yaml")
	results := t.TempDir()
	set := func(hunt string) {
		c.kubectl("patch", "configmap", "racehunt-soak", "-p", fmt.Sprintf(`{"data": {"HUNT": %q, "RESULTS": %q}}`, hunt, results))
	}
	merged := func(job string) *summary.Summary {
		dirs, err := filepath.Glob(filepath.Join(results, job+"-*", "merged"))
		require.NoError(t, err)
		require.Len(t, dirs, 1)
		return readSummary(t, dirs[0])
	}

	set("-scenario subagent -iters 4M -workers 1")
	c.kubectl("create", "--validate=strict", "--warnings-as-errors", "-f", manifests+"/job.yaml")
	condition, log := c.playNode(image, "racehunt-soak", "1")
	require.Equal(t, "Complete", condition)
	require.Contains(t, log, "resuming the run", "the evicted shard")
	s := merged("racehunt-soak")
	require.Equal(t, summary.Pass, s.Verdict)
	require.EqualValues(t, 4_000_000, s.Iters)

	set("test -time 5s -workers 1 ./... -args -test.short")
	c.kubectl("create", "job", "nightly", "--from=cronjob/racehunt-soak")
	condition, _ = c.playNode(image, "nightly", "")
	require.Equal(t, "Failed", condition)
	s = merged("nightly")
	require.Empty(t, s.Reason)
	require.Len(t, s.Findings, 1)

	// No shard can start, and the merge does not wait its two hours for them.
	set("-scenario mistyped")
	c.kubectl("create", "job", "broken", "--from=cronjob/racehunt-soak")
	condition, log = c.playNode(image, "broken", "")
	require.Equal(t, "Failed", condition)
	require.Equal(t, 4, strings.Count(log, "unknown scenario"), "none is retried")
	require.Contains(t, log, "there is no shard to merge")
}

// buildImage follows the Dockerfile, with a folder for the image's root.
func buildImage(t *testing.T) machine {
	m := newMachine(t)
	root := m.dir
	text, err := os.ReadFile("Dockerfile")
	require.NoError(t, err)
	for line := range strings.Lines(string(text)) {
		verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch words := strings.Fields(rest); {
		case verb == "FROM":
			m.env = []string{"GOTOOLCHAIN=local"} // as Go's image has it
		case verb == "ENV" && !strings.HasPrefix(rest, "HOME="): // this machine's home has the caches
			m.env = append(m.env, rest)
		case verb == "WORKDIR":
			m.dir = filepath.Join(root, rest)
		case verb == "RUN":
			m.must("TMPDIR="+t.TempDir(), "sh", "-c", rest)
		case verb != "COPY":
		case words[0] == "--from=project":
			checkOutProject(t, filepath.Join(root, words[len(words)-1]))
			require.NoError(t, os.WriteFile(filepath.Join(root, words[len(words)-1], ".env"), nil, 0o666))
		case words[0] == "--from=source":
			project := filepath.Join(root, words[len(words)-1])
			require.NoError(t, os.CopyFS(project, os.DirFS(filepath.Join(root, words[len(words)-2]))))
			require.NoDirExists(t, filepath.Join(project, ".git"))
			require.NoFileExists(t, filepath.Join(project, ".env"))
		case words[1] == ".":
			checkOut(t, filepath.Join(root, words[2]))
		default:
			m.must("cp", filepath.Join(repository(t), words[1]), m.bin)
		}
	}
	return m
}

type pod struct {
	Metadata struct {
		Name   string
		Labels map[string]string
	}
	Spec struct {
		Containers []struct {
			Command []string
			EnvFrom []struct{ ConfigMapRef struct{ Name string } }
			Env     []struct {
				Name, Value string
				ValueFrom   struct{ FieldRef struct{ FieldPath string } }
			}
		}
	}
}

func (c cluster) get(value any, args ...string) {
	require.NoError(c, json.Unmarshal([]byte(c.kubectl(append([]string{"get", "-o=json"}, args...)...)), value))
}

func (c cluster) environment(p pod) (env []string) {
	container := p.Spec.Containers[0]
	for _, from := range container.EnvFrom {
		var settings struct{ Data map[string]string }
		c.get(&settings, "configmap", from.ConfigMapRef.Name)
		for name, value := range settings.Data {
			env = append(env, name+"="+value)
		}
	}
	for _, e := range container.Env {
		if label, ok := strings.CutPrefix(e.ValueFrom.FieldRef.FieldPath, "metadata.labels['"); ok {
			e.Value = p.Metadata.Labels[strings.TrimSuffix(label, "']")]
		}
		require.NotEmpty(c, e.Value, e.Name)
		env = append(env, e.Name+"="+e.Value)
	}
	return env
}

// playNode runs each pod's command as a process and reports its end, until the
// Job has ended too. It evicts the first pod with the given index.
func (c cluster) playNode(image machine, job, evict string) (condition, log string) {
	type end struct {
		name, output string
		status       int
		evicted      bool
	}
	started, ended := map[string]bool{}, make(chan end, 100)
	for deadline := time.Now().Add(10 * time.Minute); time.Now().Before(deadline); time.Sleep(time.Second) {
		var pods struct{ Items []pod }
		c.get(&pods, "pods", "-l=batch.kubernetes.io/job-name="+job)
		for _, p := range pods.Items {
			if started[p.Metadata.Name] {
				continue
			}
			cmd, output := image.command(c.environment(p), p.Spec.Containers[0].Command...), new(strings.Builder)
			cmd.Stdout, cmd.Stderr, started[p.Metadata.Name] = output, output, true
			require.NoError(c, cmd.Start())
			evicted := p.Metadata.Labels["batch.kubernetes.io/job-completion-index"] == evict
			if evicted {
				c.evict(cmd, evict)
				evict = ""
			}
			go func() {
				_ = cmd.Wait() // its status is reported
				ended <- end{p.Metadata.Name, output.String(), cmd.ProcessState.ExitCode(), evicted}
			}()
		}
		for len(ended) > 0 {
			e := <-ended
			c.Logf("%s: exit status %d\n%s", e.name, e.status, e.output)
			log += e.output
			phase, conditions := map[bool]string{true: "Succeeded", false: "Failed"}[e.status == 0], ""
			if e.evicted {
				conditions = `{"type": "DisruptionTarget", "status": "True"}`
			}
			c.kubectl("patch", "pod", e.name, "--subresource=status", "-p", fmt.Sprintf(`{"status": {"phase": %q, "conditions": [%s],
				"containerStatuses": [{"name": "soak", "state": {"terminated": {"exitCode": %d}}}]}}`, phase, conditions, e.status))
		}
		for condition := range strings.FieldsSeq(c.kubectl("get", "job", job, "-o=jsonpath={.status.conditions[*].type}")) {
			if condition == "Complete" || condition == "Failed" {
				return condition, log
			}
		}
	}
	c.Fatal("the Job did not end:\n" + c.kubectl("describe", "job", job))
	return "", ""
}

// evict sends a shard SIGTERM once it has a checkpoint.
func (c cluster) evict(cmd *exec.Cmd, index string) {
	var settings struct{ Data map[string]string }
	c.get(&settings, "configmap", "racehunt-soak")
	require.Eventually(c, func() bool {
		found, _ := filepath.Glob(filepath.Join(settings.Data["RESULTS"], "*", "shards", index, "checkpoint.json"))
		return len(found) > 0
	}, 5*time.Minute, 20*time.Millisecond)
	require.NoError(c, cmd.Process.Signal(syscall.SIGTERM))
}
