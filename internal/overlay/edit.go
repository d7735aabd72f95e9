package overlay

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"slices"
)

// A Hook is a set of edits with one purpose.
type Hook struct {
	Name  string
	Why   string
	Proof string // the planted test that goes wrong without it
	Edits []Edit
}

// An Edit changes one file of the standard library. It has either First and
// Last, or Find and Put.
type Edit struct {
	File string // under GOROOT/src
	In   string // a pattern for functions, as Name or Type.Name; empty for the whole file

	First string // statements to put at the start of each function
	Last  string // and at its end

	Find    string // a pattern; ^ and $ match at lines
	Put     string // its replacement, with $0 for the match
	Declare string // top-level code to add to the package, expanded like Put

	Matches      int // how many there must be; 0 means one
	Since, Until int // the minor versions of Go that it is for; 0 for no bound
}

func (e Edit) appliesTo(minor int) bool {
	return minor >= e.Since && (e.Until == 0 || minor <= e.Until)
}

// A splice replaces src[from:to].
type splice struct {
	from, to int
	text     []byte
}

// A source is one file of the standard library with the edits made so far.
// They all refer to the original text, so their order does not matter.
type source struct {
	text     []byte
	file     *ast.File
	splices  []splice
	declared []string
}

func parseSource(name string, text []byte) (*source, error) {
	if path.Ext(name) == ".s" {
		return &source{text: text}, nil
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution|parser.AllErrors)
	// A newer Go than racehunt was built with has new syntax, such as generic
	// methods. If that hides a function, its edit finds no match.
	if len(file.Decls) > 0 {
		err = nil
	}
	return &source{text: text, file: file}, err
}

func (s *source) apply(e Edit) error {
	matches := 0
	for _, scope := range s.scopes(e.In) {
		if e.Find != "" {
			matches += s.replace(e, scope[0], scope[1])
			continue
		}
		matches++
		s.splices = append(s.splices, splice{scope[0], scope[0], []byte(" " + e.First + ";")})
		if e.Last != "" {
			s.splices = append(s.splices, splice{scope[1], scope[1], []byte(e.Last + " ")})
		}
	}
	if want := max(e.Matches, 1); matches != want {
		return fmt.Errorf("%s: %d matches of %q in %q, not %d", e.File, matches, e.Find, e.In, want)
	}
	return nil
}

// scopes returns the insides of the bodies of the functions that pattern names.
func (s *source) scopes(pattern string) (scopes [][2]int) {
	if pattern == "" {
		return [][2]int{{0, len(s.text)}}
	}
	names := regexp.MustCompile("^(?:" + pattern + ")$")
	for _, decl := range s.file.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok && fn.Body != nil && names.MatchString(funcName(fn)) {
			scopes = append(scopes, [2]int{int(fn.Body.Lbrace-s.file.FileStart) + 1, int(fn.Body.Rbrace - s.file.FileStart)})
		}
	}
	return scopes
}

func funcName(fn *ast.FuncDecl) string {
	if fn.Recv == nil {
		return fn.Name.Name
	}
	receiver := fn.Recv.List[0].Type
	if pointer, ok := receiver.(*ast.StarExpr); ok {
		receiver = pointer.X
	}
	return fmt.Sprint(receiver, ".", fn.Name.Name)
}

func (s *source) replace(e Edit, from, to int) (matches int) {
	find, scope := regexp.MustCompile("(?m)"+e.Find), s.text[from:to]
	for _, m := range find.FindAllSubmatchIndex(scope, -1) {
		matches++
		s.splices = append(s.splices, splice{from + m[0], from + m[1], find.Expand(nil, []byte(e.Put), scope, m)})
		if d := string(find.Expand(nil, []byte(e.Declare), scope, m)); d != "" && !slices.Contains(s.declared, d) {
			s.declared = append(s.declared, d)
		}
	}
	return matches
}

// edited returns the file with every edit made.
func (s *source) edited() ([]byte, error) {
	slices.SortStableFunc(s.splices, func(a, b splice) int { return a.from - b.from })
	var out []byte
	done := 0
	for _, sp := range s.splices {
		if sp.from < done {
			return nil, fmt.Errorf("two edits overlap at %q", s.text[sp.from:done])
		}
		out = append(append(out, s.text[done:sp.from]...), sp.text...)
		done = sp.to
	}
	out = append(out, s.text[done:]...)
	if bytes.Count(out, []byte("\n")) != bytes.Count(s.text, []byte("\n")) {
		return nil, fmt.Errorf("an edit adds or removes a line")
	}
	return out, nil
}
