package trace

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/sched"
)

var funcNoise = regexp.MustCompile(`\[\.\.\.\]|[(*)]|-fm$|-range\d+`)

// ShortFunc returns a function's name without its package: "Cache.Get".
func ShortFunc(name string) string {
	_, short, _ := strings.Cut(funcNoise.ReplaceAllString(path.Base(name), ""), ".")
	return cmp.Or(short, name)
}

// qualified returns a function's name with its package's: "lru.Cache.Get".
func qualified(function string) string { return path.Base(funcNoise.ReplaceAllString(function, "")) }

// Call returns how a caller spells f's function: "Unlock" or "close".
func (f Frame) Call() string {
	if f.Func == "runtime.closechan" {
		return "close"
	}
	name := ShortFunc(f.Func)
	if closureSuffix.MatchString(f.Func) {
		return "function"
	}
	return name[strings.LastIndex(name, ".")+1:]
}

var underneath = regexp.MustCompile(`^(runtime|sync|sync/atomic|time|net|os|context|io|bufio|internal/[\w/]+)\.|\.(?i:r?(un)?lock)$`)

// Doer returns the innermost function of a library, even of Go's own, that is more than plumbing, or "".
func (s Stack) Doer() string {
	top := s.Top()
	for _, f := range s {
		if f == top {
			break
		}
		if !underneath.MatchString(f.Func) {
			return qualified(f.Func)
		}
	}
	return ""
}

// closureSuffix also matches a literal of an inlined function, such as "init.func3.newEntry.1".
var closureSuffix = regexp.MustCompile(`\.func\d+((\.\w+)*\.\d+)?$`)

func packageOf(function string) string {
	name, _, _ := strings.Cut(function, "[")
	dir, rest := path.Split(name)
	pkg, _, _ := strings.Cut(rest, ".")
	return dir + pkg
}

// nameGoroutines names each goroutine by its role, or else by its go statement,
// and numbers those that share a name.
func (t *Trace) nameGoroutines(ran [][]int, like *Trace) {
	sharing := map[string]int{}
	for i := range t.Goroutines {
		g := &t.Goroutines[i]
		if i == Clock {
			g.Name = "clock"
		} else if g.Name == "" {
			t.name(g, append(ran[i], g.Stack))
		}
		if g.Resident && len(ran[i]) == 0 { // it should not make its namesake in this run a second one
			g.Name = "idle " + g.Name
		}
		sharing[g.Name]++
	}
	taken, inherited := map[string]bool{}, map[uint64]Goroutine{}
	if like != nil {
		for _, g := range like.Goroutines {
			taken[g.Name], inherited[g.Key] = true, g
		}
	}
	numbers := map[string]int{}
	for i := range t.Goroutines {
		g := &t.Goroutines[i]
		if known, ok := inherited[g.Key]; ok && (!known.Folded || g.Folded) {
			g.Name, g.Folded = known.Name, known.Folded
			continue
		}
		for base := g.Name; taken[g.Name] || g.Name == base && sharing[base] > 1; {
			numbers[base]++
			role, origin, _ := strings.Cut(base, " from ")
			g.Name = fmt.Sprint(role, "#", numbers[base])
			if origin != "" {
				g.Name += " from " + origin
			}
		}
		taken[g.Name] = true
	}
}

// name names a goroutine that was seen with those stacks.
func (t *Trace) name(g *Goroutine, stacks []int) {
	outermost, origin := t.outermost(stacks), t.Stacks[g.Origin]
	anonymous := func(function string) bool {
		return closureSuffix.MatchString(function) || wrapper.MatchString(function)
	}
	switch started := t.source.started(origin.Top()); {
	case outermost.Own && !anonymous(outermost.Func):
		g.Name = ShortFunc(outermost.Func)
	case outermost.Own:
		// A helper may start them all from one go statement, so the function's own first line says more.
		function, at := t.source.function(outermost), origin.Top()
		if function.first > 0 {
			at, at.Line = outermost, function.first
		}
		g.Name = cmp.Or(function.name, t.wrapped(outermost, stacks), "goroutine from "+cmp.Or(at, outermost).Place())
	// One that took no step of its own is known only by its go statement.
	case started != "":
		g.Name = started
	case origin.Top().Own && packageOf(g.Func) == packageOf(origin.Top().Func) && !anonymous(g.Func):
		g.Name = ShortFunc(g.Func)
	case outermost.Func != "" && !anonymous(outermost.Func):
		g.Name = qualified(outermost.Func)
	case outermost.Func != "" || origin.Top().Own && origin.Direct():
		g.Name = "goroutine from " + cmp.Or(origin.Top().Place(), outermost.Place())
	case g.Func == "" || strings.HasPrefix(g.Func, "testing/"): // no go statement starts the main goroutine
		g.Name, g.Folded = "main", true
	default:
		g.Name, g.Folded = cmp.Or(qualified(closureSuffix.ReplaceAllString(wrapper.ReplaceAllString(g.Func, ""), "")), "goroutine"), true
	}
	g.Func = cmp.Or(outermost.Func, g.Func)
}

// wrapped returns the one function that a function literal is there to call, or "".
// A test's literals are known better by their lines.
func (t *Trace) wrapped(literal Frame, stacks []int) (name string) {
	for _, id := range stacks {
		frames := t.Stacks[id].Program()
		if len(frames) < 2 {
			continue
		}
		callee := frames[len(frames)-2]
		if strings.HasSuffix(literal.File, "_test.go") || !callee.Own || closureSuffix.MatchString(callee.Func) || name != "" && name != ShortFunc(callee.Func) {
			return ""
		}
		name = ShortFunc(callee.Func)
	}
	return name
}

// outermost returns the program's outermost frame in the first of the stacks that has one.
func (t *Trace) outermost(stacks []int) (frame Frame) {
	for _, id := range stacks {
		if frames := t.Stacks[id].Program(); len(frames) > 0 && !frame.Own {
			frame = frames[len(frames)-1]
		}
	}
	return frame
}

const operand = `([\pL_][\pL\pN_]*(?:\.[\pL_][\pL\pN_]*|\[[^\]]*\]|\(\))*)`

func method(names string) *regexp.Regexp {
	return regexp.MustCompile(`(?:atomic\.\w+\((?:\(\*[\w.]+\)\()?&?` + operand + `|` + operand + `\.(?:` + names + `)\()`)
}

// kinds says what an operation's object is, and how a line of source spells it.
var kinds = []struct {
	first, last sched.Op
	noun        string
	spelling    *regexp.Regexp
}{
	{sched.OpLock, sched.OpRUnlock, "mutex", method(`(?:Try)?R?Lock|R?Unlock`)},
	{sched.OpSend, sched.OpTrySend, "channel", regexp.MustCompile(`(?:^|case |\{ )` + operand + ` <- `)},
	{sched.OpRecv, sched.OpTryRecv, "channel", regexp.MustCompile(`(?:<-|range )` + operand + `(?:[^(\pL\pN_.]|$)`)},
	{sched.OpClose, sched.OpLen, "channel", regexp.MustCompile(`\b(?:close|len)\(` + operand + `\)`)},
	{sched.OpSelect, sched.OpTrySelect, "channel", nil},
	{sched.OpLoad, sched.OpCAS, "atomic", method(`Load|Store|Add|Swap|And|Or|CompareAndSwap`)},
	{sched.OpGroupAdd, sched.OpGroupWait, "group", method(`Add|Go|Done|Wait`)},
	{sched.OpCondWait, sched.OpSignal, "cond", method(`Wait|Signal|Broadcast`)},
	{sched.OpOnce, sched.OpOnce, "once", method(`Do`)},
	{sched.OpMapRead, sched.OpMapWrite, "map", method(`Load\w*|Store|Delete|Swap|Compare\w+|Range|Clear`)},
	{sched.OpSleep, sched.OpTimerStop, "timer", method(`Reset|Stop`)},
	{sched.OpFileRead, sched.OpFileWrite, "file", nil},
	{sched.OpNetRead, sched.OpNetWrite, "connection", nil},
	{sched.OpClock, sched.OpClock, "timer", nil},
}

// nameObjects gives each object one name: the source's, if that is the same
// everywhere and nothing else's, or else its last word and a number.
func (t *Trace) nameObjects() {
	type use struct {
		object uint64
		stack  int
		op     sched.Op
	}
	var order []uint64
	seen, nouns, spellings, spelled := map[use]bool{}, map[uint64]string{}, map[uint64][]string{}, map[string]int{}
	for i := range t.Steps {
		s := &t.Steps[i]
		for _, object := range s.Objects {
			if seen[use{object, s.Stack, s.Op}] {
				continue
			}
			seen[use{object, s.Stack, s.Op}] = true
			noun, spelling := t.spell(s)
			if nouns[object] == "" {
				nouns[object], order = noun, append(order, object)
			}
			if spelling != "" && !slices.Contains(spellings[object], spelling) {
				spellings[object] = append(spellings[object], spelling)
				spelled[spelling]++
			}
		}
	}
	names, sharing, numbers := map[uint64]string{}, map[string]int{}, map[string]int{}
	for _, object := range order {
		name := nouns[object]
		if all := spellings[object]; len(all) > 0 {
			// A field says more than a helper's parameter.
			name = all[max(slices.IndexFunc(all, func(s string) bool { return strings.Contains(s, ".") }), 0)]
			if slices.ContainsFunc(all, func(s string) bool { return spelled[s] > 1 }) && !strings.ContainsAny(name, "[(") {
				name = name[strings.LastIndex(name, ".")+1:]
			}
		}
		names[object] = name
		sharing[name]++
	}
	for _, object := range order {
		if name := names[object]; sharing[name] > 1 || len(spellings[object]) == 0 {
			numbers[name]++
			names[object] = fmt.Sprint(name, "#", numbers[name])
		}
	}
	unshared := map[use]string{}
	for i := range t.Steps {
		s := &t.Steps[i]
		var all []string
		for _, object := range s.Objects {
			all = append(all, names[object])
		}
		s.Object = strings.Join(all, ", ")
		if s.Object == "" { // it lives on a stack, or is nil
			at := use{stack: s.Stack, op: s.Operation()}
			if _, ok := unshared[at]; !ok {
				_, unshared[at] = t.spell(s)
			}
			s.Object = unshared[at]
		}
	}
}

func (t *Trace) spell(s *Step) (noun, spelling string) {
	for _, kind := range kinds {
		if op := s.Operation(); op < kind.first || op > kind.last {
			continue
		}
		// Only a line that performs the operation itself names its object.
		if top := t.Top(s); kind.spelling != nil && len(s.Objects) <= 1 && t.Direct(s) {
			for _, m := range kind.spelling.FindAllStringSubmatch(t.source.Line(top), -1) {
				if found := cmp.Or(m[1:]...); spelling == "" || found == spelling {
					spelling = found
				} else {
					return kind.noun, ""
				}
			}
		}
		return kind.noun, spelling
	}
	return "object", ""
}

// Direct reports whether the program's line at s performs the operation itself,
// and not through a library.
func (t *Trace) Direct(s *Step) bool { return t.direct[s.Stack] }

// Direct reports whether the top frame performs the stack's operation itself.
func (s Stack) Direct() bool {
	top := s.Top()
	for _, f := range s {
		if f == top || !slices.Contains([]string{"runtime", "sync", "sync/atomic", "internal/sync", "time"}, packageOf(f.Func)) {
			return f == top
		}
	}
	return false
}
