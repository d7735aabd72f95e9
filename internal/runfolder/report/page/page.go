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
	"os"
	"path"
	"path/filepath"
	"strings"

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
	//go:embed page.js
	pageScript string

	page = template.Must(template.New(File).Parse(layout))
)

// An extra is what the page shows of a finding beyond its summary.
type extra struct {
	Trace        []byte    `json:"trace,omitempty"` // gzipped, since steps are much alike
	Conversation []message `json:"conversation,omitempty"`
	Missing      []string  `json:"missing,omitempty"` // files that could not be read
	Replay       string    `json:"replay,omitempty"`  // the command, with pathMark for the file
}

// pathMark stands for the replay file's path, which only the browser knows: the folder may have moved.
const pathMark = "%FILE%"

// Write makes the page from the summary and the other files in the folder.
func Write(folder *runfolder.Folder, s *summary.Summary) error {
	// A merged summary is other people's, so its paths must stay in the folder.
	root, err := os.OpenRoot(folder.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	extras := make([]extra, len(s.Findings))
	for i, f := range s.Findings {
		extras[i] = read(root, f)
	}
	// A browser hashes the script after it has made all line breaks alike.
	script := strings.ReplaceAll(lanesScript+overviewScript+pageScript, "\r\n", "\n")
	hash := sha256.Sum256([]byte(script))
	var out bytes.Buffer
	err = page.Execute(&out, map[string]any{"Summary": s, "Extras": extras, "Style": template.CSS(style),
		"Script": template.JS(script), "Hash": base64.StdEncoding.EncodeToString(hash[:])})
	if err != nil {
		return err
	}
	return folder.Write(File, out.Bytes())
}

func read(root *os.Root, f summary.Finding) (e extra) {
	load := func(name string) []byte {
		data, err := root.ReadFile(filepath.FromSlash(name))
		if err != nil || !json.Valid(data) {
			e.Missing = append(e.Missing, name)
			return nil
		}
		return data
	}
	if f.Replay != "" {
		e.Replay = f.ReplayCommand(pathMark)
	}
	if f.Trace != "" {
		e.Trace = packed(load(f.Trace))
	}
	for _, name := range f.Files {
		if path.Base(name) == "request.json" {
			e.Conversation = conversation(load(name))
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
