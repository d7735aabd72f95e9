package wire

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"io"
	"unsafe"

	"github.com/racehunt/racehunt/internal/sched"
)

// A Conn exchanges messages, each a few length-prefixed frames: JSON first,
// then bulk data raw, since JSON is slow under the race detector.
type Conn struct {
	r *bufio.Reader
	w *bufio.Writer

	profile *sched.Profile // of the latest request
}

// NewConn returns a Conn that reads from r and writes to w.
func NewConn(r io.Reader, w io.Writer) *Conn {
	return &Conn{r: bufio.NewReader(r), w: bufio.NewWriter(w)}
}

// Send writes a *Hello, *Request or *Reply.
func (c *Conn) Send(message any) error {
	if request, ok := message.(*Request); ok {
		message = c.abridge(*request)
	}
	head, err := json.Marshal(message)
	if err != nil {
		return err
	}
	c.put(head)
	if request, ok := message.(*Request); ok {
		c.put(raw(request.Indexes))
	}
	if reply, ok := message.(*Reply); ok {
		c.put(reply.Log)
		if run := reply.Run; run != nil {
			c.put(run.Log)
			c.put(raw(run.Records))
		}
	}
	return c.w.Flush()
}

func (c *Conn) abridge(request Request) *Request {
	request.SameProfile, c.profile = request.Plan.Profile == c.profile, request.Plan.Profile
	if request.SameProfile {
		request.Plan.Profile = nil
	}
	return &request
}

// put leaves any error for Flush to return.
func (c *Conn) put(frame []byte) {
	_, _ = c.w.Write(binary.LittleEndian.AppendUint32(nil, uint32(len(frame))))
	_, _ = c.w.Write(frame)
}

// Receive reads what Send wrote.
func (c *Conn) Receive(message any) error {
	head, err := c.get()
	if err != nil {
		return err
	}
	if err := json.Unmarshal(head, message); err != nil {
		return err
	}
	if request, ok := message.(*Request); ok {
		if request.SameProfile {
			request.Plan.Profile = c.profile
		}
		c.profile = request.Plan.Profile
		request.Indexes, err = getSlice[int](c)
		return err
	}
	reply, ok := message.(*Reply)
	if !ok {
		return nil
	}
	if reply.Log, err = c.get(); err != nil || reply.Run == nil {
		return err
	}
	if reply.Run.Log, err = c.get(); err != nil {
		return err
	}
	reply.Run.Records, err = getSlice[sched.Record](c)
	return err
}

// getSlice reads a frame that raw made.
func getSlice[T int | sched.Record](c *Conn) ([]T, error) {
	frame, err := c.get()
	items := make([]T, len(frame)/int(unsafe.Sizeof(*new(T))))
	copy(raw(items), frame)
	return items, err
}

func (c *Conn) get() ([]byte, error) {
	var size [4]byte
	if _, err := io.ReadFull(c.r, size[:]); err != nil {
		return nil, err
	}
	frame := make([]byte, binary.LittleEndian.Uint32(size[:]))
	_, err := io.ReadFull(c.r, frame)
	return frame, err
}

func raw[T int | sched.Record](items []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items)*int(unsafe.Sizeof(*new(T))))
}
