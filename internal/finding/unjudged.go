package finding

import (
	"github.com/racehunt/racehunt/internal/finding/replay"
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner"
)

// Keep writes only the replay file of a failure that is still to be judged, and returns
// what the summary says of it. The file is returned too, if it may be run again.
func Keep(t *runner.Target, f *judge.Finding, folder *runfolder.Folder) (summary.Finding, *replay.File, error) {
	s, kept := newStory(t, f.First), Summarize(t, f)
	kept.Message, kept.Replay, kept.ReplayWith = s.message(), findingDir(t, &f.Fault)+"unjudged-"+replayFile, replayWith(t)
	file := replay.New(t, f.First, kept.Message, s.run)
	err := folder.Write(kept.Replay, file.Bytes())
	if !canRerun(f) {
		file = nil
	}
	return kept, file, err
}
