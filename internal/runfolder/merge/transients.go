package merge

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

// A cursor is at one line of a shard's transient log.
type cursor struct {
	from    *shard
	lines   *bufio.Reader
	line    []byte
	window  runfolder.Window
	lookups int64 // so far
}

// joinLogs merges the shards' logs by schedule, holding one line of each at a
// time. The log of one scenario comes out as one run would have written it.
func (m *merger) joinLogs(ctx context.Context) (*summary.Misses, error) {
	log, err := m.out.NewTransientLog()
	if err != nil {
		return nil, err
	}
	var cursors []*cursor // by schedule
	insert := func(c *cursor) {
		i, _ := slices.BinarySearchFunc(cursors, c, func(a, b *cursor) int { return cmp.Compare(a.window.Schedule, b.window.Schedule) })
		cursors = slices.Insert(cursors, i, c)
	}
	for _, part := range m.shards {
		file, err := part.folder.Open(runfolder.TransientsFile)
		if err != nil {
			m.unreadable(part, err)
			continue
		}
		defer file.Close()
		if text, err := gzip.NewReader(file); err != nil {
			m.unreadable(part, err)
		} else if c := (&cursor{from: part, lines: bufio.NewReader(text)}); m.advance(c) {
			insert(c)
		}
	}
	for len(cursors) > 0 && err == nil {
		c := cursors[0]
		cursors = slices.Delete(cursors, 0, 1)
		more := true
		for schedule := c.window.Schedule; more && c.window.Schedule == schedule && err == nil; more = m.advance(c) {
			err = log.AddWindow(c.window, c.line)
		}
		if more {
			insert(c)
		}
		if ctx.Err() != nil {
			err = errors.New("interrupted")
		}
	}
	return log.Misses(), cmp.Or(err, log.Close())
}

// advance moves c to its next line, and reports whether there is one.
func (m *merger) advance(c *cursor) bool {
	// The log of a killed shard runs a little ahead of its summary, or behind.
	if c.from.Unfinished && c.lookups >= c.from.Transients {
		return false
	}
	var err error
	if c.line, err = c.lines.ReadSlice('\n'); errors.Is(err, io.EOF) && len(c.line) == 0 {
		if c.lookups != c.from.Transients && !c.from.Unfinished {
			m.problem("the transient log of %s holds %d lookups, but its summary counts %d", c.from, c.lookups, c.from.Transients)
		}
		return false
	}
	if c.window = (runfolder.Window{}); err == nil {
		err = json.Unmarshal(c.line, &c.window)
	}
	if err != nil {
		m.unreadable(c.from, err)
	}
	// So the summary bounds the work, however much text the log unpacks to.
	if c.lookups += c.window.Lookups; err == nil && (c.window.Lookups < 1 || c.lookups > c.from.Transients && !c.from.Unfinished) {
		m.problem("the transient log of %s holds lines that its summary does not count", c.from)
		return false
	}
	return err == nil
}

func (m *merger) unreadable(part *shard, err error) {
	m.problem("the transient log of %s cannot be read: %v", part, err)
}
