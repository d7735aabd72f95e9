package trace

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"slices"
	"strings"
)

// syntax is what a file's lines cannot tell one at a time.
type syntax struct {
	selects  map[int][]int // by line: the line of each case, in the runtime's order
	closures []closure     // outer ones first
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

// selectCase returns the source of the case that the runtime knows by index.
func (s *Source) selectCase(at Frame, index int) string {
	if cases := s.parse(at.File).selects[at.Line]; index < len(cases) {
		return strings.TrimSuffix(s.Line(Frame{File: at.File, Line: cases[index]}), ":")
	}
	return fmt.Sprint("case ", index)
}

// closure returns the variable that holds the function literal of a frame, or "".
func (s *Source) closure(f Frame) (name string) {
	for _, c := range s.parse(f.File).closures {
		if c.first <= f.Line && f.Line <= c.last && closureSuffix.MatchString(f.Func) {
			name = c.name
		}
	}
	return name
}

var (
	goStatement = regexp.MustCompile(`\bgo (?:[\w.]+\.)?(\w+)\(`)
	runCall     = regexp.MustCompile(`\.Run\(("[^"]{1,24}"),`)
)

// started returns the function that the go statement at f names, or "".
func (s *Source) started(f Frame) string {
	if m := goStatement.FindStringSubmatch(s.Line(f)); m != nil && m[1] != "func" {
		return m[1]
	}
	return ""
}

// subtest returns the quoted name that the call of t.Run at f gives, or "".
func (s *Source) subtest(f Frame) string {
	if m := runCall.FindStringSubmatch(s.Line(f)); m != nil {
		return m[1]
	}
	return ""
}
