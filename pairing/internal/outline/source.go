package outline

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Limits on the input. Past any, reading stops with an [Error].
const (
	MaxLine  = 100 << 20 // bytes in a line, and in any one value or run of space
	MaxDepth = 10000     // nested arrays and objects; the tokenizer's own limit
	MaxWidth = 1_000_000 // values that are kept of one array or object

	// Beyond freeValues, a value is kept for at most every bytesPerValue of the input.
	freeValues, bytesPerValue = 1_000_000, 6
)

// Error is a fault in the input, with its place.
type Error struct {
	Line   int
	Column int // in bytes, from 1; 0 if unknown
	Reason string
	Cause  error // ErrSyntax, or nil
}

// TooWide is the error for an array or object that passes [MaxWidth] on that line.
func TooWide(line int) error {
	return &Error{Line: line, Reason: "too many values: the limit is a million in one array or object"}
}

// ErrSyntax is the cause of an [Error] that is not about a limit.
var ErrSyntax = errors.New("broken JSON")

func (e *Error) Unwrap() error { return e.Cause }

func (e *Error) Error() string {
	if e.Column == 0 {
		return fmt.Sprintf("line %d: %s", e.Line, e.Reason)
	}
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Reason)
}

const chunkSize = 64 << 10

// source turns offsets into lines. The tokenizer asks for more only when it
// has used up what it has, so the newlines of the latest chunk are enough.
type source struct {
	r        io.Reader
	consumed func() int64 // how far the tokenizer has got

	offset    int64   // bytes read
	newlines  []int64 // offsets of those in the latest chunk
	passed    int     // how many of those lineOf has passed
	before    int     // newlines in earlier chunks
	lineStart int64   // offset of the line on which the latest chunk begins

	inkEnd             int64 // offset just past the last byte that is not space
	inkLine, inkColumn int   // its line and column
}

func (s *source) Read(p []byte) (int, error) {
	line, column := s.position(s.offset)
	pending := int(s.offset - s.consumed())
	room := MaxLine - max(column-1, pending)
	if room < 0 {
		return 0, &Error{Line: line, Reason: fmt.Sprintf("a line or value is longer than the limit of %d MiB", MaxLine>>20)}
	}
	// The tokenizer touches all of an unfinished value before each read, so
	// reads grow with it.
	n, err := s.r.Read(p[:min(len(p), max(chunkSize, pending/4), room+1)])
	if n > 0 {
		s.note(p[:n])
	}
	return n, err
}

func (s *source) note(chunk []byte) {
	if n := len(s.newlines); n > 0 {
		s.before += n
		s.lineStart = s.newlines[n-1] + 1
		s.newlines, s.passed = s.newlines[:0], 0
	}
	for at := 0; ; at++ {
		i := bytes.IndexByte(chunk[at:], '\n')
		if i < 0 {
			break
		}
		at += i
		s.newlines = append(s.newlines, s.offset+int64(at))
	}
	if ink := len(bytes.TrimRight(chunk, " \t\r\n")); ink > 0 {
		s.inkEnd = s.offset + int64(ink)
		s.inkLine, s.inkColumn = s.position(s.inkEnd)
	}
	s.offset += int64(len(chunk))
}

// lineOf is position's line, for offsets that do not go back within a chunk.
func (s *source) lineOf(offset int64) int {
	for s.passed < len(s.newlines) && s.newlines[s.passed] < offset {
		s.passed++
	}
	return s.before + s.passed + 1
}

func (s *source) position(offset int64) (line, column int) {
	n, _ := slices.BinarySearch(s.newlines, offset)
	start := s.lineStart
	if n > 0 {
		start = s.newlines[n-1] + 1
	}
	return s.before + n + 1, int(max(offset-start, 0)) + 1
}

// blankFrom reports whether only space is left from offset on. It may read on.
func (s *source) blankFrom(offset int64) bool {
	buf := make([]byte, 4096)
	for s.inkEnd <= offset {
		if _, err := s.Read(buf); err != nil {
			return errors.Is(err, io.EOF) && s.inkEnd <= offset
		}
	}
	return false
}
