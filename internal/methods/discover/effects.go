package discover

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/racehunt/racehunt/internal/methods/calls"
)

type fields = map[*types.Var]bool

// effects are what a method does, with all that it calls, as far as its package's
// source shows. They steer the search and rank findings, so a guess will do.
type effects struct {
	syncs      bool // it uses a lock, an atomic, a channel or the like
	piecewise  bool // it does so for each of several parts
	changes    bool // it writes a field or an atomic, or uses a channel
	overwrites bool // it writes a field or an atomic other than by an atomic addition
	bare       bool // it writes a field of its receiver before it synchronises
	waits      bool // for another goroutine, by other means than a lock
	joins      bool // it waits for a WaitGroup
	joinsFirst bool // before it synchronises in any other way
	tries      bool // it goes another way if a lock is taken
	solitary   bool // before it synchronises, it calls what is documented as unsafe

	touches, writes fields
	reaches         map[*types.Func]bool
}

// A reader goes through a method in the order of the source, and into what that calls.
type reader struct {
	*source
	effects
	own   []*types.Var // the receiver's fields
	loops int
	flags map[string]bool // the atomics that it gives up on unless it can set them, each with its value before
}

func (p *source) read(method *types.Func) effects {
	r := &reader{source: p, flags: map[string]bool{}, effects: effects{touches: fields{}, writes: fields{}, reaches: map[*types.Func]bool{}}}
	if named := namedIn(method.Signature().Recv().Type()); named != nil {
		if s, ok := named.Origin().Underlying().(*types.Struct); ok {
			r.own = slices.Collect(s.Fields())
		}
	}
	r.enter(method.Origin())
	return r.effects
}

func (r *reader) enter(fn *types.Func) {
	if body := r.bodies[fn]; body != nil && !r.reaches[fn] {
		r.reaches[fn] = true
		ast.Inspect(body, r.visit)
	}
}

func (r *reader) visit(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.RangeStmt:
		ast.Inspect(n.X, r.visit)
		r.loop(n.Body)
		return false
	case *ast.ForStmt:
		if n.Post != nil { // any other loop is taken to retry one operation
			r.loop(n.Init, n.Cond, n.Post, n.Body)
			return false
		}
	case *ast.IfStmt:
		r.noteAttempt(n)
	case *ast.SendStmt:
		r.synchronises(true)
	case *ast.UnaryExpr:
		if n.Op == token.ARROW {
			r.synchronises(true)
			r.waits = true
		}
	case *ast.AssignStmt:
		r.write(n.Lhs...)
	case *ast.IncDecStmt:
		r.write(n.X)
	case *ast.CallExpr:
		r.tries = r.tries || r.flags[atomicWrite(n, "Store", 1)]
		if builtin, ok := typeutil.Callee(r.TypesInfo, n).(*types.Builtin); ok {
			switch builtin.Name() {
			case "close":
				r.synchronises(true)
			case "delete", "clear":
				r.write(n.Args[0])
			}
		}
	case *ast.Ident:
		switch o := r.TypesInfo.Uses[n].(type) {
		case *types.Var:
			if o.IsField() && o.Pkg() == r.Types {
				r.touches[o.Origin()] = true
			}
		case *types.Func:
			r.call(o.Origin())
		}
	}
	return true
}

// noteAttempt notes "if !flag.CompareAndSwap(old, new) { return }". With a later store of the old value, that is a TryLock.
func (r *reader) noteAttempt(n *ast.IfStmt) {
	not, negated := n.Cond.(*ast.UnaryExpr)
	if !negated || !slices.ContainsFunc(n.Body.List, func(s ast.Stmt) bool { _, returns := s.(*ast.ReturnStmt); return returns }) {
		return
	}
	if call, ok := not.X.(*ast.CallExpr); ok {
		if flag := atomicWrite(call, "CompareAndSwap", 2); flag != "" {
			r.flags[flag] = true
		}
	}
}

// atomicWrite returns the code of a call's atomic and of the first of its values, if the call is that operation.
func atomicWrite(call *ast.CallExpr, operation string, values int) string {
	selector, ok := call.Fun.(*ast.SelectorExpr)
	if !ok || !strings.HasPrefix(selector.Sel.Name, operation) || len(call.Args) < values {
		return ""
	}
	operands := append([]ast.Expr{selector.X}, call.Args...)[len(call.Args)-values:]
	return types.ExprString(operands[0]) + " " + types.ExprString(operands[1])
}

func (r *reader) loop(parts ...ast.Node) {
	r.loops++
	for _, part := range parts {
		if part != nil {
			ast.Inspect(part, r.visit)
		}
	}
	r.loops--
}

func (r *reader) synchronises(changes bool) {
	r.syncs = true
	r.changes = r.changes || changes
	r.piecewise = r.piecewise || r.loops > 0
}

func (r *reader) write(targets ...ast.Expr) {
	for _, target := range targets {
		if field := r.fieldOf(target); field != nil {
			r.writes[field], r.changes, r.overwrites = true, true, true
			r.bare = r.bare || !r.syncs && slices.Contains(r.own, field)
		}
	}
}

// fieldOf returns the field that e stands for, or for a part of, if any.
func (p *source) fieldOf(e ast.Expr) *types.Var {
	switch e := ast.Unparen(e).(type) {
	case *ast.IndexExpr:
		return p.fieldOf(e.X)
	case *ast.StarExpr:
		return p.fieldOf(e.X)
	case *ast.UnaryExpr:
		return p.fieldOf(e.X)
	case *ast.SelectorExpr:
		if v, ok := p.TypesInfo.Uses[e.Sel].(*types.Var); ok && v.IsField() {
			return v.Origin()
		}
	}
	return nil
}

func (r *reader) call(fn *types.Func) {
	name, receiver := fn.Name(), fn.Signature().Recv()
	switch {
	case receiver != nil && types.IsInterface(receiver.Type()) && pathOf(fn) != "sync":
		for _, method := range r.byName[name] {
			r.enter(method)
		}
	case fn.Pkg() == r.Types:
		r.solitary = r.solitary || !r.syncs && fn.Exported() && promiseIn(r.doc(fn)) == calls.Disclaimed
		r.enter(fn)
	case pathOf(fn) == "sync/atomic", receiver != nil && r.holdsSync(receiver.Type()):
		locks := strings.HasSuffix(strings.ToLower(name), "lock")
		looks := strings.HasPrefix(name, "Load") && !strings.Contains(name, "Or") && !strings.Contains(name, "And")
		joins := name == "Wait" && strings.HasSuffix(receiver.Type().String(), "Group")
		r.joins, r.joinsFirst = r.joins || joins, r.joinsFirst || joins && !r.syncs && !r.changes
		r.synchronises(!locks && !looks)
		r.overwrites = r.overwrites || strings.HasSuffix(pathOf(fn), "/atomic") && !looks && !strings.HasPrefix(name, "Add")
		r.tries = r.tries || locks && strings.HasPrefix(name, "Try")
		r.piecewise = r.piecewise || name == "Range"
		r.waits = r.waits || name == "Wait"
	}
}

func pathOf(object types.Object) string {
	if object.Pkg() == nil {
		return ""
	}
	return object.Pkg().Path()
}

// isStd tells the standard library by the lack of a host name. The package's own
// module may lack one too.
func (p *source) isStd(path string) bool {
	first, _, _ := strings.Cut(path, "/")
	own, _, _ := strings.Cut(p.PkgPath, "/")
	return !strings.Contains(first, ".") && first != own
}

// holdsSync reports whether a value of t has a lock, an atomic, a channel or the like
// in it. Those inside a logger, a file or a timer do not count, and nor does a pool.
func (p *source) holdsSync(t types.Type, apartFrom ...*types.TypeName) bool {
	seen := map[*types.TypeName]bool{}
	var holds func(types.Type) bool
	holds = func(t types.Type) bool {
		switch t := types.Unalias(t).(type) {
		case *types.Named:
			name := t.Obj()
			switch path := pathOf(name); {
			case path == "sync", path == "sync/atomic", path == "internal/sync":
				return name.Name() != "Pool"
			case p.isStd(path), seen[name], slices.Contains(apartFrom, name):
				return false
			}
			seen[name] = true
			return holds(t.Underlying())
		case *types.Chan:
			return true
		case *types.Struct:
			for field := range t.Fields() {
				if p.atomics[field.Origin()] || holds(field.Type()) {
					return true
				}
			}
		case interface{ Elem() types.Type }:
			return holds(t.Elem())
		}
		return false
	}
	return holds(t)
}
