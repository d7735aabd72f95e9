package merge

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type edit = func(*summary.Summary, *runfolder.Folder)

// write makes the folder of shard index of 3, in which one test passed.
func write(t *testing.T, index int, edits ...edit) string {
	folder := &runfolder.Folder{Dir: t.TempDir()}
	s := &summary.Summary{Version: summary.Version, Seed: 7, Digest: "8000000000000001", Schedules: 10,
		Identity: summary.Identity{Settings: map[string]string{"-runs": "30"}, Code: "abc"},
		Shard:    summary.Shard{Index: index, Of: 3}, Command: fmt.Sprintf("racehunt test -shard %d/3 -runs 30", index),
		Tests: []summary.Test{{Package: "p", Name: "TestA", Verdict: summary.Pass, Schedules: 10, Orders: 2}}}
	require.NoError(t, folder.WriteJSON(runfolder.OrdersFile, runfolder.Orders{"p": {"TestA": {99, uint64(index)}}}))
	for _, edit := range edits {
		edit(s, folder)
	}
	s.Conclude()
	require.NoError(t, folder.WriteJSON(runfolder.SummaryFile, s))
	return folder.Dir
}

func finds(t *testing.T, signature string, schedule, preemptions int) edit {
	return func(s *summary.Summary, folder *runfolder.Folder) {
		s.Tests[0].Verdict = summary.Fail
		s.Findings = append(s.Findings, summary.Finding{Package: "p", Test: "TestA", Kind: "invariant", Signature: signature, Repeats: 2,
			Schedule: schedule, Preemptions: preemptions, Replayable: true, Replay: "findings/a/replay.json"})
		require.NoError(t, folder.Write("findings/a/replay.json", fmt.Append(nil, signature, preemptions)))
	}
}

func merged(t *testing.T, dirs ...string) (*summary.Summary, *runfolder.Folder) {
	out := &runfolder.Folder{Dir: filepath.Join(t.TempDir(), "merged")}
	s, err := Folders(t.Context(), out.Dir, dirs)
	require.NoError(t, err)
	return s, out
}

func TestCountsAddUp(t *testing.T) {
	s, _ := merged(t, write(t, 2), write(t, 0), write(t, 1))
	require.Equal(t, summary.Pass, s.Verdict)
	require.Equal(t, "8000000000000003", s.Digest)
	require.Equal(t, 30, s.Schedules)
	require.Equal(t, 4, s.Tests[0].Orders)
	require.Equal(t, "racehunt test -runs 30", s.Command)
	require.Zero(t, s.Shard)
}

func TestRepeatsBecomeOneFinding(t *testing.T) {
	s, out := merged(t, write(t, 0, finds(t, "x", 4, 3)), write(t, 1, finds(t, "x", 20, 1)), write(t, 2, finds(t, "y", 3, 5)))
	require.Equal(t, summary.Fail, s.Verdict)
	var got []string
	for _, f := range s.Findings {
		replay, err := os.ReadFile(out.Path(f.Replay))
		require.NoError(t, err)
		got = append(got, fmt.Sprint(string(replay), " first ", f.Schedule, " repeats ", f.Repeats))
	}
	require.Equal(t, []string{"y5 first 3 repeats 2", "x1 first 4 repeats 4"}, got)
}

func TestBadShardIsNamedAndNeverPasses(t *testing.T) {
	last := func(edit func(*summary.Summary)) []string {
		return []string{write(t, 2, func(s *summary.Summary, _ *runfolder.Folder) { edit(s) })}
	}
	for reason, dirs := range map[string][]string{
		"shard 2/3 is missing":             nil,
		"holds no run":                     {write(t, 2), t.TempDir()},
		"is repeated in":                   {write(t, 2), write(t, 2)},
		"-seed 8 instead of -seed 7":       last(func(s *summary.Summary) { s.Seed = 8 }),
		"no -runs instead of -runs 30":     last(func(s *summary.Summary) { s.Settings = nil }),
		"other code":                       last(func(s *summary.Summary) { s.Code = "abd" }),
		"-shard I/4 instead of -shard I/3": last(func(s *summary.Summary) { s.Shard.Of = 4 }),
		"no -shard instead of -shard I/3":  last(func(s *summary.Summary) { s.Shard = summary.Shard{} }),
		"is incomplete: interrupted":       last(func(s *summary.Summary) { s.Reason = "interrupted" }),
		"has not finished":                 last(func(s *summary.Summary) { s.Unfinished = true }),
		"makes no sense":                   last(func(s *summary.Summary) { s.Shard.Index = 3 }),
		"format version 2":                 last(func(s *summary.Summary) { s.Version = 2 }),
		"some tests were not explored":     last(func(s *summary.Summary) { s.Tests[0].Name = "TestB" }),
	} {
		t.Run(reason, func(t *testing.T) {
			s, _ := merged(t, append(dirs, write(t, 0), write(t, 1))...)
			require.Equal(t, summary.Incomplete, s.Verdict)
			require.Contains(t, s.Reason, reason)
			require.LessOrEqual(t, s.Schedules, 30)
		})
	}
}

func TestNoSummaryIsTakenAtItsWord(t *testing.T) {
	for reason, edit := range map[string]func(*summary.Summary){
		"its verdict is fail, but its tests make it pass": func(s *summary.Summary) { s.Verdict = summary.Fail },
		"its verdict is pass, but its tests make it fail": func(s *summary.Summary) { s.Tests[0].Verdict = summary.Fail },
		"its tests make it incomplete":                    func(s *summary.Summary) { s.Tests = nil },
		"the result of TestA makes no sense":              func(s *summary.Summary) { s.Tests[0].Verdict = "FAIL" },
		"a count is below zero":                           func(s *summary.Summary) { s.Schedules = -20 },
		"no code instead of code abc":                     func(s *summary.Summary) { s.Code = "" },
		"which it does not count as failed":               func(s *summary.Summary) { s.Findings = []summary.Finding{{Package: "p", Test: "TestA"}} },
	} {
		edited := &runfolder.Folder{Dir: write(t, 2)}
		s, err := edited.Summary()
		require.NoError(t, err)
		edit(s)
		require.NoError(t, edited.WriteJSON(runfolder.SummaryFile, s))
		s, _ = merged(t, write(t, 0), write(t, 1), edited.Dir)
		require.NotEqual(t, summary.Pass, s.Verdict, reason)
		require.Contains(t, s.Reason, reason)
	}
}

func TestFailedShardNeverMergesToPass(t *testing.T) {
	faulty := func(s *summary.Summary, _ *runfolder.Folder) { s.Tests[0].Expect = summary.Fail }
	s, _ := merged(t, write(t, 0, faulty, finds(t, "x", 3, 1)), write(t, 1, finds(t, "x", 4, 1)), write(t, 2))
	require.NotEqual(t, summary.Pass, s.Verdict)
}

func TestHugeFilesAreNotRead(t *testing.T) {
	for _, name := range []string{runfolder.SummaryFile, "findings/a/replay.json"} {
		dir := write(t, 2, finds(t, "x", 1, 1))
		require.NoError(t, os.Truncate(filepath.Join(dir, name), 2<<30))
		s, _ := merged(t, write(t, 0), write(t, 1), dir)
		require.Contains(t, s.Reason, "is too large: it has 2048 MiB")
	}
}

func TestFaultyVariantMustFailInSomeShard(t *testing.T) {
	faulty := func(s *summary.Summary, _ *runfolder.Folder) { s.Tests[0].Expect = summary.Fail }
	missed := []string{write(t, 0, faulty), write(t, 1, faulty)}
	alone, err := (&runfolder.Folder{Dir: missed[0]}).Summary()
	require.NoError(t, err)
	require.Equal(t, summary.Pass, alone.Verdict)

	s, _ := merged(t, append(missed, write(t, 2, faulty, finds(t, "x", 3, 1)))...)
	require.Equal(t, summary.Pass, s.Verdict)
	s, _ = merged(t, append(missed, write(t, 2, faulty))...)
	require.Equal(t, summary.Fail, s.Verdict)
	s, _ = merged(t, missed...)
	require.Equal(t, summary.Incomplete, s.Verdict, "the missing shard may have shown it")
}

func TestNoPathLeadsOutOfAShard(t *testing.T) {
	outside := t.TempDir()
	secret := filepath.Join(outside, "replay.json")
	require.NoError(t, os.WriteFile(secret, []byte("secret"), 0o666))
	named := func(path string) edit {
		return func(s *summary.Summary, _ *runfolder.Folder) { s.Findings[0].Replay = path }
	}
	for name, escape := range map[string]edit{
		"absolute": named(secret),
		"parent":   named("../" + filepath.Base(outside) + "/replay.json"),
		"top":      named(runfolder.OrdersFile),
		"link": func(_ *summary.Summary, f *runfolder.Folder) {
			require.NoError(t, os.Symlink(secret, f.Path("findings/a/z")))
		},
	} {
		s, out := merged(t, write(t, 0, finds(t, "x", 1, 1), escape), write(t, 1), write(t, 2))
		require.Contains(t, s.Reason, "cannot be copied", name)
		require.Equal(t, summary.Fail, s.Verdict)
		require.Empty(t, s.Findings[0].Replay)
		require.NoFileExists(t, out.Path("findings/a/z"))
	}
}

func TestLogMustAgreeWithItsSummary(t *testing.T) {
	logs := func(counted int64) edit {
		return func(s *summary.Summary, folder *runfolder.Folder) {
			s.Settings["-scenario"], s.Transients = "subagent", counted
			log, err := folder.NewTransientLog()
			require.NoError(t, err)
			require.NoError(t, log.Add([]byte(`{"tool":"read","lookups":2,"schedule":1}`+"\n")))
			require.NoError(t, log.Close())
		}
	}
	s, _ := merged(t, write(t, 0, logs(2)), write(t, 1, logs(2)), write(t, 2, logs(5)))
	require.Equal(t, summary.Incomplete, s.Verdict)
	require.Contains(t, s.Reason, "holds 2 lookups, but its summary counts 5")
	require.EqualValues(t, 6, s.Misses.ByTool["read"])
	s, _ = merged(t, write(t, 0, logs(2)), write(t, 1, logs(2)), write(t, 2, logs(1)))
	require.Contains(t, s.Reason, "lines that its summary does not count")
}

func TestNoRunIsOverwritten(t *testing.T) {
	dir := write(t, 0)
	_, err := Folders(t.Context(), dir, []string{dir, write(t, 1), write(t, 2)})
	require.ErrorIs(t, err, runfolder.ErrTaken)
}
