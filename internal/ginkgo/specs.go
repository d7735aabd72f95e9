package ginkgo

import (
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/racehunt/racehunt/internal/worker/wire"
)

// ImportPath is what those of all its versions begin with.
const ImportPath = "github.com/onsi/ginkgo"

// FocusFlag has a test binary run only the specs whose text matches a pattern.
const FocusFlag = "-ginkgo.focus"

// Focus returns a test binary's arguments, with that flag if there is a pattern.
func Focus(pattern string, args []string) []string {
	if pattern == "" {
		return args
	}
	return append([]string{FocusFlag + "=" + pattern}, args...)
}

// anyText joins the texts of a spec's nodes.
const anyText = ".*"

// Container returns the pattern for a spec's outermost container. Ginkgo
// shuffles those, so only the specs within it are sure to run before it.
func Container(pattern string) string {
	outermost, _, _ := strings.Cut(pattern, anyText)
	return outermost
}

// Specs reads a suite's source, to tell which specs a line belongs to.
type Specs struct {
	Read  func(file string) ([]byte, error)
	nodes map[string][]node // by file
}

// A node is a call of Describe, It or the like.
type node struct {
	first, last int    // lines
	pattern     string // of its text, after that of the nodes around it
	whole       bool   // what is in it cannot be run apart
}

// Starting returns a pattern for each spec that starts a goroutine with that stack. If
// BeforeEach or the like starts it, they are all the specs that this runs for.
func (s *Specs) Starting(stack []wire.Frame) (patterns []string) {
	at, ok := calledByGinkgo(stack)
	if !ok {
		return nil
	}
	nodes := s.nodesOf(at.File)
	var around node
	for _, n := range nodes { // the inner ones come later
		if n.first <= at.Line && at.Line <= n.last {
			around = n
		}
	}
	for _, n := range nodes {
		if n.whole && n.pattern != "" && around.first <= n.first && n.last <= around.last {
			patterns = append(patterns, n.pattern)
		}
	}
	return patterns
}

// calledByGinkgo returns the program's outermost frame, if the goroutine is one of Ginkgo's.
func calledByGinkgo(stack []wire.Frame) (at wire.Frame, ok bool) {
	for _, f := range slices.Backward(stack) {
		switch {
		case f.Std:
		case strings.HasPrefix(f.Func, ImportPath):
			ok = true
		default:
			return f, ok
		}
	}
	return at, false
}

func (s *Specs) nodesOf(file string) []node {
	if nodes, known := s.nodes[file]; known {
		return nodes
	}
	if s.nodes == nil {
		s.nodes = map[string][]node{}
	}
	source, _ := s.Read(file) // what cannot be read has no specs
	s.nodes[file] = nodesIn(string(source))
	return s.nodes[file]
}

func nodesIn(source string) (nodes []node) {
	files := token.NewFileSet()
	file, _ := parser.ParseFile(files, "", source, parser.SkipObjectResolution) // it has compiled
	ast.PreorderStack(file, nil, func(n ast.Node, outer []ast.Node) bool {
		kind := kindOf(n)
		if kind == "" {
			return true
		}
		var texts []string
		for _, level := range append(slices.Clip(outer), n) {
			if text := textOf(level); text != "" {
				texts = append(texts, regexp.QuoteMeta(text))
			}
		}
		found := node{first: files.Position(n.Pos()).Line, last: files.Position(n.End()).Line, pattern: strings.Join(texts, anyText)}
		isSpec := kind == "It" || kind == "Specify"
		if isSpec && textOf(n) != "" {
			found.pattern += "$"
		}
		found.whole = isSpec || kind == "DescribeTable" || slices.ContainsFunc(n.(*ast.CallExpr).Args, isOrdered)
		nodes = append(nodes, found)
		return !found.whole
	})
	return nodes
}

var kinds = []string{"Describe", "Context", "When", "DescribeTableSubtree", "DescribeTable", "It", "Specify"}

// kindOf returns which of the kinds n is a call of, or "".
func kindOf(n ast.Node) string {
	if call, ok := n.(*ast.CallExpr); ok && len(call.Args) > 0 && slices.Contains(kinds, nameOf(call.Fun)) {
		return nameOf(call.Fun)
	}
	return ""
}

// textOf returns a node's text, or "" if n is no node or its text is computed.
func textOf(n ast.Node) (text string) {
	if kindOf(n) == "" {
		return ""
	}
	if literal, ok := n.(*ast.CallExpr).Args[0].(*ast.BasicLit); ok {
		text, _ = strconv.Unquote(literal.Value) // any other literal is no text
	}
	return text
}

func isOrdered(decorator ast.Expr) bool { return nameOf(decorator) == "Ordered" }

// nameOf returns a name without its package.
func nameOf(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	}
	return ""
}
