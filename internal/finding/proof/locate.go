package proof

import (
	"go/ast"
	"go/token"
	"slices"
)

// A stack tells only a line. The function's name and the call that it makes tell where on that line.

// function returns the body of the function that a spot is in, or nil.
func (s *source) function(at Spot) (body *ast.BlockStmt) {
	for node := range ast.Preorder(s.file) {
		switch f := node.(type) {
		case *ast.FuncDecl:
			if f.Body == nil || !s.covers(f, at.N) {
				continue
			}
			// Inlining changes the numbers, so they count only if they lead to the line.
			if body = nested(f.Body, at.Nesting); body != nil && at.Literal && len(at.Nesting) > 0 && s.covers(body, at.N) {
				return body
			}
			body = f.Body
		case *ast.FuncLit:
			// A literal's first line is that of the statement which holds it, unless it is all on that line.
			if at.Literal && s.covers(f, at.N) && (at.N > s.line(f.Body.Lbrace) || at.N == s.line(f.End())) {
				body = f.Body
			}
		}
	}
	return body
}

// nested returns the body of the literal that the compiler gives those numbers, or nil.
func nested(body *ast.BlockStmt, numbers []int) *ast.BlockStmt {
	for _, n := range numbers {
		var literals []*ast.BlockStmt
		ast.Inspect(body, func(node ast.Node) bool {
			literal, ok := node.(*ast.FuncLit)
			if ok {
				literals = append(literals, literal.Body)
			}
			return !ok
		})
		if n < 1 || n > len(literals) {
			return nil
		}
		body = literals[n-1]
	}
	return body
}

// statement returns the innermost one of a function that holds a spot, or nil.
// If the spot is known only by its line, it is the first there, or for Within the last.
func (s *source) statement(body *ast.BlockStmt, at Spot) (found ast.Stmt) {
	call := s.call(body, at)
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
				continue
			}
			if call != nil {
				if holds(stmt, call) {
					found = stmt
				}
			} else if s.covers(stmt, at.N) && (found == nil || s.line(found.Pos()) < s.line(stmt.Pos()) || at.Side == Within && found.End() <= stmt.Pos()) {
				found = stmt
			}
		}
		return true
	})
	return found
}

func holds(outer, inner ast.Node) bool {
	return outer.Pos() <= inner.Pos() && inner.End() <= outer.End()
}

// call returns what makes a spot's call on its line, or nil.
func (s *source) call(body *ast.BlockStmt, at Spot) ast.Node {
	var calls []ast.Node
	ast.Inspect(body, func(node ast.Node) bool {
		name, pos := callName(node)
		if name != "" && name == at.Call && s.line(pos) == at.N {
			calls = append(calls, node)
		}
		_, literal := node.(*ast.FuncLit)
		return !literal
	})
	if len(calls) == 0 {
		return nil
	}
	// A call is made after its arguments are worked out.
	slices.SortStableFunc(calls, func(a, b ast.Node) int { return int(a.End() - b.End()) })
	return calls[at.Earlier%len(calls)]
}

// callName returns what a node calls, as Spot.Call spells it, and where.
func callName(node ast.Node) (string, token.Pos) {
	switch n := node.(type) {
	case *ast.GoStmt:
		return "go", n.Pos()
	case *ast.SelectStmt:
		return "select", n.Pos()
	case *ast.SendStmt:
		return "<-", n.Arrow
	case *ast.UnaryExpr:
		return n.Op.String(), n.Pos()
	case *ast.CallExpr:
		switch function := n.Fun.(type) {
		case *ast.Ident:
			return function.Name, n.Lparen
		case *ast.SelectorExpr:
			return function.Sel.Name, n.Lparen
		}
	}
	return "", token.NoPos
}
