package check

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/pairing"
)

// Report is the result for all files, and the document that -json prints.
type Report struct {
	Files []*File `json:"files"`
	// Skipped lists the files of a folder that hold no conversation.
	Skipped []string `json:"skipped,omitempty"`
}

// File is the result for one file.
type File struct {
	Name   string         `json:"file"`
	Format pairing.Format `json:"format"`
	// Verdict is "pass", "fail", or "incomplete" if Error is set.
	Verdict       string    `json:"verdict"`
	Error         string    `json:"error,omitempty"`
	Conversations int       `json:"conversations"`
	Messages      int       `json:"messages"`
	Calls         int       `json:"calls"`
	Notes         []string  `json:"notes,omitempty"`
	Findings      []Finding `json:"findings"`
	// Unchecked lists what the file holds that was not judged. Notes says the
	// same in sentences.
	Unchecked []Unchecked `json:"unchecked"`

	shown display
}

// Unchecked is a [pairing.Unchecked], with the names that it has in JSON.
// Line is that of the first, and IDs has up to five.
type Unchecked struct {
	What    string   `json:"what"`
	Count   int      `json:"count"`
	Line    int      `json:"line"`
	IDs     []string `json:"ids,omitempty"`
	Unknown bool     `json:"not_understood"`
}

// Finding is a breach of pairing, with its place in the file.
type Finding struct {
	Rule         pairing.Rule     `json:"rule"`
	Severity     pairing.Severity `json:"severity"`
	CallID       string           `json:"call_id"`
	Tool         string           `json:"tool"`
	Where        string           `json:"where"`
	Line         int              `json:"line"`
	Index        int              `json:"index"`
	Conversation string           `json:"conversation,omitempty"`
	Message      string           `json:"message"`
	Scenarios    []string         `json:"scenarios,omitempty"`
}

// Run checks the files and folders in paths; "-" is stdin. An empty format
// means that each file's is recognised.
func Run(paths []string, format pairing.Format, stdin io.Reader) *Report {
	r := &Report{Files: []*File{}}
	for _, path := range paths {
		if path == "-" {
			file, _ := checkStream(path, stdin, format)
			r.Files = append(r.Files, file)
		} else if info, err := os.Stat(path); err == nil && info.IsDir() {
			r.addFolder(path, format)
		} else {
			file, _ := checkFile(path, format)
			r.Files = append(r.Files, file)
		}
	}
	return r
}

// ExitStatus is 2 if a file could not be checked, else 1 if any has an error.
func (r *Report) ExitStatus() int {
	status := 0
	for _, f := range r.Files {
		if f.Error != "" {
			return 2
		}
		if f.count(pairing.Error) > 0 {
			status = 1
		}
	}
	return status
}

var extensions = []string{".json", ".jsonl", ".ndjson", ".har", ".yaml", ".yml"}

func (r *Report) addFolder(folder string, format pairing.Format) {
	before := len(r.Files)
	// The separator makes WalkDir follow a folder that is itself a link.
	_ = filepath.WalkDir(folder+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			r.Files = append(r.Files, newFile(path).fail(err))
			return nil
		}
		// "._name" holds macOS's metadata for name, not JSON.
		if !slices.Contains(extensions, strings.ToLower(filepath.Ext(path))) || strings.HasPrefix(entry.Name(), "._") {
			return nil
		}
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			return nil
		}
		if file, err := checkFile(path, format); errors.Is(err, pairing.ErrNoConversation) {
			r.Skipped = append(r.Skipped, path)
		} else {
			r.Files = append(r.Files, file)
		}
		return nil
	})
	if len(r.Files) == before {
		r.Files = append(r.Files, newFile(folder).fail(errors.New("no conversation recognised in any file of this folder that ends in "+strings.Join(extensions, ", "))))
	}
}

func checkFile(path string, format pairing.Format) (*File, error) {
	in, err := os.Open(path)
	if err != nil {
		return newFile(path).fail(err), err
	}
	defer in.Close()
	return checkStream(path, in, format)
}

func newFile(name string) *File {
	return &File{Name: name, Verdict: "pass", Findings: []Finding{}, Unchecked: []Unchecked{}}
}

func (f *File) fail(err error) *File {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // the name is printed anyway
	}
	f.Verdict, f.Error = "incomplete", err.Error()
	switch {
	case errors.Is(err, pairing.ErrAmbiguousFormat):
		f.Error += "; say which with -format"
	case errors.Is(err, pairing.ErrNoConversation):
		f.Error += "; racehunt check -help lists the formats"
	}
	return f
}

func (f *File) add(c *pairing.Conversation) {
	f.Conversations++
	f.Messages += len(c.Messages)
	f.Calls += c.Count(pairing.Call) + c.Count(pairing.HostedCall)
	shapes := evidence{Conversation: c}
	for _, found := range c.Check() {
		where := fmt.Sprintf("line %d, message %d", found.Line, found.Index)
		if c.Name != "" {
			where += " of " + c.Name
		}
		finding := Finding{
			Rule: found.Rule, Severity: found.Severity, CallID: found.CallID, Tool: found.Tool,
			Where: where, Line: found.Line, Index: found.Index, Conversation: c.Name, Message: found.Message,
		}
		if found.Severity == pairing.Error {
			f.Verdict, finding.Scenarios = "fail", shapes.leads(found)
		}
		f.Findings = append(f.Findings, finding)
		f.shown.add(finding, c, found.Block)
	}
}

func (f *File) count(severity pairing.Severity) int {
	n := 0
	for i := range f.Findings {
		if f.Findings[i].Severity == severity {
			n++
		}
	}
	return n
}
