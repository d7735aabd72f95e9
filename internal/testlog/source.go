package testlog

import (
	"regexp"
	"strings"
	"sync"

	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A source reads the files in which this machine's runs have failed. It never opens a path from the log.
type source struct {
	pkg   build.Package
	mu    sync.Mutex // workers ask about races side by side
	files map[string][]string
}

func newSource(pkg build.Package) *source { return &source{pkg: pkg, files: map[string][]string{}} }

// code returns a line of a file without its indentation, or "".
func (s *source) code(file string, line int) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.files[file] == nil {
		data, _ := s.pkg.ReadFile(file) // without it, lines are compared by number alone
		s.files[file] = strings.Split(string(data), "\n")
	}
	if line < 1 || line > len(s.files[file]) {
		return ""
	}
	return strings.TrimSpace(s.files[file][line-1])
}

const maxCallLines = 8

func (s *source) callAt(file string, line int) call {
	code := s.code(file, line)
	for next := line + 1; next < line+maxCallLines && (strings.HasSuffix(code, "(") || strings.HasSuffix(code, ",")); next++ {
		code += s.code(file, next)
	}
	return readCall(code)
}

var (
	noCode      = regexp.MustCompile(`^(//.*|else \{|\} else \{|)$`)
	declaration = regexp.MustCompile(`^func (?:\([^)]*\) )?(\w+)[(\[]`)
	// A function may also be called through a variable, but hardly one of these.
	calledByName = regexp.MustCompile(`^(sync|time|testing)\.|^\S+\.\(\*?\w+\)\.\w+$`)
)

// holds reports whether a logged frame, which had called callee, still fits a file as that now is.
func (s *source) holds(file string, frame, callee wire.Frame) bool {
	code := s.code(file, frame.Line)
	// Deferred calls and goroutines' entries are told at a brace or a return.
	ends := strings.HasPrefix(code, "}") || strings.HasPrefix(code, "return")
	switch {
	case noCode.MatchString(code):
		return false
	case !ends && calledByName.MatchString(callee.Func) && !strings.Contains(code, functionOf(callee)):
		return false
	}
	for line := frame.Line; line > 0; line-- {
		if m := declaration.FindStringSubmatch(s.code(file, line)); m != nil {
			return m[1] == functionOf(frame) || strings.Contains(frame.Func, "glob..") || functionOf(frame) == "init"
		}
	}
	return true
}
