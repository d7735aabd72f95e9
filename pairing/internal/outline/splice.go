package outline

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// These functions change valid JSON in place, and leave all other bytes alone.

// Member returns the value at a path of member names, as a part of text, or nil.
func Member(text []byte, path ...string) []byte {
	start, end := locate(text, path)
	if start == end {
		return nil
	}
	return text[start:end]
}

// Replace returns a copy of text with another value at a path that exists.
func Replace(text, value []byte, path ...string) []byte {
	start, end := locate(text, path)
	return slices.Concat(text[:start], value, text[end:])
}

// Set is Replace, but adds the path's last member if that is missing. It reports
// false, with text as it was, if there is no object to add it to.
func Set(text, value []byte, path ...string) ([]byte, bool) {
	if Member(text, path...) != nil {
		return Replace(text, value, path...), true
	}
	last := len(path) - 1
	start, end := locate(text, path[:last])
	if start == end || text[start] != '{' {
		return text, false
	}
	at, comma := start+1, ""
	if parts := split(text[start:end]); len(parts) > 0 {
		at, comma = start+parts[len(parts)-1].end, ","
	}
	return slices.Concat(text[:at], []byte(comma+`"`+path[last]+`":`), value, text[at:]), true
}

// Remove returns an object without its members of that name. It must have others.
func Remove(object []byte, name string) []byte {
	parts := split(object)
	for i := 0; i+1 < len(parts); i += 2 {
		if string(Unquote(nil, object[parts[i].start:parts[i].end])) != name {
			continue
		}
		if i > 0 {
			return Remove(slices.Concat(object[:parts[i-1].end], object[parts[i+1].end:]), name)
		}
		return Remove(slices.Concat(object[:parts[0].start], object[parts[2].start:]), name)
	}
	return object
}

// locate takes the last of several members with one name, as Get does.
func locate(text []byte, path []string) (start, end int) {
	start = len(text) - len(bytes.TrimLeft(text, space))
	end = len(bytes.TrimRight(text, space))
	for _, name := range path {
		if start >= end || text[start] != '{' {
			return 0, 0
		}
		base, parts := start, split(text[start:end])
		start, end = 0, 0
		for i := 0; i+1 < len(parts); i += 2 {
			if string(Unquote(nil, text[base+parts[i].start:base+parts[i].end])) == name {
				start, end = base+parts[i+1].start, base+parts[i+1].end
			}
		}
	}
	return start, end
}

const space = " \t\r\n"

type span struct{ start, end int }

// split returns the elements of an array, or an object's names and values.
func split(text []byte) []span {
	d := jsontext.NewDecoder(bytes.NewBuffer(text), lenient...)
	var parts []span
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != ']' && d.PeekKind() != '}' {
		var value jsontext.Value
		if value, err = d.ReadValue(); err == nil {
			end := int(d.InputOffset())
			parts = append(parts, span{end - len(value), end})
		}
	}
	return parts
}

// Item is a value in an array.
type Item struct {
	Text []byte
	lead []byte // the comma and space before it; nil for a new or a first element
}

// List is an array that can be written again with other elements.
type List struct {
	Items           []Item
	open, gap, shut []byte
}

// NewList takes an array apart. Any other value is a list of one.
func NewList(text []byte) List {
	l := List{open: []byte("["), gap: []byte(","), shut: []byte("]")}
	if !bytes.HasPrefix(text, l.open) {
		l.Items = []Item{{Text: text}}
		return l
	}
	end := 0
	for i, part := range split(text) {
		e := Item{Text: text[part.start:part.end]}
		if i == 0 {
			l.open, l.gap = text[:part.start], slices.Concat(l.gap, text[1:part.start])
		} else {
			e.lead = text[end:part.start]
			l.gap = e.lead
		}
		l.Items, end = append(l.Items, e), part.end
		l.shut = text[end:]
	}
	return l
}

// With writes the array with these elements. New ones are spaced like the old.
func (l List) With(elements []Item) []byte {
	text := slices.Clone(l.open)
	for i, e := range elements {
		switch {
		case i == 0:
		case e.lead == nil:
			text = append(text, l.gap...)
		default:
			text = append(text, e.lead...)
		}
		text = append(text, e.Text...)
	}
	return append(text, l.shut...)
}
