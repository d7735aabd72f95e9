package agenttest

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/racehunt/racehunt/harness"
)

// task is a call to a function of the Agent, in a goroutine of its own so that a
// hang or a panic ends only its situation.
type task struct {
	name string
	done chan struct{}
	err  error
}

var errGaveUp = errors.New("it did not return")

func (p *play) start(name string, f func() error) *task {
	t := &task{name: name, done: make(chan struct{}), err: errGaveUp}
	go func() {
		harness.Name(name)
		defer close(t.done)
		defer func() {
			if value := recover(); value != nil {
				p.locked(func() {
					p.note("%s panicked: %v\n%s", name, value, panicStack())
					p.halt(Panic, string(Panic), fmt.Sprintf("%s panicked: %v", name, value))
				})
			}
		}()
		t.err = f()
	}()
	return t
}

// panicStack returns the frames from the panic outwards, without their arguments.
func panicStack() string {
	var callers [16]uintptr
	var lines []string
	frames := runtime.CallersFrames(callers[:runtime.Callers(5, callers[:])])
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		lines = append(lines, fmt.Sprintf("    %s (%s:%d)", frame.Function, frame.File, frame.Line))
	}
	return strings.Join(lines, "\n")
}

// await returns the task's error. One that takes too long has hung.
func (p *play) await(t *task) error {
	if closesWithin(t.done, p.patience) {
		return t.err
	}
	p.locked(func() { p.halt(Hang, string(Hang), fmt.Sprintf("%s has not returned after %v", t.name, p.patience)) })
	return errGaveUp
}

// closesWithin waits in several parts, so that one moment in which the whole
// process is held up does not use up the time.
func closesWithin(c <-chan struct{}, limit time.Duration) bool {
	const parts = 4
	for range parts {
		timer := time.NewTimer(limit / parts)
		select {
		case <-c:
			timer.Stop()
			return true
		case <-timer.C:
		}
	}
	return false
}

func sleep(d time.Duration) { closesWithin(nil, d) }
