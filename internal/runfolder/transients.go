package runfolder

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"os"

	"github.com/go-json-experiment/json"

	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

// memberSize is how much text makes a gzip member, give or take a line. Cutting
// by size alone gives one seed the same bytes with any number of workers.
const memberSize = 256 << 10

// A TransientLog writes transients.jsonl.gz in whole gzip members, so that it
// opens after a kill, and keeps count of what is in it. After a failed write it
// takes no more lines.
type TransientLog struct {
	misses  summary.Misses
	file    *os.File
	size    int64
	pending []byte
	packer  *gzip.Writer
	err     error
}

// A LogMark is a point in a TransientLog from which it can go on.
type LogMark struct {
	Size    int64  // of the file
	Pending []byte // the lines that were not in it yet, compressed
	Misses  summary.Misses
}

// NewTransientLog starts the folder's log.
func (f *Folder) NewTransientLog() (*TransientLog, error) {
	file, err := os.Create(f.Path(TransientsFile))
	if err != nil {
		return nil, err
	}
	l := newLog(file)
	if err := l.write(nil); err != nil { // an empty file would be no gzip
		return nil, cmp.Or(err, file.Close())
	}
	return l, nil
}

// ResumeTransientLog opens the folder's log, less all that came after the mark.
func (f *Folder) ResumeTransientLog(mark *LogMark) (*TransientLog, error) {
	file, err := os.OpenFile(f.Path(TransientsFile), os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	l := newLog(file)
	if err := l.rewind(mark); err != nil {
		return nil, cmp.Or(err, file.Close())
	}
	return l, nil
}

func newLog(file *os.File) *TransientLog {
	l := &TransientLog{file: file, misses: copyOf(summary.Misses{})}
	l.packer, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	return l
}

func (l *TransientLog) rewind(mark *LogMark) error {
	info, err := l.file.Stat()
	if err != nil {
		return err
	}
	if info.Size() < mark.Size {
		return fmt.Errorf("%s has lost its end: it has %d bytes, and had %d", l.file.Name(), info.Size(), mark.Size)
	}
	text, err := gzip.NewReader(bytes.NewReader(mark.Pending))
	if err == nil {
		l.pending, err = io.ReadAll(text)
	}
	if err != nil {
		return fmt.Errorf("%s is damaged: %w", CheckpointFile, err)
	}
	l.size, l.misses = mark.Size, copyOf(mark.Misses)
	return l.file.Truncate(l.size)
}

// Mark returns the present point. It is safe from a power cut after Sync.
func (l *TransientLog) Mark() (*LogMark, error) {
	return &LogMark{Size: l.size, Pending: l.pack(l.pending), Misses: *l.Misses()}, l.err
}

// Sync waits for the disk. It may be called beside the other methods.
func (l *TransientLog) Sync() error { return l.file.Sync() }

// Misses returns the counts so far.
func (l *TransientLog) Misses() *summary.Misses { return new(copyOf(l.misses)) }

func copyOf(m summary.Misses) summary.Misses {
	return summary.Misses{ByTool: copyMap(m.ByTool), ByRemover: copyMap(m.ByRemover),
		ByPlace: copyMap(m.ByPlace), ByLength: copyMap(m.ByLength)}
}

// copyMap, unlike maps.Clone, never returns nil.
func copyMap[K comparable](m map[K]int64) map[K]int64 { return maps.Collect(maps.All(m)) }

// A Window is one line of the log, as far as racehunt reads it back.
type Window struct {
	Tool      string `json:"tool"`
	RemovedBy string `json:"removed_by"`
	RemovedAt string `json:"removed_at"`
	Lookups   int64  `json:"lookups"`
	Length    int    `json:"length"`
	Schedule  int    `json:"schedule"`
}

// Add appends whole lines.
func (l *TransientLog) Add(lines []byte) error {
	var w Window
	for line := range bytes.Lines(lines) {
		w = Window{}
		if err := json.Unmarshal(line, &w); err != nil {
			l.err = fmt.Errorf("a scenario logged %q: %w", line, err)
		}
		if err := l.AddWindow(w, line); err != nil {
			return err
		}
	}
	return nil
}

// AddWindow appends one line, which has been parsed already.
func (l *TransientLog) AddWindow(w Window, line []byte) error {
	if l.err != nil {
		return l.err
	}
	l.misses.ByTool[w.Tool] += w.Lookups
	l.misses.ByRemover[w.RemovedBy] += w.Lookups
	l.misses.ByPlace[w.RemovedAt] += w.Lookups
	l.misses.ByLength[w.Length] += w.Lookups
	if l.pending = append(l.pending, line...); len(l.pending) >= memberSize {
		return l.flush()
	}
	return nil
}

func (l *TransientLog) flush() error {
	if len(l.pending) > 0 && l.err == nil {
		l.err = l.write(l.pending)
		l.pending = l.pending[:0]
	}
	return l.err
}

func (l *TransientLog) pack(text []byte) []byte {
	var member bytes.Buffer
	l.packer.Reset(&member)
	_, _ = l.packer.Write(text) // to memory
	_ = l.packer.Close()
	return member.Bytes()
}

func (l *TransientLog) write(text []byte) error {
	n, err := l.file.WriteAt(l.pack(text), l.size)
	if err != nil {
		_ = l.file.Truncate(l.size) // a full disk may have taken half of it
		return err
	}
	l.size += int64(n)
	return nil
}

// Close writes out the lines that are held back, and closes the log.
func (l *TransientLog) Close() error { return cmp.Or(l.flush(), l.file.Sync(), l.file.Close()) }
