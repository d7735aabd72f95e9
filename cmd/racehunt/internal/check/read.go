package check

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/racehunt/racehunt/pairing"
)

// maxHeld is the largest input that is held in memory, as it must be to be read
// as YAML or markdown, to be mended, or to be read again from a pipe.
const maxHeld = pairing.MaxLineBytes

var errTooLarge = errors.New("larger than the limit of 100 MiB")

// source is an input that can be read more than once.
type source struct {
	in   io.Reader
	file *os.File     // in, if it is a regular file
	from int64        // where that stood at first
	seen bytes.Buffer // otherwise what has been read
	lost bool         // that passed maxHeld, and was let go
}

func newSource(in io.Reader) *source {
	s := &source{in: in}
	if file, ok := in.(*os.File); ok {
		info, statErr := file.Stat()
		from, seekErr := file.Seek(0, io.SeekCurrent)
		if statErr == nil && seekErr == nil && info.Mode().IsRegular() {
			s.file, s.from = file, from
		}
	}
	return s
}

func (s *source) Read(p []byte) (int, error) {
	n, err := s.in.Read(p)
	switch {
	case s.file != nil, s.lost:
	case s.seen.Len()+n > maxHeld:
		s.seen, s.lost = bytes.Buffer{}, true
	default:
		s.seen.Write(p[:n])
	}
	return n, err
}

// text returns the input from its start, as UTF-8.
func (s *source) text() (io.Reader, error) {
	if s.lost {
		return nil, errTooLarge
	}
	if s.file != nil {
		if _, err := s.file.Seek(s.from, io.SeekStart); err != nil {
			return nil, err
		}
	}
	const bufferSize = 256 << 10
	raw := bufio.NewReaderSize(io.MultiReader(bytes.NewReader(s.seen.Bytes()), s), bufferSize)
	return transform.NewReader(raw, unicode.BOMOverride(transform.Nop)), nil
}

func (s *source) whole() ([]byte, error) {
	r, err := s.text()
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(r, maxHeld+1))
	if len(data) > maxHeld {
		return nil, errTooLarge
	}
	return data, err
}

// reading is the outcome of one way to read an input.
type reading struct {
	*File
	err error
}

type readFunc func(io.Reader, pairing.Format, func(*pairing.Conversation)) (pairing.Summary, error)

func read(name string, r io.Reader, format pairing.Format, with readFunc) reading {
	f := newFile(name)
	summary, err := with(r, format, f.add)
	f.Format = summary.Format
	for _, u := range summary.Unchecked {
		f.Unchecked = append(f.Unchecked, Unchecked(u))
		f.Notes = append(f.Notes, "not checked: "+u.String())
	}
	return reading{f, err}
}

func (r reading) broken() bool { return errors.Is(r.err, pairing.ErrBrokenJSON) }

func checkStream(name string, in io.Reader, format pairing.Format) (*File, error) {
	r := readAnyForm(name, newSource(in), format)
	if r.err != nil {
		r.fail(r.err)
	}
	return r.File, r.err
}

// readAnyForm streams the input as JSON. Only if it is none does it try the forms
// in which people paste and record JSON, and last a log with torn lines.
func readAnyForm(name string, s *source, format pairing.Format) reading {
	text, err := s.text()
	if err != nil {
		return reading{newFile(name), err}
	}
	best := read(name, text, format, pairing.Read)
	if !best.broken() {
		return best
	}
	if data, err := s.whole(); err == nil {
		clean, err := toJSON(data)
		if err != nil && isYAMLName(name) {
			return reading{newFile(name), explainYAML(data, err)}
		}
		if !bytes.Equal(clean, data) {
			best = read(name, bytes.NewReader(clean), format, pairing.Read)
		}
	}
	if text, err := s.text(); best.broken() && err == nil {
		if lines := read(name, text, format, pairing.ReadLines); !lines.broken() && lines.Conversations > 0 {
			// An error that the other lines prove is the more useful answer.
			if lines.Verdict == "fail" && errors.Is(lines.err, pairing.ErrTornLine) {
				lines.err = nil
			}
			return lines
		}
	}
	return best
}

func isYAMLName(name string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(name)))
}

// explainYAML tells a broken cassette from YAML of some other kind, such as a
// template, which a folder may well hold.
func explainYAML(data []byte, err error) error {
	if bytes.Contains(data, []byte("interactions:")) || bytes.Contains(data, []byte("messages")) {
		return err
	}
	return pairing.ErrNoConversation
}
