package outline

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// Schema names the members of an object that are kept. The key "*" stands for
// every other name.
type Schema map[string]*Field

// Field says how a member is kept.
type Field struct {
	Name string // the Key of its node; "" keeps the name as written
	// Inner applies to an object, or the objects of an array.
	Inner Schema
	// Digest, if set, is given a string in its JSON form, quotes and all, and
	// makes the node. The bytes last only for the call.
	Digest func(quoted []byte) Node
	// Raw gives Digest a value of any kind.
	Raw bool
	// Embedded reads a string that holds JSON, or an event stream of it, as that
	// JSON. A stream becomes an array.
	Embedded bool
	// Sparse leaves out a value of which nothing is kept, and gives no line to a
	// string. Drop leaves out any value. Skip keeps only its kind.
	Sparse, Drop, Skip bool
}

// Plan says what is kept of each record.
type Plan struct {
	Record *Field
	// Sieve gives the field of a member that its schema does not name.
	Sieve func(name []byte) *Field
}

// Decoder reads a sequence of JSON values: one document, JSON Lines, or
// pretty-printed documents one after another.
type Decoder struct {
	json    *jsontext.Decoder
	source  *source
	plan    Plan
	stack   []Node // kids of the values being read
	scratch []byte
	kept    int64
	onLine  int // if set, the line of every node: the input is part of one line

	startLine, endLine int // of the top-level value being read, and of the one before
	// Unfinished is the number of a last line that stops short, or 0.
	Unfinished int
}

// Logs hold whatever tools printed, lone surrogates and all.
var lenient = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}

// NewDecoder returns a Decoder of UTF-8 that keeps what plan says.
func NewDecoder(r io.Reader, plan Plan) *Decoder {
	s := &source{r: r}
	json := jsontext.NewDecoder(s, lenient...)
	s.consumed = json.InputOffset
	return &Decoder{json: json, source: s, plan: plan}
}

// Place says where a record stands in its input.
type Place uint8

// The places.
const (
	TopLevel Place = iota // a value on its own
	Element               // an element of a top-level array
	ArrayEnd              // no record: such an array has ended
)

// Next returns the next record, or io.EOF. A top-level array is given out
// element by element. A last line that stops short, after lines that did not,
// is left out and noted in Unfinished.
func (d *Decoder) Next() (Node, Place, error) {
	node, place, err := d.next()
	if err != nil {
		return Node{}, place, d.explain(err)
	}
	if place != Element {
		d.endLine = d.line()
	}
	return node, place, nil
}

func (d *Decoder) next() (Node, Place, error) {
	if d.json.StackDepth() == 0 {
		d.startLine = 0
		kind := d.json.PeekKind()
		if kind != '{' && kind != '[' {
			node, err := d.value(d.plan.Record)
			return node, TopLevel, err
		}
		if _, err := d.json.ReadToken(); err != nil {
			return Node{}, TopLevel, err
		}
		d.startLine = d.line()
		if kind == '{' {
			node, err := d.rest(Object, d.plan.Record)
			return node, TopLevel, err
		}
	}
	if d.json.PeekKind() == ']' {
		_, err := d.json.ReadToken()
		return Node{}, ArrayEnd, err
	}
	node, err := d.value(d.plan.Record)
	return node, Element, cmp.Or(err, d.keep())
}

// line is that of the token just read.
func (d *Decoder) line() int {
	if d.onLine > 0 {
		return d.onLine
	}
	return d.source.lineOf(d.json.InputOffset() - 1)
}

var kinds = [256]Kind{'n': Null, 'f': False, 't': True, '0': Number, '"': String, '{': Object, '[': Array}

func (d *Decoder) value(f *Field) (Node, error) {
	kind := kinds[d.json.PeekKind()]
	if f.Skip {
		return Node{Kind: kind}, d.json.SkipValue()
	}
	if kind >= Object && !f.Raw {
		if _, err := d.json.ReadToken(); err != nil {
			return Node{}, err
		}
		return d.rest(kind, f)
	}
	raw, err := d.json.ReadValue()
	if err != nil {
		return Node{}, err
	}
	var node Node
	switch {
	case kind == String && f.Embedded && holdsJSON(raw):
		return d.embedded(raw, f)
	case f.Raw, kind == String && f.Digest != nil:
		node = f.Digest(raw)
	case kind == String && f.Inner == nil:
		node.Text = string(d.unquote(raw))
	case kind == Number && f.Inner == nil && !f.Sparse:
		node.Text = string(raw)
	}
	if node.Kind = kind; !f.Sparse {
		node.Line = int32(d.line())
	}
	return node, nil
}

// rest reads an object or array whose opening bracket has been read. With an
// error, it returns what it had got.
func (d *Decoder) rest(kind Kind, f *Field) (Node, error) {
	node := Node{Kind: kind, Line: int32(d.line())}
	base := len(d.stack)
	var err error
	for err == nil {
		if next := d.json.PeekKind(); next == '}' || next == ']' {
			_, err = d.json.ReadToken()
			break
		}
		if len(d.stack)-base == MaxWidth {
			return node, TooWide(d.line())
		}
		if kind == Object {
			err = d.member(f.Inner)
		} else {
			_, err = d.push(f)
		}
	}
	node.Kids = append(node.Kids, d.stack[base:]...)
	d.stack = d.stack[:base]
	return node, err
}

// push reads a value onto the stack, and returns it if it is kept.
func (d *Decoder) push(f *Field) (*Node, error) {
	if f.Drop {
		return nil, d.json.SkipValue()
	}
	kid, err := d.value(f)
	if f.Sparse && kid.Text == "" && len(kid.Kids) == 0 {
		return nil, err
	}
	d.stack = append(d.stack, kid)
	return &d.stack[len(d.stack)-1], cmp.Or(err, d.keep())
}

// keep counts one more value in memory. A value takes some 64 bytes there and as
// few as two in the text, so the text's size alone would be no bound.
func (d *Decoder) keep() error {
	if d.kept++; d.kept <= freeValues+d.json.InputOffset()/bytesPerValue {
		return nil
	}
	reason := fmt.Sprintf("too many tiny values: past the first million, the limit is one for every %d bytes", bytesPerValue)
	return &Error{Line: d.line(), Reason: reason}
}

// maxName is as much of a name as is kept, if the schema does not supply it.
const maxName = 64

// member reads a name and its value.
func (d *Decoder) member(schema Schema) error {
	raw, err := d.json.ReadValue()
	if err != nil {
		return err
	}
	name := d.unquote(raw)
	field := schema[string(name)]
	if field == nil {
		field = schema["*"]
	}
	sifted := field == nil
	if sifted {
		field = d.plan.Sieve(name)
	}
	var written [maxName]byte // reading on overwrites name
	length := 0
	if field.Name == "" {
		length = copy(written[:], name)
	}
	kid, err := d.push(field)
	if kid != nil {
		if kid.Key, kid.Sifted = field.Name, sifted; kid.Key == "" {
			kid.Key = string(written[:length])
		}
	}
	return err
}

func (d *Decoder) unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	d.scratch = Unquote(d.scratch[:0], quoted)
	return d.scratch
}

// Unquote appends the text of a JSON string to dst. Invalid UTF-8 becomes
// U+FFFD, and a string that was cut short yields what there is of it.
func Unquote(dst, quoted []byte) []byte {
	dst, _ = jsontext.AppendUnquote(dst, quoted)
	return dst
}

func (d *Decoder) explain(err error) error {
	if limit, ok := errors.AsType[*Error](err); ok {
		return limit
	}
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		if cause := errors.Unwrap(err); cause != nil {
			return cause // the reader's own error
		}
		return err
	}
	s := d.source
	line, column := s.position(syntax.ByteOffset)
	if d.json.StackDepth() >= MaxDepth {
		return &Error{line, column, fmt.Sprintf("nested deeper than the limit of %d levels", MaxDepth), nil}
	}
	// A cut inside a string shows as a stray newline if an editor added one.
	if !errors.Is(err, io.ErrUnexpectedEOF) && !s.blankFrom(d.pastCutEscape(syntax.ByteOffset)) {
		return &Error{line, column, "broken JSON: " + syntax.Err.Error(), ErrSyntax}
	}
	if d.endLine > 0 && d.startLine > d.endLine && d.startLine == s.inkLine {
		d.Unfinished = d.startLine
		return io.EOF
	}
	return &Error{s.inkLine, s.inkColumn, "broken JSON: the input ends in the middle of a value", ErrSyntax}
}

// pastCutEscape moves an error's offset from the start of an escape sequence to
// where that breaks off.
func (d *Decoder) pastCutEscape(offset int64) int64 {
	unread, at := d.json.UnreadBuffer(), offset-d.json.InputOffset()
	if at < 0 || at >= int64(len(unread)) || unread[at] != '\\' {
		return offset
	}
	rest := bytes.TrimLeft(unread[at:], `\u0123456789abcdefABCDEF`)
	return d.json.InputOffset() + int64(len(unread)-len(rest))
}
