// Package calls runs inside a worker. It invents one concurrent use of a value for
// each schedule, and holds what came of it against the serial orders of the same calls.
//
// It imports only the standard library and probe, because racehunt methods
// compiles it into programs that do not depend on this module.
package calls

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/probe"
)

// A Type is all that is needed to invent uses of one.
type Type struct {
	Makers  []Value
	Methods []Method
	// Groups are sets of methods, by name, that touch the same state. A use keeps to
	// one, or else draws from all methods.
	Groups [][]string
	// Files has the worker's temporary folder emptied for each new value.
	Files bool
	// Source, if set, lets a finding come with a plain test.
	Source *Source
	// Aim, if set, names the methods under which a program has failed. Each use calls
	// one, and a panic counts even if it needs no overlap.
	Aim []string
	// Givers are the methods whose first result may be the second value of a pair.
	// With none, that is made as the first is.
	Givers []string

	// clashes are pairs such as Close and Send, where the second must not follow the
	// first. To let them overlap is a misuse, so even a data race is no finding.
	clashes [][2]string
}

// A Value is an expression. Each use of it makes a new one.
type Value struct {
	Code string
	Make func() any
	// MayFail says that Code gives an error too. Make then returns nil in its place.
	MayFail bool
	// Giver, in place of the above, names a method whose first result is the value.
	// A use that needs one begins with a call of it.
	Giver string
	from  int // the index of that call
}

// A Method has a pool of values for each parameter. They are converted to its type.
// For a variadic one, each is a []any.
type Method struct {
	Name   string
	Params [][]Value
	// OnSecond, if set, is its own name as a method of a pair's second value.
	OnSecond string
	Rank
	// Loose keeps its results from being compared.
	Loose bool
	// Skipped keeps it from being called, yet leaves the meaning of every choice as it is.
	Skipped bool
}

// A call is made by one of the goroutines, or before or after them.
type call struct {
	*Method
	args  []Value
	lane  int
	gives bool // a later call takes its first result
}

// The lanes from 0 on are the goroutines.
const (
	before     = -1
	goroutines = 3
	after      = goroutines
)

// A use is a way to make a value, and the calls on it in the order of their lanes.
type use struct {
	maker Value
	calls []call
	files bool     // as in Type
	aim   []string // likewise
	// second is the index of the call that gives a pair's second value, or else alone or twin.
	second int

	tangled, primed bool // see their odds
}

// slots are the places for calls, each with how often in odds it is filled.
// Most bugs need two calls at once, and few need more than three.
var slots = [...]struct{ lane, filled int }{
	{before, 11}, {before, 7}, {before, 4},
	{0, 19}, {0, 6}, {1, 19}, {1, 6}, {2, 3},
	{after, 16}, {after, 10},
}

const (
	odds = 20
	// argumentChoices divides evenly among several pools of two or three.
	argumentChoices = 144
)

// Some checks are made in only one use of so many.
const (
	// Results are compared although several methods were interrupted. Nearly every
	// fault also shows with just one, which is then the one to blame.
	tangledOdds = 32
	// Leaks are judged, which takes a serial run beforehand to start all that starts on first use.
	primedOdds = 4
	// One of the methods that are kept apart overlaps another.
	apartOdds = 4
)

// draw invents a use. It makes one choice for each slot, with 0 for no call, so
// that shrinking can drop one call and leave the others as they are.
func (t *Type) draw() *use {
	choose := probe.Current.Choose
	maker := t.Makers[choose(len(t.Makers))]
	if t.isPair() {
		return t.drawPair(maker)
	}
	all := t.group(choose(len(t.Groups) + 1))
	usual := slices.DeleteFunc(slices.Clone(all), func(m *Method) bool { return m.Apart })
	lead := slices.DeleteFunc(slices.Clone(all), func(m *Method) bool { return !m.Apart })
	pair := len(usual) == 0 || len(lead) > 0 && choose(apartOdds) == 1
	if t.Aim != nil {
		lead = slices.DeleteFunc(slices.Clone(all), func(m *Method) bool { return !slices.Contains(t.Aim, m.Name) })
	}
	var drawn []call
	for i, slot := range slots {
		methods, opens := usual, i == 0 || slots[i-1].lane != slot.lane
		switch {
		case opens && slot.lane == 0 && (pair || t.Aim != nil):
			methods = lead
		case slot.lane == goroutines-1 && t.Aim != nil && !pair: // a program has many callers of one method
			methods, slot.filled = lead, odds/2
		case i == 0, opens && slot.lane == 1 && pair:
			methods = all
		case pair && slot.lane != before && slot.lane != after:
			continue
		}
		calls := len(methods) * argumentChoices
		if calls == 0 {
			continue
		}
		if pick := choose(odds*calls) - 1; pick >= 0 && pick < slot.filled*calls {
			drawn = append(drawn, methods[pick%len(methods)].call(pick/len(methods), slot.lane))
		}
	}
	u := t.use(maker, drawn...)
	u.tangled, u.primed = choose(tangledOdds) == 1, choose(primedOdds) == 1
	return u
}

// use returns those calls as a use, with the calls that give their arguments among the first.
// Each argument has its own, since to hand back one thing twice is a misuse.
func (t *Type) use(maker Value, calls ...call) *use {
	return t.useWith(maker, 0, calls...)
}

// useWith lets choice pick how a pair's second value is made, which comes just before its first call.
func (t *Type) useWith(maker Value, choice int, calls ...call) *use {
	u := &use{maker: maker, files: t.Files, aim: t.Aim, second: alone}
	if t.isPair() && t.Givers == nil {
		u.second = twin
	}
	var later []call
	for _, c := range calls {
		if c.OnSecond != "" && u.second == alone {
			u.second, u.calls = len(u.calls), append(u.calls, t.method(t.Givers[choice%len(t.Givers)]).giving(choice/len(t.Givers)))
		}
		for i, arg := range c.args {
			if arg.Giver != "" {
				c.args[i].from, c.args[i].Code = len(u.calls), resultName(len(u.calls), 0)
				u.calls = append(u.calls, t.method(arg.Giver).giving(len(u.calls)))
			}
		}
		if c.lane == before {
			u.calls = append(u.calls, c)
		} else {
			later = append(later, c)
		}
	}
	u.calls = append(u.calls, later...)
	return u
}

// resultName returns what the plain test calls one result of a call.
func resultName(call, result int) string { return fmt.Sprintf("%c%d", 'a'+result, call+1) }

func (t *Type) method(name string) *Method {
	return &t.Methods[slices.IndexFunc(t.Methods, func(m Method) bool { return m.Name == name })]
}

// group returns all methods for 0, else those of a group.
func (t *Type) group(n int) (methods []*Method) {
	for i := range t.Methods {
		if n == 0 || slices.Contains(t.Groups[n-1], t.Methods[i].Name) {
			methods = append(methods, &t.Methods[i])
		}
	}
	return methods
}

// allows reports whether a use is worth running.
func (t *Type) allows(u *use) bool {
	for i, a := range u.calls {
		if a.Skipped || i == 0 && a.lane == before && a.Apart && probe.Current.Param(a.firstParam()) == 1 {
			return false
		}
		for j, b := range u.calls {
			if (i < j || a.overlaps(b)) && slices.Contains(t.clashes, [2]string{a.Name, b.Name}) {
				return false
			}
		}
	}
	return len(u.lanes()) > 1 && !slices.ContainsFunc(u.overlaps(), func(pair string) bool { return probe.Current.Param(pair) == 1 })
}

// overlaps returns the pairs of methods that may run at once, each as two sorted names.
func (u *use) overlaps() (pairs []string) {
	for _, a := range u.calls {
		for _, b := range u.calls {
			if a.overlaps(b) && a.Name <= b.Name {
				pairs = append(pairs, a.Name+" "+b.Name)
			}
		}
	}
	slices.Sort(pairs)
	return slices.Compact(pairs)
}

// call reads choice as one digit for each parameter.
func (m *Method) call(choice, lane int) call {
	c := call{Method: m, lane: lane}
	for _, pool := range m.Params {
		c.args = append(c.args, pool[choice%len(pool)])
		choice /= len(pool)
	}
	return c
}

// giving returns a first call that is made for its result, and takes no other's.
func (m *Method) giving(choice int) call {
	c := call{Method: m, lane: before, gives: true}
	for _, pool := range m.Params {
		own := slices.DeleteFunc(slices.Clone(pool), func(v Value) bool { return v.Giver != "" })
		c.args = append(c.args, own[choice%len(own)])
	}
	return c
}

// in returns the indexes of a lane's calls.
func (u *use) in(lane int) (indexes []int) {
	for i, c := range u.calls {
		if c.lane == lane {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func (c call) concurrent() bool { return c.lane != before && c.lane != after }

func (c call) overlaps(other call) bool {
	return c.concurrent() && other.concurrent() && c.lane != other.lane
}

// on returns a function that makes the call, with new arguments.
func (c call) on(t *trial) func() []reflect.Value {
	method := c.of(t)
	var args []reflect.Value
	for i, arg := range c.args {
		if arg.Giver != "" {
			args = append(args, t.results[arg.from].out[0])
			continue
		}
		if arg.Make == nil {
			args = append(args, t.value(arg.Code == Second))
			continue
		}
		param, values := method.Type().In(i), []any{arg.Make()}
		if method.Type().IsVariadic() && i == len(c.args)-1 {
			param, values = param.Elem(), values[0].([]any)
		}
		for _, value := range values {
			if value == nil {
				args = append(args, reflect.Zero(param))
			} else {
				args = append(args, reflect.ValueOf(value).Convert(param))
			}
		}
	}
	return func() []reflect.Value { return method.Call(args) }
}

// code returns the call as Go, with each argument passed through edit.
func (c call) code(edit func(string) string) string {
	var args []string
	for _, arg := range c.args {
		if arg.Code != "" { // as for a variadic parameter with nothing in it
			args = append(args, edit(arg.Code))
		}
	}
	return c.selector() + "(" + strings.Join(args, ", ") + ")"
}
