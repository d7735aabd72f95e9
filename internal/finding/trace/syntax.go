package trace

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/text"
)

// syntax is what a file's lines cannot tell one at a time.
type syntax struct {
	selects  map[int][]int // by line: the line of each case, in the runtime's order
	closures []closure     // outer ones first
	declared []closure     // functions
	closes   []Close
}

type closure struct {
	first, last int
	name        string // of the variable that it is assigned to
}

func (s *Source) parse(name string) *syntax {
	if s.syntax[name] != nil {
		return s.syntax[name]
	}
	parsed, files := &syntax{selects: map[int][]int{}}, token.NewFileSet()
	s.syntax[name] = parsed
	file, err := parser.ParseFile(files, "", strings.Join(s.file(name), "\n"), parser.SkipObjectResolution)
	if err != nil {
		return parsed
	}
	line := func(at token.Pos) int { return files.Position(at).Line }
	names := map[ast.Expr]string{}
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.AssignStmt:
			if variable, ok := node.Lhs[0].(*ast.Ident); ok {
				names[node.Rhs[0]] = variable.Name
			}
		case *ast.FuncDecl:
			parsed.declared = append(parsed.declared, closure{line(node.Pos()), line(node.End()), node.Name.Name})
			parsed.closes = append(parsed.closes, closesOf(node, line)...)
		case *ast.FuncLit:
			parsed.closures = append(parsed.closures, closure{line(node.Pos()), line(node.End()), names[node]})
		case *ast.SelectStmt:
			// The compiler puts the sends first, and then the receives backwards.
			var sends, receives []int
			for _, clause := range node.Body.List {
				switch clause.(*ast.CommClause).Comm.(type) {
				case nil:
				case *ast.SendStmt:
					sends = append(sends, line(clause.Pos()))
				default:
					receives = append(receives, line(clause.Pos()))
				}
			}
			slices.Reverse(receives)
			parsed.selects[line(node.Pos())] = append(sends, receives...)
		}
	}
	return parsed
}

// A Close is a line on which a method closes a field of its receiver.
type Close struct {
	Frame
	Field string
}

func closesOf(method *ast.FuncDecl, line func(token.Pos) int) (closes []Close) {
	if method.Recv == nil || len(method.Recv.List) != 1 || len(method.Recv.List[0].Names) != 1 {
		return nil
	}
	receiver := method.Recv.List[0]
	typeName, _, _ := strings.Cut(strings.TrimPrefix(types.ExprString(receiver.Type), "*"), "[")
	for node := range ast.Preorder(method) {
		call, ok := node.(*ast.CallExpr)
		if !ok || len(call.Args) != 1 || types.ExprString(call.Fun) != "close" {
			continue
		}
		if field, ok := call.Args[0].(*ast.SelectorExpr); ok && types.ExprString(field.X) == receiver.Names[0].Name {
			closes = append(closes, Close{Frame{Func: typeName + "." + method.Name.Name, Line: line(call.Pos())}, field.Sel.Name})
		}
	}
	return closes
}

// Closes returns those of the type whose method f is in, as far as they are in f's file.
func (s *Source) Closes(f Frame) (closes []Close) {
	typeName, _, _ := strings.Cut(ShortFunc(f.Func), ".")
	for _, c := range s.parse(f.File).closes {
		if strings.HasPrefix(c.Func, typeName+".") {
			c.File, c.Shown = f.File, f.Shown
			closes = append(closes, c)
		}
	}
	return closes
}

// CaseLine returns the line of the case that the runtime knows by index, or 0.
func (s *Source) CaseLine(at Frame, index int) int {
	if cases := s.parse(at.File).selects[at.Line]; index < len(cases) {
		return cases[index]
	}
	return 0
}

// selectCase returns the source of the case that the runtime knows by index.
func (s *Source) selectCase(at Frame, index int) string {
	if line := s.CaseLine(at, index); line > 0 {
		return strings.TrimSuffix(s.Line(Frame{File: at.File, Line: line}), ":")
	}
	return fmt.Sprint("case ", index)
}

// Cases returns what the select at f waits for, in the order of its lines.
func (s *Source) Cases(f Frame) (cases []string) {
	for _, line := range slices.Sorted(slices.Values(s.parse(f.File).selects[f.Line])) {
		code, _, _ := strings.Cut(strings.TrimPrefix(s.Line(Frame{File: f.File, Line: line}), "case ")+" ", ": ")
		cases = append(cases, "`"+text.Clip(code, maxLine/6)+"`")
	}
	const most = 3
	if len(cases) > most {
		cases = append(cases[:most], fmt.Sprint(len(cases)-most, " more"))
	}
	return cases
}

// function returns the function that f is in, or none.
func (s *Source) function(f Frame) (found closure) {
	candidates := s.parse(f.File).declared
	if closureSuffix.MatchString(f.Func) {
		candidates = s.parse(f.File).closures
	}
	for _, c := range candidates {
		// A literal's first line is that of the statement which holds it.
		opens := c.first == f.Line && c.last > f.Line && found.first > 0
		if c.first <= f.Line && f.Line <= c.last && !opens {
			found = c
		}
	}
	return found
}

// Role tells a goroutine by its outermost frame, as " in Cache.run" or " from cache.go:12".
func (s *Source) Role(outermost Frame) string {
	if !closureSuffix.MatchString(outermost.Func) {
		return " in " + ShortFunc(outermost.Func)
	}
	for _, literal := range s.parse(outermost.File).closures {
		if literal.first <= outermost.Line && outermost.Line <= literal.last {
			outermost.Line = literal.first
			break
		}
	}
	return " from " + outermost.Place()
}

// StillToRun returns a line that fits and that a goroutine has ahead of it: one
// further on in a function of its stack, or deferred there. It goes by the text.
func (s *Source) StillToRun(stack Stack, fits *regexp.Regexp) (Frame, bool) {
	for depth, f := range stack.Program() {
		function, at := s.function(f), f
		for at.Line = function.first; at.Line > 0 && at.Line <= function.last; at.Line++ {
			code := s.Line(at)
			inner := s.function(Frame{Func: ".func1", File: at.File, Line: at.Line})
			ahead := at.Line > f.Line || at.Line == f.Line && depth > 0 || strings.HasPrefix(code, "defer ")
			// A function literal in there may be another goroutine's, unless it is deferred on that line.
			own := inner.first <= function.first || inner.first == at.Line && strings.HasPrefix(code, "defer ")
			if ahead && own && fits.MatchString(code) {
				return at, true
			}
		}
	}
	return Frame{}, false
}

var goStatement = regexp.MustCompile(`\bgo (?:[\w.]+\.)?(\w+)\(`)

// started returns the function that the go statement at f names, or "".
func (s *Source) started(f Frame) string {
	if m := goStatement.FindStringSubmatch(s.Line(f)); m != nil && m[1] != "func" {
		return m[1]
	}
	return ""
}
