package methods

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/methods/discover"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/testlog"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// An Aim is a type, and those of its methods that lead to where a program has failed.
type Aim struct {
	Type    string
	Methods []string
	First   string // the type that the user makes: of a pair, the first
}

// Options returns those for a search that calls one of the methods in each use.
// Every fault counts then, even a panic that needs no overlap.
func (a Aim) Options() Options { return Options{Type: "^" + regexp.QuoteMeta(a.Type) + "$", aim: a} }

func (a Aim) String() string { return a.Type + "." + strings.Join(a.Methods, ", ") }

// maxAimed keeps a test's name short. The other methods are still called beside these.
const maxAimed = 4

// Toward returns the ways to pkg's frames in some stacks. Those that the stacks themselves took come first.
func Toward(ctx context.Context, b *runner.Builder, pkg build.Package, stacks [][]wire.Frame) ([]Aim, error) {
	var own [][]wire.Frame
	var receivers []string
	for _, stack := range stacks {
		stack = slices.DeleteFunc(slices.Clone(stack), func(f wire.Frame) bool { return !testlog.In(f, pkg) })
		for _, frame := range stack {
			receivers = append(receivers, testlog.Receiver(frame))
		}
		if len(stack) > 0 {
			own = append(own, stack)
		}
	}
	found, err := load(ctx, b, pkg, receivers...)
	if err != nil {
		return nil, err
	}
	var taken, possible []Aim
	for _, t := range found.Types {
		aim, onStack := Aim{Type: t.Name, First: t.Name}, false
		for _, stack := range own {
			names, named := leadingTo(t, stack)
			aim.Methods, onStack = append(aim.Methods, names[:min(len(names), maxAimed/min(len(own), 2))]...), onStack || named
		}
		isReceiver := slices.Contains(receivers, t.Name)
		if t.Second != "" { // it is of use only for a failure in its second value
			aim.First, isReceiver = strings.TrimSuffix(t.Name, "_"+t.Second), slices.Contains(receivers, t.Second)
			if !isReceiver || len(aim.Methods) == 0 {
				continue
			}
		}
		if len(aim.Methods) == 0 && isReceiver { // its constructor may have started the goroutine
			for _, m := range t.Methods {
				aim.Methods = append(aim.Methods, m.Name)
			}
		}
		slices.Sort(aim.Methods)
		aim.Methods = slices.Compact(aim.Methods)
		switch aim.Methods = aim.Methods[:min(len(aim.Methods), maxAimed)]; {
		case len(aim.Methods) == 0:
		case onStack && isReceiver:
			taken = append(taken, aim)
		default:
			possible = append(possible, aim)
		}
	}
	return append(taken, possible...), nil
}

// leadingTo returns t's methods that may run a stack's innermost function: if some are on the stack, only those.
func leadingTo(t discover.Type, stack []wire.Frame) (names []string, onStack bool) {
	var others []string
	for _, m := range t.Methods {
		isFrame := func(f wire.Frame) bool {
			return strings.HasSuffix(testlog.Function(f), ":"+m.Selector()) && slices.Contains(m.Reaches, testlog.Function(f))
		}
		switch {
		case slices.ContainsFunc(stack, isFrame):
			names = append(names, m.Name)
		case slices.Contains(m.Reaches, testlog.Function(stack[0])):
			others = append(others, m.Name)
		}
	}
	if len(names) > 0 {
		return names, true
	}
	return others, false
}
