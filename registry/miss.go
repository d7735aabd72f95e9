package registry

import (
	"path"
	"runtime"
	"strconv"
)

// Window is the time from a loaded tool's removal to its return. Removing the
// tool again meanwhile opens no second window.
type Window struct {
	ID        int // counts from 1 in each registry
	Tool      string
	RemovedBy string
	RemovedAt Site
}

// Miss is the error of a lookup that found nothing.
type Miss struct {
	Tool string
	// Window is the removal that hides the tool, or zero if it was never loaded.
	Window Window
}

// Removed reports whether the tool had been loaded before.
func (m *Miss) Removed() bool { return m.Window.ID != 0 }

func (m *Miss) Error() string {
	if !m.Removed() {
		return "tool " + strconv.Quote(m.Tool) + " was never loaded"
	}
	return "tool " + strconv.Quote(m.Tool) + " was removed by " + m.Window.RemovedBy + " at " + m.Window.RemovedAt.String()
}

// Site is a place in the program: cheap to keep and compare, dearer to print.
type Site uintptr

// String returns "file.go:line", with no directory.
func (s Site) String() string {
	frame, _ := runtime.CallersFrames([]uintptr{uintptr(s)}).Next()
	if frame.File == "" {
		return "unknown"
	}
	return path.Base(frame.File) + ":" + strconv.Itoa(frame.Line)
}

// callSite returns the place from which its caller was called.
func callSite() Site {
	var pc [1]uintptr
	runtime.Callers(3, pc[:])
	return Site(pc[0])
}
