// Package baseline reads and writes the file of findings that a team has accepted.
//
// An entry with a conflict, or for a data race, accepts that bug through any caller or test of
// the package. At its own check, two of a conflict's lines are enough. Any other entry accepts
// only its check, in its test, subtest or Ginkgo spec. Tests that fail from one cause each have
// a line of their own.
//
// +stall after the kind accepts the failure only as long as a goroutine must be held up to cause
// it. Only an entry with +plain, or one for a data race, accepts a failure of the plain run.
//
// An entry has no line numbers; (#2) marks the second such line of a function. A finding must be
// explained before its conflict is known, which may go on for a minute after -time is up.
package baseline

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// Name is the file's usual name, in a module's root.
const Name = "racehunt.baseline"

const (
	header = `# Findings that racehunt test accepts; racehunt test -update-baseline rewrites this file.
# Each line is a package, a test, a kind of failure, and the code that it shows in.
`
	stallSuffix = "+stall"
	plainSuffix = "+plain"
	// conflictMark comes before an entry's Conflict.
	conflictMark = " | conflict: "
	// anyTest stands for the test of a data race, which any that reaches the code may show.
	anyTest = "*"
	// maxBytes is far above what a team can have read and accepted.
	maxBytes = 16 << 20
)

// An Entry is one accepted finding.
type Entry struct {
	Package, Test string // the test covers its subtests
	Kind          sched.Kind
	Stall         bool // it is accepted only as long as it needs one
	Plain         bool // it is a failure of the plain run, which no other entry excuses
	Where         string
	// Conflict quotes the lines that make the cause, if that is known. They then count in place of Test and Where.
	Conflict string
}

// KnownByPlace reports whether a fault's lines are its conflict. A data race's are, but one on a WaitGroup can have none.
func KnownByPlace(fault *wire.Fault) bool { return fault.Kind == sched.Race && len(fault.Where) > 0 }

// EntryOf returns the entry for a fault, whose place in the code is where.
func EntryOf(pkg, test string, fault *wire.Fault, where string, stall bool, conflict []string) Entry {
	if KnownByPlace(fault) {
		test, conflict = anyTest, nil
	}
	return Entry{Package: pkg, Test: text.Line(test), Kind: fault.Kind, Stall: stall, Where: oneLine(where), Conflict: oneLine(strings.Join(conflict, "; "))}
}

func oneLine(code string) string { return text.Squeeze(text.Line(code)) }

// OfPlainRun returns the entry for a failure that the plain run had in a test or subtest, after those lines had printed.
func OfPlainRun(pkg, test string, kind sched.Kind, lines []string) Entry {
	where := strings.Join(slices.Sorted(slices.Values(lines)), "; ")
	return Entry{Package: pkg, Test: text.Line(test), Kind: kind, Plain: true, Where: oneLine(where)}
}

func (e Entry) String() string {
	kind := string(e.Kind)
	if e.Stall {
		kind += stallSuffix
	}
	if e.Plain {
		kind += plainSuffix
	}
	line := strings.TrimSpace(strings.Join([]string{e.Package, e.Test, kind, e.Where}, "  "))
	if e.Conflict != "" {
		line += conflictMark + e.Conflict
	}
	return line
}

// Accepts reports whether e covers a finding.
func (e Entry) Accepts(finding Entry) bool {
	switch {
	case e.Package != finding.Package, e.Kind != finding.Kind, e.Plain != finding.Plain, e.Stall && !finding.Stall:
		return false
	case e.Conflict != "" && e.Conflict == finding.Conflict:
		return true
	}
	inTest := finding.Test == e.Test || e.Test == anyTest || !e.Plain && strings.HasPrefix(finding.Test, e.Test+"/")
	unknownCause := e.Conflict == "" || finding.Conflict == ""
	// A third line says what came before the two that conflict. It tells tests apart, but an edit nearby can change it.
	return inTest && e.Where == finding.Where && (unknownCause || e.commonLines(finding) >= 2)
}

// quotedLine matches one of a Conflict, up to its first semicolon.
var quotedLine = regexp.MustCompile(`(?:^|; )([\w.]+: [^;]*)`)

// commonLines counts those that two conflicts share, apart from the check.
func (e Entry) commonLines(other Entry) (n int) {
	theirs := quotedLine.FindAllStringSubmatch(other.Conflict, -1)
	for _, line := range quotedLine.FindAllStringSubmatch(e.Conflict, -1) {
		if slices.ContainsFunc(theirs, func(match []string) bool { return match[1] == line[1] }) && !strings.Contains(e.Where, line[1]) {
			n++
		}
	}
	return n
}

// A File is a baseline.
type File struct {
	Entries []Entry
	// comments are a team's own, by the entry below them. The last have the zero Entry.
	comments map[Entry]string
}

// Load reads the file at path. With optional, it need not exist.
func Load(path string, optional bool) (File, error) {
	file, err := os.Open(path)
	if optional && errors.Is(err, fs.ErrNotExist) {
		return File{}, nil
	}
	if err != nil {
		return File{}, fmt.Errorf("cannot read the baseline: %w", err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxBytes {
		return File{}, fmt.Errorf("%s is no baseline: it is larger than %d MB", path, maxBytes>>20)
	}
	f, err := read(file)
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func read(in io.Reader) (File, error) {
	f, comment := File{comments: map[Entry]string{}}, ""
	lines := bufio.NewScanner(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxBytes) // an entry quotes lines of code, which may be generated
	for n := 1; lines.Scan(); n++ {
		line := strings.TrimSpace(lines.Text())
		if line == "" || strings.Contains("\n"+header, "\n"+line+"\n") {
			continue
		}
		if line[0] == '#' {
			comment += line + "\n"
			continue
		}
		e, err := Parse(line)
		if err != nil {
			return File{}, fmt.Errorf("line %d: %w", n, err)
		}
		f.Entries, f.comments[e], comment = append(f.Entries, e), f.comments[e]+comment, ""
	}
	f.comments[Entry{}] = comment
	return f, lines.Err()
}

// Parse reads one line.
func Parse(line string) (Entry, error) {
	line, conflict, _ := strings.Cut(strings.Join(strings.Fields(line), " "), conflictMark)
	words := strings.Fields(line)
	if len(words) < 3 {
		return Entry{}, fmt.Errorf("it needs a package, a test and a kind of failure, but is %.80q", line)
	}
	kind, plain := strings.CutSuffix(words[2], plainSuffix)
	kind, stall := strings.CutSuffix(kind, stallSuffix)
	if !slices.Contains(sched.Kinds[:], sched.Kind(kind)) {
		return Entry{}, fmt.Errorf("%.40q is no kind of failure", words[2])
	}
	return Entry{words[0], words[1], sched.Kind(kind), stall, plain, strings.Join(words[3:], " "), conflict}, nil
}

// Bytes returns the file's text, sorted so that it merges well.
func (f File) Bytes() []byte {
	entries := slices.SortedFunc(slices.Values(f.Entries), func(a, b Entry) int { return strings.Compare(a.String(), b.String()) })
	data := []byte(header)
	for _, e := range slices.Compact(entries) {
		data = fmt.Appendf(data, "%s%s\n", f.comments[e], e)
	}
	return append(data, f.comments[Entry{}]...)
}
