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

// function returns the body of the function that a spot is in, or nil.
func (s *source) function(at Spot) (body *ast.BlockStmt) {
	for node := range ast.Preorder(s.file) {
		switch f := node.(type) {
		case *ast.FuncDecl:
			if f.Body != nil && s.covers(f, at.N) {
				body = f.Body
			}
		case *ast.FuncLit:
			// A literal's first line is that of the statement which holds it, unless it is all on that line.
			if at.Literal && s.covers(f, at.N) && (at.N > s.line(f.Body.Lbrace) || at.N == s.line(f.End())) {
				body = f.Body
			}
		}
	}
	return body
}

// statement returns the innermost one of a function that holds a spot's line, or nil.
func (s *source) statement(body *ast.BlockStmt, at Spot) (found ast.Stmt) {
	ast.Inspect(body, func(node ast.Node) bool {
		var list []ast.Stmt
		switch n := node.(type) {
		case *ast.FuncLit:
			return false
		case *ast.BlockStmt:
			list = n.List
		case *ast.CaseClause:
			list = n.Body
		case *ast.CommClause:
			list = n.Body
		}
		for _, stmt := range list {
			switch stmt.(type) {
			case *ast.CaseClause, *ast.CommClause:
			default:
				// Of several on one line, the first, unless the goroutine has been there already.
				if s.covers(stmt, at.N) && (found == nil || s.line(found.Pos()) < s.line(stmt.Pos()) || at.Side == Within && found.End() <= stmt.Pos()) {
					found = stmt
				}
			}
		}
		return true
	})
	return found
}

// put adds a statement at a spot, and reports whether the code there allows that.
// Code is called only if it does.
func (s *source) put(at Spot, code func() string) bool {
	body := s.function(at)
	if body == nil {
		return false
	}
	stmt := s.statement(body, at)
	// Deferred calls run at a function's closing brace.
	closing := at.N == s.line(body.Rbrace) && at.N > s.line(body.Lbrace)
	switch {
	case at.Side == Entry:
		s.after(body.Lbrace+1, 1, code())
	case closing && at.Side == Before:
		s.before(body.Rbrace, code())
	case stmt == nil:
		return false
	case at.Side == Launch:
		return s.putInGoroutine(stmt, code)
	case at.Side == After:
		return s.putAfter(stmt, code)
	case at.Side == Within:
		return s.putWithin(stmt, code)
	default:
		if loop := loopBody(stmt); loop != nil && s.covers(stmt, at.Since) {
			s.before(loop.Rbrace, code())
		} else {
			s.before(stmt.Pos(), code())
		}
	}
	return true
}

func unlabelled(stmt ast.Stmt) ast.Stmt {
	if labelled, ok := stmt.(*ast.LabeledStmt); ok {
		return labelled.Stmt
	}
	return stmt
}

func loopBody(stmt ast.Stmt) *ast.BlockStmt {
	switch loop := unlabelled(stmt).(type) {
	case *ast.ForStmt:
		return loop.Body
	case *ast.RangeStmt:
		return loop.Body
	}
	return nil
}

// putInGoroutine goes at the start of the function literal that a statement starts,
// or wraps a plain call. One with arguments would read them later.
func (s *source) putInGoroutine(stmt ast.Stmt, code func() string) bool {
	var call *ast.CallExpr
	switch n := stmt.(type) {
	case *ast.GoStmt:
		if _, literal := n.Call.Fun.(*ast.FuncLit); !literal && len(n.Call.Args) == 0 {
			s.insert(n.Call.Pos(), "func() { "+code()+"; ")
			s.insert(n.Call.End(), " }()")
			return true
		}
		call = &ast.CallExpr{Args: []ast.Expr{n.Call.Fun}}
	case *ast.ExprStmt:
		call, _ = n.X.(*ast.CallExpr)
	}
	if call == nil || len(call.Args) == 0 {
		return false
	}
	literal, ok := call.Args[len(call.Args)-1].(*ast.FuncLit)
	if ok {
		s.after(literal.Body.Lbrace+1, 1, code())
	}
	return ok
}

// putAfter goes on each way that leads on from a statement's first line.
func (s *source) putAfter(stmt ast.Stmt, code func() string) bool {
	switch n := unlabelled(stmt).(type) {
	case *ast.ReturnStmt, *ast.BranchStmt, *ast.SwitchStmt, *ast.TypeSwitchStmt:
		return false
	case *ast.SelectStmt:
		text := code()
		for _, clause := range n.Body.List {
			s.after(clause.(*ast.CommClause).Colon+1, 1, text)
		}
	case *ast.IfStmt:
		text := code()
		s.after(n.Body.Lbrace+1, 1, text)
		if other, ok := n.Else.(*ast.BlockStmt); ok {
			s.after(other.Lbrace+1, 1, text)
		} else if n.Else == nil {
			s.insert(n.End(), " else { "+text+" }")
		}
	case *ast.ForStmt, *ast.RangeStmt:
		s.after(loopBody(n).Lbrace+1, 1, code())
	default:
		s.after(n.End(), 0, code())
	}
	return true
}

// putWithin goes between a statement's last operand and its own operation, as in
// x.Store(x.Load() + 1), or else before the last statement of a line.
func (s *source) putWithin(stmt ast.Stmt, code func() string) bool {
	var operand ast.Expr
	switch n := stmt.(type) {
	case *ast.SendStmt:
		operand = n.Value
	case *ast.ExprStmt:
		if call, ok := n.X.(*ast.CallExpr); ok && len(call.Args) > 0 {
			operand = call.Args[len(call.Args)-1]
		}
	}
	if operand == nil || !acts(operand) {
		_, first := s.indent(stmt.Pos())
		if !first {
			s.before(stmt.Pos(), code())
		}
		return !first
	}
	from, to := s.lines.Offset(operand.Pos()), s.lines.Offset(operand.End())
	name := fmt.Sprint("operand", s.line(stmt.Pos()))
	s.before(stmt.Pos(), fmt.Sprintf("%s := %s; %s", name, s.text[from:to], code()))
	s.edits = append(s.edits, edit{from: from, to: to, text: name})
	return true
}

// acts reports whether working out e calls or receives something.
func acts(e ast.Expr) (found bool) {
	ast.Inspect(e, func(node ast.Node) bool {
		_, literal := node.(*ast.FuncLit)
		_, call := node.(*ast.CallExpr)
		unary, _ := node.(*ast.UnaryExpr)
		found = found || call || unary != nil && unary.Op == token.ARROW
		return !literal
	})
	return found
}

// prefer has a select take one case if that is ready, which Go is free to do. It
// goes round the select, with a copy of the case.
func (s *source) prefer(c Choice) bool {
	for node := range ast.Preorder(s.file) {
		stmt, ok := node.(*ast.SelectStmt)
		if !ok || s.line(stmt.Pos()) != c.Select.N {
			continue
		}
		i := slices.IndexFunc(stmt.Body.List, func(clause ast.Stmt) bool { return s.line(clause.Pos()) == c.Case })
		indent, first := s.indent(stmt.Pos())
		if i < 0 || !first || c.Case == c.Select.N || s.line(stmt.Body.List[i].End()) == s.line(stmt.End()) {
			return false
		}
		clause := s.text[s.lines.Offset(s.lines.LineStart(c.Case)):s.lines.Offset(s.lines.LineStart(s.line(stmt.Body.List[i].End())+1))]
		s.insert(s.lines.LineStart(c.Select.N), fmt.Sprintf("%sselect {%s\n%s%sdefault:\n", indent, mark, clause, indent))
		s.edits[len(s.edits)-1].copies = c.Case
		s.after(stmt.End(), 0, "}")
		return true
	}
	return false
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
			if origins = append(origins, line); e.copies > 0 {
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
