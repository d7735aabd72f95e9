package finding

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/text"

	"github.com/racehunt/racehunt/internal/finding/replay"
	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// The files in a finding's directory, beside those that the test attached.
const (
	replayFile      = "replay.json"
	traceFile       = "trace.json"
	explanationFile = "explanation.txt"
	outputFile      = "output.txt"
	patchFile       = "proof.patch"
)

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_.]+`)

// fileName returns a name that suits any file system, and a finding alone.
func fileName(t *runner.Target, kind, key string) string {
	sum := sha256.Sum256([]byte(t.PackageName() + "\x00" + t.Name() + "\x00" + key))
	return fmt.Sprintf("%s-%s-%x", nameStem(t), kind, sum[:4])
}

// findingDir returns a finding's directory in the run's folder.
func findingDir(t *runner.Target, fault *wire.Fault) string {
	subtest := strings.TrimPrefix(fault.Test, wire.TopLevel(fault.Test))
	return runfolder.FindingsDir + "/" + fileName(t, string(fault.Kind), fault.Signature()+subtest) + "/"
}

func nameStem(t *runner.Target) string {
	name := unsafeInName.ReplaceAllString(t.Name(), "-")
	return name[:min(len(name), 80)]
}

// write writes the finding's files, unless there is no folder. Replayed names
// the file that it came from, if it did.
func (s *story) write(folder *runfolder.Folder, scheduled, save bool, replayed string) (*Explained, error) {
	fault, at := s.result.Fault, s.place
	if !at.Own || len(s.run.Race) > 0 {
		at = s.failedAt()
	}
	shrunk := *s.found
	shrunk.Fault, shrunk.Stall = *fault, time.Duration(s.result.Stall)
	f := Summarize(s.target, &shrunk)
	f.Message, f.Preemptions, f.Steps, f.Replay = s.shownMessage(), s.result.Preemptions, s.result.Steps, replayed
	f.Replayable, f.Caveat, f.Cause = s.caveat == "", s.caveat, s.causeLine()
	f.ReplayWith, f.CauseID = replayWith(s.target), s.causeID()
	if at.Own {
		f.File, f.Line = at.File, at.Line
	}
	if folder == nil {
		if replayed != "" {
			s.closing = append(s.closing, "Replay: "+replayCommand(s.target, replayed))
		}
		return &Explained{Summary: f, Text: s.text(), Case: s.proofCase()}, nil
	}

	dir := findingDir(s.target, fault)
	files := map[string][]byte{}
	if s.result.Output != "" {
		files[outputFile] = []byte(s.result.Output)
	}
	var attached []string
	for _, file := range s.result.Files {
		name := attachmentName(file.Name, files)
		files[name], f.Files, attached = file.Data, append(f.Files, dir+name), append(attached, name)
	}
	if len(attached) > 0 {
		s.closing = append(s.closing, "Beside the replay file: "+text.List(attached, 5)+".")
	}
	// The directory may be moved, so nothing in it says where it is.
	files[explanationFile] = []byte(text.Text(s.text()))
	var err error
	if files[traceFile], err = json.Marshal(s.traceFile()); err != nil {
		return nil, err
	}
	f.Trace, f.Replay = dir+traceFile, ""
	if scheduled {
		f.Replay = dir + replayFile
		files[replayFile] = replay.New(s.target, s.result, s.message(), s.run).Bytes()
		if save {
			s.closing = append(s.closing, s.save(files[replayFile]))
		}
		verb := "Replay: "
		if !f.Replayable {
			verb = "Try again: "
		}
		s.closing = append(s.closing, verb+replayCommand(s.target, folder.Path(f.Replay)))
	}
	for name, data := range files {
		if err := folder.Write(dir+name, data); err != nil {
			return nil, err
		}
	}
	if s.result.Stall > 0 && replayed == "" && s.target.Scenario == "" {
		return &Explained{Summary: f, Text: s.brief(), Case: s.proofCase()}, nil
	}
	return &Explained{Summary: f, Text: s.text(), Case: s.proofCase()}, nil
}

// attachmentName keeps a test's own choice of name inside the finding's directory, and off its other files.
func attachmentName(wanted string, taken map[string][]byte) string {
	base := strings.Trim(unsafeInName.ReplaceAllString(path.Base(filepath.ToSlash(wanted)), "-"), ".-")
	base = cmp.Or(base[max(len(base)-100, 0):], "attachment")
	used := []string{replayFile, traceFile, explanationFile, outputFile, patchFile}
	for name := range taken {
		used = append(used, strings.ToLower(name))
	}
	name := base
	for n := 2; slices.Contains(used, strings.ToLower(name)); n++ {
		name = fmt.Sprint(n, "-", base)
	}
	return name
}

func (s *story) traceFile() *trace.File {
	file := &trace.File{Version: trace.Version, Failing: s.run, Passing: s.passing, Decisive: s.decisive, Key: s.key,
		Notes: s.allNotes(), Failure: s.failure(), FailedAt: s.run.AddStack(s.failedStack())}
	file.Failed, file.Earlier = s.run.Failed, s.earlier
	file.Lead, file.Marks, file.Held = s.lead(), s.marks(), s.held
	if len(s.waits) > 0 && len(s.waits[0].steps) > 0 {
		file.Failed = s.waits[0].steps[0]
	}
	if s.decisive != "" {
		file.Switch = s.contrast.Switch
	}
	if len(s.key) > 0 {
		file.Window = []int{min(slices.Min(s.key), cmp.Or(file.Switch, s.key[0])), slices.Max(s.key)}
	}
	file.Sources = s.source.Excerpts(s.run, s.passing)
	return file
}

// replayCommand returns the command that replays the file from where the user stands.
func replayCommand(t *runner.Target, file string) string {
	var words []string
	if t.Flags.Chdir != "" {
		words = append(words, "-C", t.Flags.Chdir)
	}
	return summary.Finding{ReplayWith: replayWith(t)}.ReplayCommand(file, words...)
}

// replayWith returns those of the user's words that a replay needs, and a file may not carry.
func replayWith(t *runner.Target) []string {
	if t.Scenario != "" {
		return nil
	}
	words := slices.Clone(t.Flags.Files)
	if len(words) == 0 && !inCurrentModule(t) {
		words = append(words, "-package", t.Package.ImportPath)
	}
	for _, flag := range t.Flags.Shaping() {
		words = append(words, flag.String())
	}
	if t.Test.HasRealSetUp() {
		words = append(words, "-repeat-setup")
	}
	if t.Flags.Short {
		words = append(words, "-short")
	}
	if len(t.Flags.Args) > 0 {
		words = append(append(words, "-args"), t.Flags.Args...)
	}
	return words
}

func inCurrentModule(t *runner.Target) bool {
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.Rel(t.Package.Module.Dir, dir)
	}
	return err == nil && filepath.IsLocal(dir)
}
