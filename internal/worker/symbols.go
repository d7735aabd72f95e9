package worker

import (
	"runtime"
	"strings"
	"unsafe"

	"github.com/racehunt/racehunt/internal/worker/wire"
)

// symbols numbers the stacks that a worker has seen, so that each is looked up
// and sent once.
type symbols struct {
	text   uintptr
	std    string
	ids    map[string]uint32
	sites  map[uint32]uint32
	stacks [][]wire.Frame
	sent   int
}

func newSymbols(text uintptr, std string) symbols {
	return symbols{text: text, std: std, ids: map[string]uint32{}, sites: map[uint32]uint32{}}
}

// site returns the id of a stack that holds only the functions at site.
func (y *symbols) site(site uint32) uint32 {
	if site == 0 {
		return 0
	}
	id, ok := y.sites[site]
	if !ok {
		// CallersFrames expands inlined calls only if another address follows.
		id = y.stack([]uintptr{y.text + uintptr(site), 0})
		y.sites[site] = id
	}
	return id
}

func (y *symbols) stack(pcs []uintptr) uint32 {
	if len(pcs) == 0 {
		return 0
	}
	key := unsafe.String((*byte)(unsafe.Pointer(&pcs[0])), len(pcs)*int(unsafe.Sizeof(pcs[0])))
	id, ok := y.ids[key]
	if !ok {
		y.stacks = append(y.stacks, y.lookUp(pcs))
		id = uint32(len(y.stacks))
		y.ids[strings.Clone(key)] = id
	}
	return id
}

func (y *symbols) frames(pcs []uintptr) []wire.Frame {
	if id := y.stack(pcs); id != 0 {
		return y.stacks[id-1]
	}
	return nil
}

func (y *symbols) siteFrames(site uint32) []wire.Frame {
	if id := y.site(site); id != 0 {
		return y.stacks[id-1]
	}
	return nil
}

func (y *symbols) lookUp(pcs []uintptr) (stack []wire.Frame) {
	for frames, more := runtime.CallersFrames(pcs), true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		frame := wire.NewFrame(f.Function, f.File, f.Line, y.std)
		hook := frame.Std && strings.Contains(strings.TrimPrefix(f.File, y.std), "/racehunt")
		if f.Function != "" && f.Function != "runtime.goexit" && !hook {
			stack = append(stack, frame)
		}
	}
	return stack
}

func (y *symbols) takeNew() [][]wire.Frame {
	fresh := y.stacks[y.sent:]
	y.sent = len(y.stacks)
	return fresh
}

func funcName(entry uintptr) string { return runtime.FuncForPC(entry).Name() }
