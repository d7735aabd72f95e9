package methods

import (
	"fmt"
	"go/format"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt"
	"github.com/racehunt/racehunt/internal/methods/calls"
	"github.com/racehunt/racehunt/internal/methods/discover"
	"github.com/racehunt/racehunt/internal/runner"
)

// library is where packages calls, probe and text appear in the standard library. There
// they need no entry in go.mod, take no steps, and stay out of explanations.
const library = "testing/racehunt/"

// plansFlag is the generated tests' own.
const plansFlag = "racehunt.plans"

// libraryFiles returns those packages' files, by their paths under GOROOT/src.
func libraryFiles() (map[string]string, error) {
	files := map[string]string{}
	for _, dir := range []string{"internal/methods/calls", "internal/probe", "internal/text"} {
		names, err := fs.Glob(racehunt.Source, dir+"/*.go")
		if err != nil {
			return nil, err
		}
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
			code, err := racehunt.Source.ReadFile(name)
			if err != nil {
				return nil, err
			}
			files[library+path.Base(dir)+"/"+path.Base(name)] = strings.ReplaceAll(string(code), racehunt.Module+"/internal/", library)
		}
	}
	return files, nil
}

// testName returns the name of a type's test. It has all that a replay needs to make the test again.
func testName(typeName string, aim []string) string {
	return testPrefix + strings.Join(append([]string{typeName}, aim...), aimMark)
}

const (
	testPrefix = "TestMethods_"
	aimMark    = "__"
)

// generate returns a file with a test for each of the types. The plain tests get show, a declaration.
func generate(pkg *discover.Package, types []discover.Type, aim []string, show string) string {
	var out strings.Builder
	var expressions []string
	value := func(code, body string) string {
		if code == calls.First || code == calls.Second {
			return fmt.Sprintf("Code: %q", code)
		}
		expressions = append(expressions, code)
		return fmt.Sprintf("Code: %q, Make: func() any { %s }", code, body)
	}
	for i, t := range types {
		fmt.Fprintf(&out, "\nfunc %s(t *testing.T) { type%d.Generated(t, *plans) }\n", testName(t.Name, aim), i)
		fmt.Fprintf(&out, "\nvar type%d = calls.Type{\nSource: source(%q),\nGroups: %#v,\nFiles: %t,\nAim: %#v,\nGivers: %#v,\n", i, t.Name, t.Groups, t.Files, aim, t.Givers)
		out.WriteString("Makers: []calls.Value{\n")
		for _, m := range t.Makers {
			fmt.Fprintf(&out, "{%s, MayFail: %t},\n", value(m.Code, makerBody(m)), m.MayFail)
		}
		out.WriteString("},\nMethods: []calls.Method{\n")
		for _, m := range t.Methods {
			fmt.Fprintf(&out, "{Name: %q, OnSecond: %q, Rank: %#v, Params: [][]calls.Value{\n", m.Name, m.OnSecond, m.Rank)
			for i, pool := range m.Params {
				format := "return %s"
				if m.Variadic && i == len(m.Params)-1 {
					format = "return []any{%s}"
				}
				out.WriteString("{\n")
				if giver := m.Givers[i]; giver != "" {
					fmt.Fprintf(&out, "{Giver: %q},\n", giver)
				}
				for _, code := range pool {
					fmt.Fprintf(&out, "{%s},\n", value(code, fmt.Sprintf(format, code)))
				}
				out.WriteString("},\n")
			}
			out.WriteString("}},\n")
		}
		out.WriteString("},\n}\n")
	}
	imports, all := "", strings.Join(expressions, "\n")
	stubs := calls.Declarations(all, pkg.Stubs)
	all += stubs
	for _, name := range slices.Sorted(maps.Keys(pkg.Imports)) {
		if name == "flag" || name == "testing" || regexp.MustCompile(`\b`+name+`\.`).MatchString(all) {
			imports += fmt.Sprintf("%s %q\n", name, pkg.Imports[name])
		}
	}
	return fmt.Sprintf(preamble, pkg.Name, library, imports, plansFlag, pkg.Name, pkg.Imports, pkg.Stubs, show) + out.String() + stubs
}

// The constraint raises the language's version above that of an old go.mod.
const preamble = `//go:build go1.22

package %s_test

import (
"%scalls"
%s)

var plans = flag.String(%q, "", "")

func source(name string) *calls.Source {
return &calls.Source{Type: name, Package: %q, Imports: %#v, Stubs: %#v, Show: %q}
}
`

func makerBody(m discover.Maker) string {
	body := "x := " + m.Code
	if m.MayFail {
		body = "x, err := " + m.Code + "; if err != nil { return nil }"
	}
	if m.ByValue {
		return body + "; return &x"
	}
	return body + "; return x"
}

// formatPlainTest runs gofmt here, since each generated test would otherwise have to link it.
func formatPlainTest(r *runner.Result) {
	for i, file := range r.Files {
		if file.Name != calls.TestFile {
			continue
		}
		if code, err := format.Source(file.Data); err == nil {
			r.Files[i].Data = code
		}
	}
}
