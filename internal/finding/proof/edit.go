package proof

import (
	"bytes"
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strings"
	"time"
)

// A source is a Go file, and what is to be put into it.
type source struct {
	Line
	text  []byte
	file  *ast.File
	lines *token.File
	edits []edit
	names map[string]string // of the packages that the edits use, by import path

	bubble bool // as in Case
}

// An edit puts text in place of some bytes, which are mostly none.
type edit struct {
	from, to int
	text     string
	copies   int // the line that the text's second one repeats, if it does
}

func parse(at Line, text []byte) (*source, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, at.Path, text, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	return &source{Line: at, text: text, file: file, lines: files.File(file.Pos()), names: map[string]string{}}, nil
}

func (s *source) line(at token.Pos) int { return s.lines.PositionFor(at, false).Line }

func (s *source) covers(node ast.Node, line int) bool {
	return s.line(node.Pos()) <= line && line <= s.line(node.End())
}

// indent returns what stands before a position on its line, and whether that is only space.
func (s *source) indent(at token.Pos) (string, bool) {
	before := s.text[s.lines.Offset(s.lines.LineStart(s.line(at))):s.lines.Offset(at)]
	code := bytes.TrimLeft(before, " \t")
	return string(before[:len(before)-len(code)]), len(code) == 0
}

func (s *source) insert(at token.Pos, text string) {
	s.edits = append(s.edits, edit{from: s.lines.Offset(at), to: s.lines.Offset(at), text: text})
}

// mark ends each line that a patch adds.
const mark = " // added by racehunt"

// before adds a statement before what starts at a position, on a line of its own if that has one.
func (s *source) before(at token.Pos, code string) {
	indent, first := s.indent(at)
	closes := s.text[s.lines.Offset(at)] == '}'
	switch {
	case first && closes:
		s.insert(s.lines.LineStart(s.line(at)), indent+"\t"+code+mark+"\n")
	case first:
		s.insert(s.lines.LineStart(s.line(at)), indent+code+mark+"\n")
	case closes:
		s.insert(at, "; "+code+" ")
	default:
		s.insert(at, code+"; ")
	}
}

// after adds a statement after what ends at a position, indented by so many more tabs.
func (s *source) after(end token.Pos, tabs int, code string) {
	rest, _, _ := bytes.Cut(s.text[s.lines.Offset(end):], []byte("\n"))
	switch rest = bytes.TrimSpace(rest); {
	case len(rest) == 0 || bytes.HasPrefix(rest, []byte("//")):
		indent, _ := s.indent(end - 1)
		s.insert(s.lines.LineStart(s.line(end)+1), indent+strings.Repeat("\t", tabs)+code+mark+"\n")
	case tabs > 0:
		s.insert(end, " "+code+";")
	default:
		s.insert(end, "; "+code)
	}
}

// use returns the name by which added code knows a package of Go's, and imports it if need be.
func (s *source) use(pkg string) string {
	if s.names[pkg] != "" {
		return s.names[pkg]
	}
	name, mentions := pkg[strings.LastIndex(pkg, "/")+1:], 0
	for node := range ast.Preorder(s.file) {
		if selector, ok := node.(*ast.SelectorExpr); ok && isIdent(selector.X, name) {
			mentions--
		} else if expr, ok := node.(ast.Expr); ok && isIdent(expr, name) {
			mentions++
		}
	}
	imported := slices.ContainsFunc(s.file.Imports, func(i *ast.ImportSpec) bool { return i.Name == nil && i.Path.Value == `"`+pkg+`"` })
	if !imported || mentions > 0 { // the plain name may be taken
		name = "std" + name
		s.after(s.file.Name.End(), 0, fmt.Sprintf("import %s %q", name, pkg))
	}
	s.names[pkg] = name
	return name
}

func isIdent(e ast.Expr, name string) bool {
	ident, ok := e.(*ast.Ident)
	return ok && ident.Name == name
}

func (s *source) sleep(d time.Duration) string {
	if s.bubble { // only the system's own sleep lets real time pass there, and not the bubble's clock
		pkg := s.use("syscall")
		return fmt.Sprintf("%s.Select(0, nil, nil, nil, &%s.Timeval{Sec: %d, Usec: %d})", pkg, pkg, d/time.Second, (d % time.Second).Microseconds())
	}
	pkg := s.use("time")
	if d%time.Millisecond == 0 {
		return fmt.Sprintf("%s.Sleep(%d * %s.Millisecond)", pkg, d.Milliseconds(), pkg)
	}
	return fmt.Sprintf("%s.Sleep(%d * %s.Microsecond)", pkg, d.Microseconds(), pkg)
}

// onVisit makes code run only the nth time that it is reached. The counter gets that name.
func (s *source) onVisit(nth int, counter, code string) string {
	s.insert(s.file.FileEnd, fmt.Sprintf("\nvar %s int32%s\n", counter, mark))
	return fmt.Sprintf("if %s.AddInt32(&%s, 1) == %d { %s }", s.use("sync/atomic"), counter, nth, code)
}

// edited returns the new text, and for each of its lines the one that it was or precedes.
func (s *source) edited() (text []byte, origins []int) {
	done, line := 0, 1
	keep := func(to int) {
		for range bytes.Count(s.text[done:to], []byte("\n")) {
			origins, line = append(origins, line), line+1
		}
		text = append(text, s.text[done:to]...)
	}
	for _, e := range slices.SortedStableFunc(slices.Values(s.edits), func(a, b edit) int { return cmp.Compare(a.from, b.from) }) {
		if e.from < done { // it lay in an operand that has moved
			continue
		}
		keep(e.from)
		for i := range strings.Count(e.text, "\n") {
			origins = append(origins, line)
			if e.copies > 0 {
				origins[len(origins)-1] = e.copies + i - 1
			}
		}
		if bytes.Contains(s.text, []byte("\r\n")) {
			e.text = strings.ReplaceAll(strings.ReplaceAll(e.text, "\r\n", "\n"), "\n", "\r\n")
		}
		line += bytes.Count(s.text[e.from:e.to], []byte("\n"))
		text, done = append(text, e.text...), e.to
	}
	keep(len(s.text))
	return text, append(origins, line)
}
