package wire

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/sched"
)

// fill gives every field that travels a value of its own.
func fill(v reflect.Value, next *int) {
	*next++
	switch {
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			if field.CanSet() {
				fill(field, next)
			}
		}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), next)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(0), next)
		fill(v.Index(1), next)
	case v.Kind() == reflect.String:
		v.SetString("é" + string(rune('a'+*next)))
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(*next).Convert(v.Type()))
	}
}

func full[T any]() *T {
	message := new(T)
	fill(reflect.ValueOf(message).Elem(), new(int))
	return message
}

func encoded(message any) []byte { return bytes.Join(frame(message), nil)[lengthSize:] }

func arrives[T any](t *testing.T, c *Conn, message *T) {
	got := new(T)
	require.NoError(t, c.Send(message))
	require.NoError(t, c.Receive(got))
	require.Equal(t, message, got)
}

func TestEveryFieldArrives(t *testing.T) {
	var pipe bytes.Buffer
	c := NewConn(&pipe, &pipe)
	arrives(t, c, full[Hello]())
	arrives(t, c, full[Reply]())
	arrives(t, c, &Reply{})
	arrives(t, c, &Reply{Run: &Run{Records: slices.Repeat([]sched.Record{{Step: 7}}, 10_000), Log: []byte("after")}, Log: make([]byte, longPart)})

	request, sender := full[Request](), NewConn(nil, &pipe)
	for _, request.SameProfile = range []bool{false, true} {
		got := &Request{}
		require.NoError(t, sender.Send(request))
		require.NoError(t, c.Receive(got))
		require.Equal(t, request, got)
	}
}

func TestACutMessageIsAnError(t *testing.T) {
	whole := encoded(full[Reply]())
	for length := range len(whole) {
		d := decoder{rest: whole[:length]}
		d.decode(reflect.ValueOf(&Reply{}).Elem())
		require.ErrorIs(t, d.err, errGarbled, length)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(encoded(full[Reply]()))
	f.Add(encoded(&Reply{Run: &Run{Tests: []*sched.Test{nil}}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		d, reply := decoder{rest: data}, reflect.ValueOf(&Reply{}).Elem()
		if d.decode(reply); d.err == nil {
			again := decoder{rest: encoded(reply.Addr().Interface())}
			again.decode(reflect.ValueOf(&Reply{}).Elem())
			require.NoError(t, again.err)
			require.Empty(t, again.rest)
		}
	})
}
