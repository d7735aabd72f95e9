package calls

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// TestFile is the attachment with a plain test. It does not end in .go, since a run's folder often lies within a module.
const TestFile = "calls_test.go.txt"

// Source is what a plain test needs, beside the code of the calls.
type Source struct {
	Package, Type string
	Imports       map[string]string // paths by the names that the code uses
	Stubs         map[string]string // the declarations of made-up types, by name
	Show          string            // the declaration of show
}

// test returns a Go file that fails as the trial did, and needs nothing of racehunt's.
func (s *Source) test(t *trial, f *fault) string {
	name := "Concurrent" + s.Type
	for _, c := range t.calls {
		if c.concurrent() && !strings.HasSuffix(name, c.Name) {
			name += "_" + c.Name
		}
	}
	w := &writer{trial: t, fault: f, show: "show" + s.Type}
	w.body()
	code := fmt.Sprintf("func Test%s(t *testing.T) {\n%s}\n", name, w.String())
	if !f.alone {
		code = "// go test -race may miss the order in which this fails. racehunt test searches for it.\n" + code
	}
	if w.shows {
		code += "\n" + regexp.MustCompile(`\bshow\b`).ReplaceAllString(s.Show, w.show)
	}
	code += Declarations(code, s.Stubs)
	var imports []string
	for _, name := range slices.SortedFunc(maps.Keys(s.Imports), func(a, b string) int { return strings.Compare(s.Imports[a], s.Imports[b]) }) {
		switch {
		case !regexp.MustCompile(`\b` + name + `\.[A-Z]`).MatchString(quoted.ReplaceAllString(code, "")):
		case name == path.Base(s.Imports[name]):
			imports = append(imports, fmt.Sprintf("\t%q\n", s.Imports[name]))
		default:
			imports = append(imports, fmt.Sprintf("\t%s %q\n", name, s.Imports[name]))
		}
	}
	return fmt.Sprintf("//go:build go1.22\n\npackage %s_test\n\nimport (\n%s)\n\n%s", s.Package, strings.Join(imports, ""), code)
}

// Declarations returns those of the stubs that code mentions, and of the stubs that they do.
func Declarations(code string, stubs map[string]string) (added string) {
	for known := -1; known != len(added); {
		known = len(added)
		for _, name := range slices.Sorted(maps.Keys(stubs)) {
			if strings.Contains(code+added, name+`("`) && !strings.Contains(added, stubs[name]) {
				added += "\n" + stubs[name]
			}
		}
	}
	return added
}

var quoted = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"`)

type writer struct {
	strings.Builder
	*trial
	*fault
	show  string
	shows bool
}

func (w *writer) line(format string, args ...any) { fmt.Fprintf(w, "\t"+format+"\n", args...) }

func (w *writer) body() {
	if w.kind == leak {
		w.line("others := runtime.NumGoroutine()")
	}
	w.make(First)
	if w.second == twin {
		w.make(Second)
	}
	if w.kind == invariant {
		w.line("var got [%d]string", len(w.calls))
	}
	if len(w.identities()) > 0 {
		w.line("var objects [%d]any", len(w.calls))
	}
	if w.alone {
		for _, i := range w.begun() {
			w.line("%s", w.statement(i))
		}
		return
	}
	timed := w.timed()
	if len(timed) > 0 {
		w.line("var ticks atomic.Int32\n\tvar began, ended [%d]int32", len(w.calls))
	}
	w.single(before)
	w.line("var wg sync.WaitGroup")
	for _, lane := range w.lanes() {
		w.line("wg.Add(1)\n\tgo func() {\n\t\tdefer wg.Done()")
		for _, i := range w.in(lane) {
			if len(timed) > 0 {
				w.line("\tbegan[%d] = ticks.Add(1)\n\t\t%s\n\t\tended[%[1]d] = ticks.Add(1)", i, w.statement(i))
			} else {
				w.line("\t%s", w.statement(i))
			}
		}
		w.line("}()")
	}
	if w.kind == race && len(w.blocked()) > 0 {
		w.line("time.Sleep(time.Second) // not every call returns")
	} else {
		w.line("wg.Wait()")
	}
	w.single(after)
	w.verdict(timed)
}

func (w *writer) make(name string) {
	if w.maker.MayFail {
		w.line("%s, err := %s\n\tif err != nil {\n\t\tt.Fatal(err)\n\t}", name, w.maker.Code)
	} else {
		w.line("%s := %s", name, w.maker.Code)
	}
}

// single writes the calls that one goroutine makes. The value's own goroutines get a turn between them.
func (w *writer) single(lane int) {
	pause := func() {
		if w.hasOwnGoroutines() {
			w.line("time.Sleep(time.Millisecond)")
		}
	}
	for _, i := range w.in(lane) {
		if began, _ := w.span(i); began > 0 && (w.done(i) || w.kind != race) {
			pause()
			w.line("%s", w.statement(i))
		}
	}
	if lane == before {
		pause()
	}
}

func (w *writer) compared(i int) bool {
	return w.kind == invariant && !w.varies[i] && w.results[i].shown != ""
}

func (w *writer) statement(i int) string {
	code := w.receiver(i) + "." + w.calls[i].code(func(arg string) string { return arg })
	keeps := w.compared(i) && w.results[i].object > 0 && len(w.identities()) > 0
	var statements []string
	if keeps || w.calls[i].gives {
		names := slices.Repeat([]string{"_"}, w.calls[i].of(w.trial).Type().NumOut())
		for n := range names {
			if n == 0 || w.compared(i) {
				names[n] = resultName(i, n)
			}
		}
		statements, code = []string{strings.Join(names, ", ") + " := " + code}, strings.Join(names, ", ")
	}
	switch {
	case keeps:
		w.shows = true
		statements = append(statements, fmt.Sprintf("got[%d], objects[%[1]d] = %s(%s), %s", i, w.show, code, resultName(i, 0)))
	case w.compared(i):
		w.shows = true
		statements = append(statements, fmt.Sprintf("got[%d] = %s(%s)", i, w.show, code))
	case w.calls[i].gives: // the call that takes it may never have begun
		statements = append(statements, "_ = "+resultName(i, 0))
	case w.kind == race && w.done(i) && w.results[i].collection:
		w.shows = true
		return fmt.Sprintf("%s(%s)", w.show, code)
	default:
		return code
	}
	return strings.Join(statements, "; ")
}

// identities returns the conditions that tell which calls gave the same object.
func (w *writer) identities() (conditions []string) {
	for i := range w.calls {
		for j := range i {
			a, b := w.results[j].object, w.results[i].object
			switch {
			case a == 0 || b == 0 || !w.compared(i) || !w.compared(j):
			case a == b:
				conditions = append(conditions, fmt.Sprintf("objects[%d] == objects[%d]", j, i))
			default:
				conditions = append(conditions, fmt.Sprintf("objects[%d] != objects[%d]", j, i))
			}
		}
	}
	return conditions
}

// timed returns the conditions that tell which calls had returned before others
// began. Without them, some other serial order might give the same results.
func (w *writer) timed() (conditions []string) {
	for i, a := range w.calls {
		for j, b := range w.calls {
			if w.kind == invariant && a.overlaps(b) && w.precedes(i, j) {
				conditions = append(conditions, fmt.Sprintf("ended[%d] < began[%d]", i, j))
			}
		}
	}
	return conditions
}

func (w *writer) verdict(conditions []string) {
	switch w.kind {
	case invariant:
		for i := range w.calls {
			if w.compared(i) {
				conditions = append(conditions, fmt.Sprintf("got[%d] == %#q", i, w.results[i].shown))
			}
		}
		conditions = append(conditions, w.identities()...)
		w.line("if %s {\n\t\tt.Errorf(\"no serial order of the calls gives %%q\", got)\n\t}", strings.Join(conditions, " && "))
	case leak:
		w.line("time.Sleep(%d * time.Second)", int(patience.Seconds()))
		w.line("if left := runtime.NumGoroutine() - others; left > %d {", w.most)
		w.line("\tt.Errorf(\"%%d goroutines stay behind, and at most %d in any serial order\", left)\n\t}", w.most)
		w.line("runtime.KeepAlive(x)")
	}
}
