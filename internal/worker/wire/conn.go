package wire

import (
	"bufio"
	"encoding/binary"
	"io"
	"reflect"

	"github.com/racehunt/racehunt/internal/sched"
)

// A Conn exchanges messages, each in a frame that starts with its length.
type Conn struct {
	r *bufio.Reader
	w io.Writer

	profile *sched.Profile // of the latest request
}

const lengthSize = 4

// NewConn returns a Conn that reads from r and writes to w.
func NewConn(r io.Reader, w io.Writer) *Conn {
	return &Conn{r: bufio.NewReader(r), w: w}
}

// Send writes a *Hello, *Request or *Reply.
func (c *Conn) Send(message any) error {
	if request, ok := message.(*Request); ok {
		short := *request
		if short.SameProfile, c.profile = short.Plan.Profile == c.profile, short.Plan.Profile; short.SameProfile {
			short.Plan.Profile = nil
		}
		message = &short
	}
	for _, part := range frame(message) {
		if _, err := c.w.Write(part); err != nil {
			return err
		}
	}
	return nil
}

// Receive reads what Send wrote, into an empty message of the same type.
func (c *Conn) Receive(message any) error {
	var length [lengthSize]byte
	if _, err := io.ReadFull(c.r, length[:]); err != nil {
		return err
	}
	d := decoder{rest: make([]byte, binary.LittleEndian.Uint32(length[:]))}
	if _, err := io.ReadFull(c.r, d.rest); err != nil {
		return err
	}
	d.decode(reflect.ValueOf(message).Elem())
	if request, ok := message.(*Request); ok {
		if request.SameProfile {
			request.Plan.Profile = c.profile
		}
		c.profile = request.Plan.Profile
	}
	return d.err
}
