package calls

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/racehunt/racehunt/internal/probe"
)

// This file is for uses of two values: one and a handle that it gave, or twins that take each other as arguments.
// Each has a test of its own, so a pair's is only for what goes wrong between them.

// First and Second are the Code of the arguments that stand for twins.
const (
	First  = "x"
	Second = "y"
)

// What a use has for its second value, if no call gives that.
const (
	alone = -1
	twin  = -2
)

func (t *Type) isPair() bool {
	return slices.ContainsFunc(t.Methods, func(m Method) bool { return m.OnSecond != "" })
}

// pairSlots give each of the two values a goroutine, after some set-up of the first and then of the second.
var pairSlots = [...]struct {
	lane, filled int
	second       bool
}{
	{before, 14, false}, {before, 10, false}, {before, 4, false}, {before, 6, true},
	{0, 19, true}, {0, 6, true}, {1, 19, false}, {1, 6, false},
}

// drawPair is draw for a pair. Results are not compared, since few promise to be in step with another value's.
func (t *Type) drawPair(maker Value) *use {
	choose := probe.Current.Choose
	var drawn []call
	for i, slot := range pairSlots {
		methods := slices.DeleteFunc(t.group(0), func(m *Method) bool { return (m.OnSecond != "") != slot.second })
		aimed := slices.DeleteFunc(slices.Clone(methods), func(m *Method) bool { return !slices.Contains(t.Aim, m.Name) })
		if slot.lane != before && pairSlots[i-1].lane != slot.lane && len(aimed) > 0 && choose(2) == 0 {
			methods = aimed
		}
		calls := len(methods) * argumentChoices
		if pick := choose(odds*calls) - 1; pick >= 0 && pick < slot.filled*calls {
			drawn = append(drawn, methods[pick%len(methods)].call(pick/len(methods), slot.lane))
		}
	}
	return t.useWith(maker, choose(max(len(t.Givers), 1)*argumentChoices), drawn...)
}

// value returns one of a trial's values.
func (t *trial) value(second bool) reflect.Value {
	switch {
	case !second:
		return t.x
	case t.second == twin:
		return t.y
	}
	return t.results[t.second].out[0]
}

// hasSecond reports whether a pair's second value was given. To use what comes with an error is a misuse.
func (t *trial) hasSecond() bool {
	if t.second < 0 {
		return true
	}
	out := t.results[t.second].out
	return !out[0].IsNil() && (len(out) == 1 || out[1].IsNil())
}

// selector returns the name by which m is called.
func (m *Method) selector() string { return cmp.Or(m.OnSecond, m.Name) }

// of returns the method that c calls in a trial.
func (c call) of(t *trial) reflect.Value {
	return t.value(c.OnSecond != "").MethodByName(c.selector())
}

// receiver returns what the plain test calls the value that call i is made on.
func (u *use) receiver(i int) string {
	switch {
	case u.calls[i].OnSecond == "":
		return First
	case u.second == twin:
		return Second
	}
	return resultName(u.second, 0)
}

// label returns call i for a table, which names the values only where there are two.
func (u *use) label(i int) string {
	if u.second == alone || u.second != twin && u.calls[i].OnSecond == "" {
		return u.calls[i].String()
	}
	return u.receiver(i) + "." + u.calls[i].String()
}
