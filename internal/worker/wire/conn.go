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
	var bulk [][]byte
	switch m := message.(type) {
	case *Request:
		message, bulk = c.splitRequest(*m)
	case *Reply:
		message, bulk = splitReply(*m)
	}
	head, err := json.Marshal(message)
	if err != nil {
		return err
	}
	c.put(head)
	for _, frame := range bulk {
		c.put(frame)
	}
	return c.w.Flush()
}

func (c *Conn) splitRequest(request Request) (head *Request, bulk [][]byte) {
	request.SameProfile, c.profile = request.Plan.Profile == c.profile, request.Plan.Profile
	if request.SameProfile {
		request.Plan.Profile = nil
	}
	bulk, request.Plan.Choices = [][]byte{raw(request.Indexes), raw(request.Plan.Choices)}, nil
	return &request, bulk
}

func splitReply(reply Reply) (head *Reply, bulk [][]byte) {
	if reply.Run == nil {
		return &reply, [][]byte{reply.Log}
	}
	run := *reply.Run
	bulk, run.Choices, reply.Run = [][]byte{reply.Log, run.Log, raw(run.Records), raw(run.Choices)}, nil, &run
	return &reply, bulk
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
		if request.Indexes, err = getSlice[int](c); err != nil {
			return err
		}
		request.Plan.Choices, err = getSlice[sched.Choice](c)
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
	if reply.Run.Records, err = getSlice[sched.Record](c); err != nil {
		return err
	}
	reply.Run.Choices, err = getSlice[sched.Choice](c)
	return err
}

// plain types hold no pointers.
type plain interface {
	int | sched.Record | sched.Choice
}

// getSlice reads a frame that raw made.
func getSlice[T plain](c *Conn) ([]T, error) {
	frame, err := c.get()
	if len(frame) == 0 {
		return nil, err
	}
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

func raw[T plain](items []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items)*int(unsafe.Sizeof(*new(T))))
}
