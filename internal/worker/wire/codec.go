package wire

import (
	"encoding/binary"
	"errors"
	"reflect"
	"strings"
	"unsafe"
)

// Both ends are built from one source for one machine, so a value travels as its
// memory does, with what it points to in line. In a worker encoding/json and
// encoding/gob run under the race detector, and merely to learn the types would
// take them longer than a hundred small schedules.

// An encoder gathers a message in parts, so that a long trace is not copied.
type encoder struct {
	parts [][]byte
	last  []byte
}

// longPart is the size from which a slice is a part of its own.
const longPart = 16 << 10

// encode adds v, which is addressable. It leaves out a struct's unexported fields.
func (e *encoder) encode(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		e.count(v.Len())
		e.last = append(e.last, v.String()...)
	case reflect.Pointer:
		if v.IsNil() {
			e.count(0)
			return
		}
		e.count(1)
		e.encode(v.Elem())
	case reflect.Slice:
		if e.count(v.Len()); v.Len() > 0 && flat(v.Index(0)) {
			e.add(items(v))
			return
		}
		for i := range v.Len() {
			e.encode(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() {
				e.encode(field)
			}
		}
	default:
		e.add(number(v))
	}
}

func (e *encoder) count(n int) { e.last = binary.AppendUvarint(e.last, uint64(n)) }

func (e *encoder) add(data []byte) {
	if len(data) < longPart {
		e.last = append(e.last, data...)
	} else {
		e.parts, e.last = append(e.parts, e.last, data), nil
	}
}

// frame returns the parts of a message, with its length at the start of the first.
func frame(message any) [][]byte {
	e := encoder{last: make([]byte, lengthSize, 1024)}
	e.encode(reflect.ValueOf(message).Elem())
	parts, length := append(e.parts, e.last), -lengthSize
	for _, part := range parts {
		length += len(part)
	}
	binary.LittleEndian.PutUint32(parts[0], uint32(length))
	return parts
}

// flat reports whether v holds only numbers.
func flat(v reflect.Value) bool {
	if v.Kind() != reflect.Struct {
		return v.Kind() <= reflect.Float64
	}
	for i := range v.NumField() {
		if !flat(v.Field(i)) {
			return false
		}
	}
	return true
}

func number(v reflect.Value) []byte {
	if !flat(v) {
		panic("wire: a message cannot hold a " + v.Type().String())
	}
	return unsafe.Slice((*byte)(v.Addr().UnsafePointer()), v.Type().Size())
}

func items(slice reflect.Value) []byte {
	return unsafe.Slice((*byte)(slice.UnsafePointer()), slice.Len()*int(slice.Type().Elem().Size()))
}

// A test can write to any descriptor, so a frame is not trusted.
var errGarbled = errors.New("a message is garbled")

type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) decode(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(strings.ToValidUTF8(string(d.take(d.count())), "\uFFFD")) // as it will be once saved
	case reflect.Pointer:
		if d.count() > 0 {
			v.Set(reflect.New(v.Type().Elem()))
			d.decode(v.Elem())
		}
	case reflect.Slice:
		n := d.count()
		v.Grow(n)
		if v.SetLen(n); n > 0 && flat(v.Index(0)) {
			copy(items(v), d.take(len(items(v))))
			return
		}
		for i := 0; i < n && d.err == nil; i++ {
			d.decode(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() {
				d.decode(field)
			}
		}
	default:
		into := number(v)
		copy(into, d.take(len(into)))
	}
}

// count reads how many things follow, each of which takes at least a byte.
func (d *decoder) count() int {
	n, size := binary.Uvarint(d.rest)
	if size <= 0 || n > uint64(len(d.rest)-size) {
		d.rest, d.err = nil, errGarbled
		return 0
	}
	d.rest = d.rest[size:]
	return int(n)
}

func (d *decoder) take(n int) (taken []byte) {
	if n > len(d.rest) {
		d.rest, d.err = nil, errGarbled
		return nil
	}
	taken, d.rest = d.rest[:n], d.rest[n:]
	return taken
}
