package check

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"

	"github.com/tidwall/jsonc"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"go.yaml.in/yaml/v3"

	"github.com/racehunt/racehunt/pairing"
)

// toJSON returns the JSON that a text stands for, each value on the line that it
// had. The text may be YAML, markdown with the JSON in fences, or JSON with
// comments and trailing commas. If it is none of these, it comes back as it is,
// and the error says what was wrong with it as YAML.
func toJSON(data []byte) ([]byte, error) {
	clean := jsonc.ToJSON(data)
	if startsAsJSON(clean) {
		return clean, nil
	}
	if isFlood(data) {
		return data, errors.New("too many tiny values: past the first million, the limit is one for every 8 bytes")
	}
	converted, err := fromYAML(data)
	// A cassette may quote a fence, and prose with a fence may pass for YAML.
	if err == nil && holdsConversation(converted) {
		return converted, nil
	}
	if code := fencedJSON(data); code != nil {
		return jsonc.ToJSON(code), nil
	}
	return data, cmp.Or(err, pairing.ErrNoConversation)
}

// isFlood reports whether a text has too many values for the parsers of YAML and markdown.
// Both build the whole tree, at some 200 bytes a value, and have no limit of their own.
func isFlood(data []byte) bool {
	const freeValues, bytesPerValue = 1_000_000, 8
	values := 0
	for _, start := range []string{"\n", ",", "[", "{", ">", "- ", "* ", "+ ", "? "} {
		values += bytes.Count(data, []byte(start))
	}
	return values > freeValues+len(data)/bytesPerValue
}

func startsAsJSON(data []byte) bool {
	data = bytes.TrimSpace(data)
	return bytes.HasPrefix(data, []byte("{")) || bytes.HasPrefix(data, []byte("["))
}

func holdsConversation(data []byte) bool {
	_, err := pairing.Read(bytes.NewReader(data), "", func(*pairing.Conversation) {})
	return !errors.Is(err, pairing.ErrNoConversation) && !errors.Is(err, pairing.ErrBrokenJSON)
}

// lineWriter keeps what it writes on the lines of its source.
type lineWriter struct {
	bytes.Buffer
	line int // from 0
}

func (w *lineWriter) moveTo(line int) {
	for ; w.line < line; w.line++ {
		w.WriteByte('\n')
	}
}

// fencedJSON returns the code blocks that hold JSON, or nil if none does.
func fencedJSON(markdown []byte) []byte {
	if !bytes.Contains(markdown, []byte("```")) && !bytes.Contains(markdown, []byte("~~~")) {
		return nil
	}
	var out []byte
	end := 0
	// Fences are blocks, and looking for links in a large log would be slow.
	document := parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...)).Parse(text.NewReader(markdown))
	_ = ast.Walk(document, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering || n.Kind() != ast.KindFencedCodeBlock || n.Lines().Len() == 0 {
			return ast.WalkContinue, nil
		}
		lines := n.Lines()
		if code := lines.Value(markdown); startsAsJSON(jsonc.ToJSON(code)) {
			newline := []byte("\n")
			out = append(out, bytes.Repeat(newline, bytes.Count(markdown[end:lines.At(0).Start], newline))...)
			out, end = append(out, code...), lines.At(lines.Len()-1).Stop
		}
		return ast.WalkContinue, nil
	})
	return out
}

func fromYAML(data []byte) ([]byte, error) {
	var w lineWriter
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return w.Bytes(), nil
		} else if err != nil {
			return nil, err
		}
		for _, root := range document.Content {
			if err := w.writeYAML(root, 0); err != nil {
				return nil, err
			}
			w.WriteByte(' ')
		}
	}
}

func (w *lineWriter) writeYAML(n *yaml.Node, depth int) error {
	if depth > pairing.MaxNesting || w.Len() > maxHeld {
		return errors.New("yaml: with its aliases written out, it is past the limit of 100 MiB or 10,000 levels")
	}
	w.moveTo(n.Line - 1)
	switch n.Kind {
	case yaml.AliasNode:
		return w.writeYAML(n.Alias, depth+1)
	case yaml.SequenceNode:
		return w.writeAll('[', n.Content, ']', depth)
	case yaml.MappingNode:
		return w.writeAll('{', n.Content, '}', depth)
	}
	var value any
	if n.Decode(&value) != nil {
		value = n.Value
	}
	encoded, err := json.Marshal(value)
	if err != nil { // such as .inf
		encoded = []byte("null")
	}
	w.Write(encoded)
	return nil
}

func (w *lineWriter) writeAll(open byte, nodes []*yaml.Node, shut byte, depth int) error {
	w.WriteByte(open)
	for i, n := range nodes {
		isKey := open == '{' && i%2 == 0
		if i > 0 && (isKey || open == '[') {
			w.WriteByte(',')
		}
		if isKey {
			name, _ := json.Marshal(n.Value) // a string always encodes
			w.Write(append(name, ':'))
		} else if err := w.writeYAML(n, depth+1); err != nil {
			return err
		}
	}
	return w.WriteByte(shut)
}
