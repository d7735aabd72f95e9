package discover

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

// A reader goes through one function's body in the order of the source.
type reader struct {
	*source
	*effects
	loops    int
	held     int // locks; one that a deferred call releases stays held
	deferred []event
}

func (p *source) read(body *ast.BlockStmt) *effects {
	r := &reader{source: p, effects: newEffects()}
	ast.Inspect(body, r.visit)
	r.events = append(r.events, r.deferred...)
	return r.effects
}

func (r *reader) visit(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.DeferStmt:
		held, before := r.held, len(r.events)
		ast.Inspect(n.Call, r.visit)
		r.held, r.events, r.deferred = held, r.events[:before], slices.Concat(r.events[before:], r.deferred)
		return false
	case *ast.BlockStmt:
		if endsInReturn(n) { // what it unlocks stays locked for the code after it
			held := r.held
			for _, statement := range n.List {
				ast.Inspect(statement, r.visit)
			}
			r.held = held
			return false
		}
	case *ast.RangeStmt:
		ast.Inspect(n.X, r.visit)
		if _, ok := r.underlying(n.X).(*types.Chan); ok {
			r.syncs, r.waits = true, true
		}
		r.loop(n.Body)
		return false
	case *ast.ForStmt:
		if n.Post != nil { // any other loop is taken to retry one operation
			r.loop(n.Init, n.Cond, n.Post, n.Body)
			return false
		}
	case *ast.SendStmt, *ast.SelectStmt:
		r.synchronises()
	case *ast.UnaryExpr:
		if n.Op == token.ARROW {
			r.synchronises()
			r.waits = true
		}
	case *ast.AssignStmt:
		for _, target := range n.Lhs {
			r.write(target, n.Tok != token.ASSIGN || r.builtin(n.Rhs[0]) == "append")
		}
		if field, part := r.fieldOf(n.Lhs[0]); field != nil && !part && r.held == 0 && isNew(n.Rhs[0]) && (r.holdsSync(field.Type()) || r.holdsSync(r.TypesInfo.TypeOf(n.Rhs[0]))) {
			r.installs[field] = true
		}
	case *ast.ReturnStmt:
		r.chains = r.chains || len(n.Results) == 1 && r.isReceiver(n.Results[0])
	case *ast.IncDecStmt:
		r.write(n.X, true)
	case *ast.CallExpr:
		r.call(n)
	case *ast.Ident:
		r.use(r.TypesInfo.Uses[n])
	}
	return true
}

// isNew reports whether e makes a value, rather than naming one.
func isNew(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.UnaryExpr:
		return e.Op == token.AND && isNew(e.X)
	case *ast.CompositeLit:
		return true
	case *ast.CallExpr:
		name, _ := e.Fun.(*ast.Ident)
		return name != nil && (name.Name == "make" || name.Name == "new")
	}
	return false
}

func endsInReturn(block *ast.BlockStmt) bool {
	if len(block.List) == 0 {
		return false
	}
	_, returns := block.List[len(block.List)-1].(*ast.ReturnStmt)
	return returns
}

func (r *reader) add(e event) {
	e.inLoop, e.locked = r.loops > 0, r.held > 0
	r.events = append(r.events, e)
}

func (r *reader) isReceiver(e ast.Expr) bool {
	name, _ := e.(*ast.Ident)
	v, ok := r.TypesInfo.Uses[name].(*types.Var)
	return ok && v.Kind() == types.RecvVar
}

func (r *reader) underlying(e ast.Expr) types.Type {
	if t := r.TypesInfo.TypeOf(e); t != nil {
		return t.Underlying()
	}
	return nil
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

func (r *reader) synchronises() {
	r.syncs, r.piecewise = true, r.piecewise || r.loops > 0 && r.held == 0
}

func (r *reader) builtin(e ast.Expr) string {
	if call, ok := e.(*ast.CallExpr); ok {
		if b, ok := typeutil.Callee(r.TypesInfo, call).(*types.Builtin); ok {
			return b.Name()
		}
	}
	return ""
}

func (r *reader) call(call *ast.CallExpr) {
	switch r.builtin(call) {
	case "close":
		r.synchronises()
	case "delete", "clear":
		r.write(call.Args[0], true)
	}
	r.measures = r.measures || slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
		fn := r.staticCallee(arg)
		return fn != nil && fn.FullName() == "time.Since"
	})
	if v, ok := typeutil.Callee(r.TypesInfo, call).(*types.Var); ok && (v.IsField() || v.Kind() == types.ParamVar) {
		r.add(event{value: v})
	}
	if fn := r.staticCallee(call); fn != nil && pathOf(fn) == "sync/atomic" {
		r.atomic(fn, call)
	}
}

// atomic notes the field that a function or method of sync/atomic works on.
func (r *reader) atomic(fn *types.Func, call *ast.CallExpr) {
	var operand ast.Expr
	if fn.Signature().Recv() == nil {
		if address, ok := call.Args[0].(*ast.UnaryExpr); ok {
			operand = address.X
		}
	} else if method, ok := call.Fun.(*ast.SelectorExpr); ok {
		operand = method.X
	}
	if field, _ := r.fieldOf(operand); field != nil {
		r.atomics[field] = true
		if strings.HasPrefix(fn.Name(), "Add") {
			r.counts[field] = true
		}
	}
}

// fieldOf returns the field that e stands for, or for a part of, if any.
func (r *reader) fieldOf(e ast.Expr) (field *types.Var, part bool) {
	switch e := ast.Unparen(e).(type) {
	case *ast.IndexExpr:
		field, _ = r.fieldOf(e.X)
		return field, true
	case *ast.StarExpr:
		return r.fieldOf(e.X)
	case *ast.SelectorExpr:
		if v, ok := r.TypesInfo.Uses[e.Sel].(*types.Var); ok && v.IsField() {
			return v.Origin(), false
		}
	}
	return nil, false
}

func (r *reader) write(target ast.Expr, mutates bool) {
	if field, part := r.fieldOf(target); field != nil {
		r.writes[field] = true
		if r.held == 0 {
			r.bare[field] = true
		}
		r.add(event{})
		if mutates || part {
			r.mutates[field] = true
		}
	}
}

func (r *reader) use(object types.Object) {
	switch o := object.(type) {
	case *types.Var:
		if o.IsField() && o.Pkg() == r.Types {
			r.touches[o.Origin()] = true
			if r.held > 0 {
				r.locked[o.Origin()] = true
			}
		}
	case *types.Func:
		r.useFunc(o.Origin())
	}
}

var fileFunction = regexp.MustCompile(`^(Open|Create|Mkdir|WriteFile|ReadFile|ReadDir|Re(move|name)|L?[sS]tat)`)

func (r *reader) useFunc(fn *types.Func) {
	path, receiver := pathOf(fn), fn.Signature().Recv()
	callees := []*types.Func{fn}
	switch {
	case strings.HasPrefix(fn.Name(), "_Cfunc_"):
		r.raw = "C." + strings.TrimPrefix(fn.Name(), "_Cfunc_")
	case receiver == nil && (path == "syscall" || strings.HasPrefix(path, "golang.org/x/sys/")):
		r.raw = fn.Pkg().Name() + "." + fn.Name()
	case receiver == nil && path == "os" && fileFunction.MatchString(fn.Name()):
		r.files = true
	case isSync(path):
		r.synchronises()
		if fn.Name() == "Add" || path == "sync/atomic" && !strings.HasPrefix(fn.Name(), "Load") { // as good as a write
			r.add(event{})
		}
	case receiver != nil && types.IsInterface(receiver.Type()):
		callees = r.byName[fn.Name()]
	case receiver != nil && fn.Pkg() != r.Types && r.holdsSync(receiver.Type()):
		r.synchronises()
	}
	for _, callee := range callees {
		r.add(event{callee: callee})
	}
	r.elects = r.elects || strings.HasPrefix(fn.Name(), "CompareAndSwap") || fn.FullName() == "(*sync.Once).Do"
	if receiver == nil {
		return
	}
	switch fn.Name() {
	case "Lock", "RLock", "lock", "rlock":
		r.held++
	case "Unlock", "RUnlock", "unlock", "runlock":
		r.held = max(r.held-1, 0)
	case "TryLock", "TryRLock":
		r.tries = true
	case "Wait":
		r.waits, r.joins = true, r.joins || strings.HasSuffix(receiver.Type().String(), ".WaitGroup")
	case "Range":
		r.piecewise = r.piecewise || r.held == 0 && fn.Pkg() != r.Types
	}
}

func pathOf(object types.Object) string {
	if object.Pkg() == nil {
		return ""
	}
	return object.Pkg().Path()
}

func isSync(path string) bool {
	return path == "sync" || path == "sync/atomic" || path == "internal/sync"
}

// isStd tells the standard library by the lack of a host name. The package's own
// module may lack one too.
func (p *source) isStd(path string) bool {
	first, _, _ := strings.Cut(path, "/")
	own, _, _ := strings.Cut(p.PkgPath, "/")
	return !strings.Contains(first, ".") && first != own
}

// holdsSync reports whether a value of t has a lock, an atomic, a channel or the
// like in it. Those inside a logger, a file or a timer do not count.
func (p *source) holdsSync(t types.Type) bool {
	seen := map[*types.TypeName]bool{}
	var holds func(types.Type) bool
	holds = func(t types.Type) bool {
		switch t := types.Unalias(t).(type) {
		case *types.Named:
			name := t.Obj()
			if path := pathOf(name); isSync(path) || p.isStd(path) || seen[name] {
				return isSync(path)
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
