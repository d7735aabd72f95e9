package runfolder

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"

	"github.com/racehunt/racehunt/internal/summary"
)

// memberSize is how much text makes a gzip member, give or take a line. Cutting
// by size alone gives one seed the same bytes with any number of workers.
const memberSize = 256 << 10

// A TransientLog writes transients.jsonl.gz in whole gzip members, so that it
// opens after a kill, and keeps count of what is in it.
type TransientLog struct {
	Misses summary.Misses

	file    *os.File
	size    int64
	pending []byte
	member  bytes.Buffer
	packer  *gzip.Writer
}

// NewTransientLog starts the folder's log.
func (f *Folder) NewTransientLog() (*TransientLog, error) {
	file, err := os.Create(f.Path(TransientsFile))
	if err != nil {
		return nil, err
	}
	l := &TransientLog{file: file, Misses: summary.Misses{ByTool: map[string]int64{},
		ByRemover: map[string]int64{}, ByPlace: map[string]int64{}, ByLength: map[int]int64{}}}
	l.packer, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	return l, l.write(nil)                                 // an empty file would be no gzip
}

// Add appends whole lines.
func (l *TransientLog) Add(lines []byte) error {
	for line := range bytes.Lines(lines) {
		var window struct {
			Tool      string `json:"tool"`
			RemovedBy string `json:"removed_by"`
			RemovedAt string `json:"removed_at"`
			Lookups   int64  `json:"lookups"`
			Length    int    `json:"length"`
		}
		if err := json.Unmarshal(line, &window); err != nil {
			return fmt.Errorf("a scenario logged %q: %w", line, err)
		}
		l.Misses.ByTool[window.Tool] += window.Lookups
		l.Misses.ByRemover[window.RemovedBy] += window.Lookups
		l.Misses.ByPlace[window.RemovedAt] += window.Lookups
		l.Misses.ByLength[window.Length] += window.Lookups
		if l.pending = append(l.pending, line...); len(l.pending) >= memberSize {
			if err := l.Flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Flush writes out the lines that are held back.
func (l *TransientLog) Flush() error {
	if len(l.pending) == 0 {
		return nil
	}
	err := l.write(l.pending)
	if err == nil {
		l.pending = l.pending[:0]
	}
	return err
}

func (l *TransientLog) write(text []byte) error {
	l.member.Reset()
	l.packer.Reset(&l.member)
	_, _ = l.packer.Write(text) // to memory
	_ = l.packer.Close()
	if _, err := l.file.WriteAt(l.member.Bytes(), l.size); err != nil {
		_ = l.file.Truncate(l.size) // a full disk may have taken half of it
		return err
	}
	l.size += int64(l.member.Len())
	return nil
}

// Close flushes and closes the log.
func (l *TransientLog) Close() error { return cmp.Or(l.Flush(), l.file.Close()) }
