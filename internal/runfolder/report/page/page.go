// Package page writes report.html: one file that needs no network.
package page

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"html/template"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/pairing"
)

// File is the page's name in a run's folder.
const File = runfolder.PageFile

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	style string
	//go:embed lanes.js
	lanesScript string
	//go:embed overview.js
	overviewScript string
	//go:embed finding.js
	findingScript string
	//go:embed page.js
	pageScript string

	page = template.Must(template.New(File).Parse(layout))
)

// Terminal is what the terminal says of a run. The page repeats it, and works none of it out again.
type Terminal struct {
	Headline string
	Closing  string                     // its last lines
	Depth    func(summary.Test) string  // how far a test was checked
	Fails    func(summary.Finding) bool // whether a finding is among those that the headline counts
}

// A run is what the page shows of one beyond its summary.
type run struct {
	Headline string   `json:"headline"`
	Closing  string   `json:"closing"`
	Depths   []string `json:"depths"` // of the summary's tests
	Fails    []bool   `json:"fails"`  // of its findings
}

// An extra is what the page shows of a failure beyond its summary. Files that are much alike within are gzipped.
type extra struct {
	Trace        []byte       `json:"trace,omitempty"`
	Replay       []byte       `json:"replay,omitempty"`
	Command      string       `json:"command,omitempty"` // that replays it, with pathMark for the file
	Conversation []message    `json:"conversation,omitempty"`
	Attachments  []attachment `json:"attachments,omitempty"`
	Missing      []string     `json:"missing,omitempty"` // files that could not be read
}

// An attachment is a file of text, or its start.
type attachment struct {
	Name string `json:"name"`
	Text string `json:"text"`
	Cut  bool   `json:"cut,omitempty"`
}

// maxAttachment is the most of such a file that the page holds.
const maxAttachment = 256 << 10

// pathMark stands for the replay file's path, which only the browser knows: the folder may have moved.
const pathMark = "%FILE%"

// Write makes the page from the summary and the other files in the folder.
func Write(folder *runfolder.Folder, s *summary.Summary, terminal Terminal) error {
	r := run{Headline: terminal.Headline, Closing: terminal.Closing}
	for _, t := range s.Tests {
		r.Depths = append(r.Depths, terminal.Depth(t))
	}
	for _, f := range s.Findings {
		r.Fails = append(r.Fails, terminal.Fails(f) || slices.ContainsFunc(f.Also, terminal.Fails))
	}
	var extras []extra
	for _, f := range s.Unfolded() {
		extras = append(extras, read(folder, f))
	}
	// A browser hashes the script after it has made all line breaks alike.
	script := strings.ReplaceAll(lanesScript+overviewScript+findingScript+pageScript, "\r\n", "\n")
	hash := sha256.Sum256([]byte(script))
	var out bytes.Buffer
	err := page.Execute(&out, map[string]any{"Summary": s, "Run": r, "Extras": extras, "Style": template.CSS(style),
		"Script": template.JS(script), "Hash": base64.StdEncoding.EncodeToString(hash[:])})
	if err != nil {
		return err
	}
	return folder.Write(File, out.Bytes())
}

// read gathers a failure's files. A merged summary is other people's, but no path leads out of a Folder.
func read(folder *runfolder.Folder, f summary.Finding) (e extra) {
	load := func(name string, valid func([]byte) bool) []byte {
		if name == "" {
			return nil
		}
		data, err := folder.Read(name)
		if err != nil || valid != nil && !valid(data) {
			e.Missing = append(e.Missing, name)
			return nil
		}
		return data
	}
	e.Trace, e.Replay = packed(load(f.Trace, json.Valid)), packed(load(f.Replay, json.Valid))
	if f.Replay != "" {
		e.Command = f.ReplayCommand(pathMark)
	}
	for _, name := range append(slices.Clone(f.Files), f.Patch) {
		data := load(name, nil)
		if path.Base(name) == "request.json" {
			e.Conversation = conversation(data)
		}
		if len(data) > 0 && utf8.Valid(data) {
			start := data[:min(len(data), maxAttachment)]
			e.Attachments = append(e.Attachments, attachment{path.Base(name), string(start), len(start) < len(data)})
		}
	}
	return e
}

func packed(data []byte) []byte {
	if data == nil {
		return nil
	}
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data) // to memory
	_ = w.Close()
	return out.Bytes()
}

type message struct {
	Role   string  `json:"role"`
	Blocks []block `json:"blocks"`
}

type block struct {
	Kind  string `json:"kind"`
	ID    string `json:"id,omitempty"`
	Tool  string `json:"tool,omitempty"`
	Text  string `json:"text,omitempty"`
	Fault string `json:"fault,omitempty"` // the rule that it breaks
}

// conversation returns a rejected request with its unpaired blocks marked, or
// nil if the body is no request.
func conversation(body []byte) (messages []message) {
	c, err := pairing.ReadRequest(body, "")
	if err != nil {
		return nil
	}
	for _, m := range c.Messages {
		blocks := []block{}
		for _, b := range m.Blocks {
			blocks = append(blocks, block{Kind: b.Kind.String(), ID: b.ID, Tool: b.Tool, Text: b.Excerpt})
		}
		messages = append(messages, message{m.Role.String(), blocks})
	}
	for _, f := range c.Check() {
		if f.Severity == pairing.Error && f.Index < len(messages) && f.Block < len(messages[f.Index].Blocks) {
			messages[f.Index].Blocks[f.Block].Fault = string(f.Rule)
		}
	}
	return messages
}
