package trace

import (
	"cmp"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A Source reads the files that a package's stacks refer to.
type Source struct {
	root   string
	read   func(path string) ([]byte, error)
	paths  map[string]string // by Frame.File
	lines  map[string][]string
	syntax map[string]*syntax
	// namesakes are the base names that several of the program's files have.
	namesakes map[string]bool
}

// NewSource returns the source of pkg's module.
func NewSource(pkg build.Package) *Source {
	return &Source{root: filepath.ToSlash(cmp.Or(pkg.Module.Dir, pkg.Dir)) + "/", read: pkg.ReadFile,
		paths: map[string]string{}, lines: map[string][]string{}, syntax: map[string]*syntax{}}
}

// Stack returns frames without the paths of this machine.
func (s *Source) Stack(frames []wire.Frame) Stack {
	stack := Stack{}
	for _, f := range frames {
		ours := strings.HasPrefix(f.Func, racehunt.Module+"/harness.") || strings.HasPrefix(f.Func, racehunt.Module+"/internal/methods/calls.")
		file, own := strings.CutPrefix(f.File, s.root)
		own = own && !ours && !strings.HasPrefix(file, "vendor/") && !strings.Contains(file, "@v")
		if !own {
			file = path.Join(packageOf(f.Func), path.Base(f.File))
		}
		// The compiler's wrappers repeat the line of the go or defer statement.
		if wrapper.MatchString(f.Func) && (len(stack) > 0 && !stack[len(stack)-1].Std || !own) {
			continue
		}
		s.paths[file] = f.File
		frame := Frame{Func: f.Func, File: file, Line: f.Line, Own: own, Std: !own && (f.Std || ours)}
		if dir, base := path.Split(file); s.namesakes[base] && own {
			frame.Shown = file
		} else if s.namesakes[base] {
			frame.Shown = path.Join(path.Base(majorVersion.ReplaceAllString(dir, "")), base)
		}
		stack = append(stack, frame)
	}
	return stack
}

// findNamesakes goes by the first run alone, so that a frame is the same in all.
func (s *Source) findNamesakes(stacks [][]wire.Frame) {
	if s.namesakes != nil {
		return
	}
	s.namesakes = map[string]bool{}
	files := map[string]string{}
	for _, f := range slices.Concat(stacks...) {
		if base := path.Base(f.File); !f.Std {
			s.namesakes[base] = s.namesakes[base] || files[base] != "" && files[base] != f.File
			files[base] = f.File
		}
	}
}

// Path returns where f's file is on this machine.
func (s *Source) Path(f Frame) string { return s.paths[f.File] }

var (
	majorVersion = regexp.MustCompile(`/v\d+/$`)
	wrapper      = regexp.MustCompile(`\.(gowrap|deferwrap)\d+$`)
	absolutePath = regexp.MustCompile(`(^|[\s"'(=\[])(?:[A-Za-z]:)?(?:[/\\][^\s/\\"':]+)+[/\\]([^\s/\\"':]+\.(?:go|s):\d+)`)
)

// Relative takes this machine's paths of source files out of text.
func (s *Source) Relative(text string) string {
	return absolutePath.ReplaceAllString(strings.ReplaceAll(text, s.root, ""), "$1$2")
}

func (s *Source) file(name string) []string {
	lines, ok := s.lines[name]
	if !ok && strings.HasSuffix(name, ".go") {
		if data, err := s.read(s.paths[name]); err == nil { // without it, places are still shown
			lines = strings.Split(strings.ReplaceAll(string(data), "\r\n", "\n"), "\n")
		}
		s.lines[name] = lines
	}
	return lines
}

// maxLine keeps generated code from flooding a report.
const maxLine = 240

func (s *Source) raw(file string, line int) (string, bool) {
	lines := s.file(file)
	if line < 1 || line > len(lines) {
		return "", false
	}
	return text.Clip(lines[line-1], maxLine), true
}

var trailingComment = regexp.MustCompile(`(^|\s)//[^"` + "`" + `]*$`)

// Line returns the code on f's line, or "".
func (s *Source) Line(f Frame) string {
	code, _ := s.raw(f.File, f.Line)
	return text.Squeeze(trailingComment.ReplaceAllString(code, ""))
}

var (
	lockAlone  = regexp.MustCompile(`^[\w.\[\]]+\.R?Lock\(\)$`)
	noContents = regexp.MustCompile(`^$|^defer |^var `)
)

// Guarded returns the first statement after a line that only takes a lock: it
// says more about a critical section than the lock does.
func (s *Source) Guarded(f Frame) (Frame, bool) {
	if lockAlone.MatchString(s.Line(f)) {
		for next := f; next.Line < f.Line+8; {
			next.Line++
			if text := s.Line(next); !noContents.MatchString(text) {
				return next, !strings.Contains(text, "Unlock()") && text != "}" && s.Line(Frame{File: f.File, Line: next.Line - 1}) != "var ("
			}
		}
	}
	return f, false
}

// excerptLines is how many lines an excerpt has on each side of its own.
const excerptLines = 4

// Excerpts returns, by file and line, the code around the program's frames in the traces.
func (s *Source) Excerpts(traces ...*Trace) map[string]map[int]string {
	excerpts := map[string]map[int]string{}
	for _, t := range traces {
		if t == nil {
			continue
		}
		for _, f := range slices.Concat(t.Stacks...) {
			for line := f.Line - excerptLines; line <= f.Line+excerptLines && !f.Std; line++ {
				if text, ok := s.raw(f.File, line); ok {
					if excerpts[f.File] == nil {
						excerpts[f.File] = map[int]string{}
					}
					excerpts[f.File][line] = text
				}
			}
		}
	}
	return excerpts
}
