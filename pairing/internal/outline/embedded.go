package outline

import (
	"bytes"
	"cmp"
	"errors"
	"io"
)

// ErrNotOneValue says that a text holds no JSON value, or several.
var ErrNotOneValue = errors.New("the body is not one JSON value")

// Value reads a text that is exactly one JSON value.
func (p Plan) Value(text []byte) (*Node, error) {
	values, err := p.all(text, p.Record, 0)
	if err != nil {
		return nil, err
	}
	if len(values) != 1 {
		return nil, ErrNotOneValue
	}
	return &values[0], nil
}

// Line reads the values on the line of that number. With an error, the last of
// them is what could be read of the broken one.
func (p Plan) Line(text []byte, number int) ([]Node, error) { return p.all(text, p.Record, number) }

func (p Plan) all(text []byte, f *Field, onLine int) ([]Node, error) {
	d := NewDecoder(bytes.NewReader(text), p)
	d.onLine = onLine
	return d.all(f)
}

func (d *Decoder) all(f *Field) ([]Node, error) {
	var values []Node
	for {
		value, err := d.value(f)
		if err == io.EOF { //nolint:errorlint // the tokenizer's clean end is never wrapped
			return values, nil
		}
		values = append(values, value)
		if err = cmp.Or(err, d.keep()); err != nil {
			return values, d.explain(err)
		}
	}
}

// holdsJSON looks at the start of a string that is still in its JSON form.
func holdsJSON(quoted []byte) bool {
	const lookAhead = 64 // past any sensible indentation
	var buf [lookAhead]byte
	start := bytes.TrimSpace(Unquote(buf[:0], quoted[:min(len(quoted), lookAhead)]))
	return bytes.HasPrefix(start, []byte("{")) || bytes.HasPrefix(start, []byte("[")) || isStream(start)
}

func isStream(text []byte) bool {
	return bytes.HasPrefix(text, []byte("event:")) || bytes.HasPrefix(text, []byte("data:"))
}

// embedded reads the JSON in a string.
func (d *Decoder) embedded(quoted []byte, f *Field) (Node, error) {
	text, line := bytes.TrimSpace(Unquote(nil, quoted)), d.line()
	if isStream(text) {
		text = eventData(text)
	}
	inner := NewDecoder(bytes.NewReader(text), d.plan)
	inner.onLine = line
	values, err := inner.all(f)
	d.kept += inner.kept
	switch {
	case err != nil && !errors.Is(err, ErrSyntax):
		return Node{}, err
	case err != nil:
		return Node{Kind: Broken, Line: int32(line), Kids: values[len(values)-1:]}, nil
	case len(values) == 1:
		return values[0], nil
	}
	return Node{Kind: Array, Line: int32(line), Kids: values}, nil
}

// eventData joins the JSON objects of a stream of server-sent events.
func eventData(stream []byte) []byte {
	var data []byte
	for line := range bytes.Lines(stream) {
		if value, ok := bytes.CutPrefix(line, []byte("data:")); ok && bytes.HasPrefix(bytes.TrimSpace(value), []byte("{")) {
			data = append(data, value...)
		}
	}
	return data
}
