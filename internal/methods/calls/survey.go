package calls

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/racehunt/racehunt/internal/probe"
	"github.com/racehunt/racehunt/internal/text"
)

// SurveyParam has a generated test attach a Plan, and check nothing. Its bits are the makers to try.
const SurveyParam = "survey"

// A Plan says which of the invented constructors and calls work, one at a time.
type Plan struct {
	Makers  []int
	Trouble string            `json:",omitempty"` // why there are none
	Without map[string]string `json:",omitempty"` // the methods that are left out, each with the reason
	Clashes [][2]string       `json:",omitempty"` // as in Type
	Skipped []string          `json:",omitempty"` // those that the user leaves out
}

// maxMakers keeps each one's share of the schedules worth having.
const maxMakers = 8

// Generated is the body of each test that racehunt methods generates. The plans are JSON, by test.
func (ty Type) Generated(t *testing.T, plans string) {
	enter(t)
	stage.Confine()
	probe.Current.Name("the test")
	if makers := probe.Current.Param(SurveyParam); makers != 0 {
		data, _ := json.Marshal(ty.survey(makers)) // plain data
		probe.Current.Attach(SurveyParam, data)
		return
	}
	if planned[t.Name()] == nil {
		var all map[string]Plan
		if err := json.Unmarshal([]byte(plans), &all); err != nil {
			t.Fatal(err)
		}
		planned[t.Name()] = ty.following(all[t.Name()])
	}
	planned[t.Name()].Check(t)
}

// planned spares each schedule the work of following. Generated tests run one at a time.
var planned = map[string]*Type{}

// following returns what a plan leaves of the type.
func (ty Type) following(plan Plan) *Type {
	kept := &Type{Source: ty.Source, Files: ty.Files, Aim: ty.Aim, clashes: plan.Clashes}
	for _, i := range plan.Makers {
		kept.Makers = append(kept.Makers, ty.Makers[i])
	}
	out := func(name string) bool { return plan.Without[name] != "" }
	for _, name := range ty.Givers {
		if !out(name) {
			kept.Givers = append(kept.Givers, name)
		}
	}
	for _, m := range ty.Methods {
		if m.Skipped = slices.Contains(plan.Skipped, m.Name); !out(m.Name) {
			kept.Methods = append(kept.Methods, m.without(out))
		}
	}
	aimed := func(name string) bool { return ty.Aim == nil || slices.Contains(ty.Aim, name) }
	for _, group := range ty.Groups {
		if group = slices.DeleteFunc(slices.Clone(group), out); slices.ContainsFunc(group, aimed) {
			kept.Groups = append(kept.Groups, group)
		}
	}
	return kept
}

// without returns m with no argument that is to come from a method which is left out.
func (m Method) without(out func(name string) bool) Method {
	m.Params = slices.Clone(m.Params)
	for i, pool := range m.Params {
		m.Params[i] = slices.DeleteFunc(slices.Clone(pool), func(v Value) bool { return out(v.Giver) })
	}
	return m
}

// makerWidth leaves room in a note for what was wrong with a maker.
const makerWidth = 80

// survey keeps the makers under which the fewest methods panic or are stopped: the others lack something.
func (ty *Type) survey(makers int) (plan Plan) {
	var fewest []*Method
	for i, maker := range ty.Makers {
		if makers&(1<<i) == 0 {
			continue
		}
		if trouble := ty.tryMaker(maker); trouble != "" {
			if plan.Trouble == "" || strings.HasPrefix(trouble, tooLarge) { // that one came nearest to working
				plan.Trouble = text.Clip(maker.Code, makerWidth) + " " + trouble
			}
			continue
		}
		stopped := map[string]string{}
		panicking := ty.tryMethods(maker, stopped)
		switch {
		case len(plan.Makers) == 0 || len(panicking)+len(stopped) < len(fewest)+len(plan.Without):
			plan.Makers, plan.Without, fewest = []int{i}, stopped, panicking
		case len(panicking) == len(fewest) && len(plan.Makers) < maxMakers && sameKeys(stopped, plan.Without):
			plan.Makers = append(plan.Makers, i)
		}
	}
	for _, m := range fewest {
		if !ty.worksAfterAnother(ty.Makers[plan.Makers[0]], m, plan.Without) {
			plan.Without[m.Name] = "panics with every argument that was tried"
		}
	}
	if len(plan.Makers) == 0 {
		return plan
	}
	out := func(name string) bool { return plan.Without[name] != "" }
	for _, m := range ty.Methods {
		if !out(m.Name) && slices.ContainsFunc(m.without(out).Params, func(pool []Value) bool { return len(pool) == 0 }) {
			plan.Without[m.Name] = "needs what only a method that is left out gives"
		}
	}
	if ty.Aim == nil { // a misuse may be the very failure that is sought
		plan.Clashes = ty.findClashes(plan, fewest)
	}
	return plan
}

func sameKeys(a, b map[string]string) bool {
	return maps.EqualFunc(a, b, func(string, string) bool { return true })
}

func (ty *Type) findClashes(plan Plan, panicking []*Method) (clashes [][2]string) {
	for n, i := range plan.Makers {
		methods := slices.DeleteFunc(ty.group(0), func(m *Method) bool {
			return plan.Without[m.Name] != "" || slices.Contains(panicking, m) || ty.try(ty.Makers[i], m.call(0, before)).crashed
		})
		for _, first := range methods {
			// All pairs with every maker would take long. What ends a value has no arguments to choose.
			if n == 0 || !slices.ContainsFunc(first.Params, func(pool []Value) bool { return len(pool) > 1 }) {
				clashes = append(clashes, ty.clashesWith(ty.Makers[i], first, methods)...)
			}
		}
	}
	slices.SortFunc(clashes, func(a, b [2]string) int { return slices.Compare(a[:], b[:]) })
	return slices.Compact(clashes)
}

// maxValueSize leaves out a constructor that reserves room for a whole service's
// data: a search makes thousands of values.
const maxValueSize = 32 << 20

const tooLarge = "takes over"

// tryMaker says why a constructor is of no use, if so.
func (ty *Type) tryMaker(maker Value) (trouble string) {
	var start, end runtime.MemStats
	runtime.ReadMemStats(&start)
	first := ty.try(maker)
	trouble = first.trouble()
	runtime.ReadMemStats(&end)
	limit := uint64(maxValueSize)
	if first.idle > 0 { // its goroutines keep it from the collector, and each method gets several new values
		limit /= uint64(len(ty.Methods))
	}
	switch {
	case trouble != "":
		return trouble
	case end.TotalAlloc-start.TotalAlloc > limit:
		return fmt.Sprintf("%s %.3g MB", tooLarge, float64(limit)/(1<<20))
	}
	second := ty.try(maker) // one that registers its value may work only once
	if second.ready() && first.x.Kind() == reflect.Pointer && first.x.Equal(second.x) {
		return "gives the same value each time"
	}
	return second.trouble()
}

// clashesWith pairs first with each of the methods that panics after it, with the
// same arguments or others. Each of them works by itself.
func (ty *Type) clashesWith(maker Value, first *Method, methods []*Method) (pairs [][2]string) {
	// Few methods clash, and a value for each pair can take gigabytes. So one value gets all the pairs first.
	var all []call
	for _, second := range methods {
		all = append(all, first.call(0, 0), second.call(0, 0))
	}
	if ty.inOrder(maker, all...).complete() {
		return nil
	}
	for _, second := range methods {
		panics := func(choice int) bool { return ty.inOrder(maker, first.call(0, 0), second.call(choice, 0)).crashed }
		if panics(0) && panics(1) {
			pairs = append(pairs, [2]string{first.Name, second.Name})
		}
	}
	return pairs
}

// inOrder makes the calls of one goroutine on a new value.
func (ty *Type) inOrder(maker Value, calls ...call) *trial {
	u := ty.use(maker, calls...)
	t := begin(u)
	if t.ready() {
		t.inTurn(u.in(0))
	}
	if t.ready() && t.idle > 0 { // if a call stops the value's goroutines, it matters whether they run before the next
		if t = begin(u); t.ready() {
			t.inOneGo(u.in(0), lazy)
		}
	}
	return t
}

func (ty *Type) try(maker Value, calls ...call) *trial {
	return begin(ty.use(maker, calls...))
}

// trouble says why a value could not be made, if it could not.
func (t *trial) trouble() string {
	switch {
	case t.stopped != "":
		return t.stopped
	case t.crashed:
		return "panics"
	case !t.ready():
		return "fails, or does not return"
	}
	return ""
}

// surveyedChoices reach the first two values of the first two parameters.
const surveyedChoices = 4

// tryMethods calls each method on a new value. It returns those that always panic,
// and adds those that the guard stops to without.
func (ty *Type) tryMethods(maker Value, without map[string]string) (panicking []*Method) {
	for _, m := range ty.group(0) {
		works := false
		for choice := 0; choice < min(surveyedChoices, 1<<len(m.Params)) && without[m.Name] == ""; choice++ {
			t := ty.try(maker, m.call(choice, before))
			if works = works || !t.crashed; t.stopped != "" {
				without[m.Name] = t.stopped
			}
		}
		if !works && without[m.Name] == "" {
			panicking = append(panicking, m)
		}
	}
	return panicking
}

// worksAfterAnother recognises a method such as Release, which needs Acquire first.
func (ty *Type) worksAfterAnother(maker Value, m *Method, without map[string]string) bool {
	return slices.ContainsFunc(ty.group(0), func(first *Method) bool {
		return without[first.Name] == "" && ty.try(maker, first.call(0, before), m.call(0, before)).ready()
	})
}
