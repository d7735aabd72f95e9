package proof

import (
	"fmt"
	"go/ast"
	"go/token"
	"slices"
	"time"
)

// put adds a statement at a spot, and reports whether the code there allows that.
// Code is called only if it does.
func (s *source) put(at Spot, code func() string) bool {
	body := s.function(at)
	if body == nil {
		return false
	}
	stmt := s.statement(body, at)
	// Deferred calls run at a function's closing brace, but a statement on its line comes first.
	closing := at.N == s.line(body.Rbrace) && at.N > s.line(body.Lbrace) && stmt == nil
	call := s.call(body, at)
	deferred, _ := stmt.(*ast.DeferStmt)
	switch {
	case at.Side == Entry:
		s.after(body.Lbrace+1, 1, code())
	case deferred != nil && deferred.Call == call && at.Side != After: // what is deferred later runs sooner
		s.after(stmt.End(), 0, "defer func() { "+code()+" }()")
	case closing && at.Side == Before && lastDeferBeforeReturn(body) != nil: // a return would skip a sleep at the brace
		s.after(lastDeferBeforeReturn(body).End(), 0, "defer func() { "+code()+" }()")
	case closing && at.Side == Before:
		s.before(body.Rbrace, code())
	case stmt == nil:
		return false
	case at.Side == Launch:
		return s.putInGoroutine(stmt, code)
	case at.Side == After:
		return s.putAfter(stmt, code)
	case at.Side == Within:
		return s.putWithin(stmt, call, code)
	default:
		if loop := loopBody(stmt); loop != nil && s.covers(stmt, at.Since) && (at.Since != at.N || at.Earlier > 0 || call == nil) {
			s.before(loop.Rbrace, code())
		} else {
			s.before(stmt.Pos(), code())
		}
	}
	return true
}

// lastDeferBeforeReturn returns the last of a function's defer statements that a return statement follows, or nil.
func lastDeferBeforeReturn(body *ast.BlockStmt) ast.Stmt {
	returns := false
	for _, stmt := range slices.Backward(body.List) {
		if _, ok := stmt.(*ast.DeferStmt); ok && returns {
			return stmt
		}
		ast.Inspect(stmt, func(node ast.Node) bool {
			_, literal := node.(*ast.FuncLit)
			_, found := node.(*ast.ReturnStmt)
			returns = returns || found
			return !literal
		})
	}
	return nil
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
// x.Store(x.Load() + 1), or between the halves of a condition, or else before the last statement of a line.
func (s *source) putWithin(stmt ast.Stmt, call ast.Node, code func() string) bool {
	var operand ast.Expr
	switch n := stmt.(type) {
	case *ast.IfStmt:
		if both, ok := n.Cond.(*ast.BinaryExpr); ok && (both.Op == token.LAND || both.Op == token.LOR) && acts(both.X) && acts(both.Y) &&
			(call == nil || holds(both.Y, call)) {
			s.insert(both.Y.Pos(), fmt.Sprintf("func() bool { %s; return %t }() %s ", code(), both.Op == token.LAND, both.Op))
			return true
		}
	case *ast.SendStmt:
		operand = n.Value
	case *ast.ExprStmt:
		operand = lastArgument(n.X)
	case *ast.AssignStmt:
		operand = lastArgument(n.Rhs[0])
	case *ast.ReturnStmt:
		if len(n.Results) > 0 {
			operand = lastArgument(n.Results[0])
		}
	}
	if operand == nil || !acts(operand) || call != nil && holds(operand, call) {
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

// lastArgument returns that of the call with which e begins, or nil. Working it out
// first changes nothing if the rest of the call does not act.
func lastArgument(e ast.Expr) ast.Expr {
	switch n := e.(type) {
	case *ast.BinaryExpr:
		return lastArgument(n.X)
	case *ast.CallExpr:
		if last := len(n.Args) - 1; last >= 0 && !acts(n.Fun) && !slices.ContainsFunc(n.Args[:last], acts) {
			return n.Args[last]
		}
	}
	return nil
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

// timerDelay is for a timer that is due to reach its channel, which takes a moment in modules older than Go 1.23.
const timerDelay = time.Millisecond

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
		if c.Timer {
			s.before(stmt.Pos(), s.sleep(timerDelay))
		}
		s.insert(s.lines.LineStart(c.Select.N), fmt.Sprintf("%sselect {%s\n%s%sdefault:\n", indent, mark, clause, indent))
		s.edits[len(s.edits)-1].copies = c.Case
		s.after(stmt.End(), 0, "}")
		return true
	}
	return false
}
