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

// encode appends v, which is addressable. It leaves out a struct's unexported fields.
func encode(frame []byte, v reflect.Value) []byte {
	switch v.Kind() {
	case reflect.String:
		return append(binary.AppendUvarint(frame, uint64(v.Len())), v.String()...)
	case reflect.Pointer:
		if v.IsNil() {
			return append(frame, 0)
		}
		return encode(append(frame, 1), v.Elem())
	case reflect.Slice:
		frame = binary.AppendUvarint(frame, uint64(v.Len()))
		if v.Len() == 0 || flat(v.Index(0)) {
			return append(frame, items(v)...)
		}
		for i := range v.Len() {
			frame = encode(frame, v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() {
				frame = encode(frame, field)
			}
		}
	default:
		return append(frame, number(v)...)
	}
	return frame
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
