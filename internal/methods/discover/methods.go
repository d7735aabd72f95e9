package discover

import (
	"go/types"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/methods/calls"
)

const (
	// maxMakers is how many are handed to the survey, which keeps those that work.
	maxMakers = 16
	// maxOptions is how many options a call may take, one at a time.
	maxOptions = 2
)

// A member is a method with what it does.
type member struct {
	*types.Func
	effects
	doc string
}

// describe returns a subject with all the methods that there are arguments for.
func (p *source) describe(s *subject) Type {
	t := Type{Name: s.concrete.Name(), Makers: slices.Concat(s.makers, s.options), Without: map[string]string{}}
	t.Makers = t.Makers[:min(len(t.Makers), maxMakers)]
	doc := p.doc(s.concrete) + s.doc
	if name := nameOf(s.handle); name != nil {
		doc += p.doc(name)
	}
	members := p.members(s)
	wanted := promiseIn(doc) == calls.Made || slices.Contains(p.sought, t.Name)
	if !wanted && !slices.ContainsFunc(members, func(m member) bool { return m.syncs }) {
		return Type{Name: t.Name, LeftOut: "none of its methods synchronises"}
	}
	unlocked := func(name string) bool {
		return slices.ContainsFunc(members, func(m member) bool { return m.Name() == name && !m.syncs })
	}
	sortable := unlocked("Less") && unlocked("Swap")
	var called []member
	for _, m := range members {
		if m.changes {
			t.Changing = append(t.Changing, m.Name())
		}
		method, missing := p.method(m, members)
		if missing != nil {
			t.Without[m.Name()] = "needs a " + types.TypeString(missing, (*types.Package).Name)
			continue
		}
		method.Rank = m.rank(doc, s.borrows || sortable && sortName.MatchString(m.Name()) || m.locksOtherState(members))
		method.Tallies = m.tallies(members)
		for fn := range m.reaches {
			method.Reaches = append(method.Reaches, filepath.Base(p.Fset.Position(fn.Pos()).Filename)+":"+fn.Name())
		}
		t.Methods, called = append(t.Methods, method), append(called, m)
	}
	t.Files = p.Imports["os"] != nil || p.Imports["io/ioutil"] != nil
	t.Groups = groups(called)
	return t
}

// implementation returns the method that a call of declared runs, which an interface hides.
func (p *source) implementation(s *subject, declared *types.Func) *types.Func {
	object, _, _ := types.LookupFieldOrMethod(s.concrete.Type(), true, p.Types, declared.Name())
	if fn, ok := object.(*types.Func); ok {
		return fn
	}
	return declared
}

// members returns the exported methods, apart from those of an embedded lock or the like.
func (p *source) members(s *subject) (members []member) {
	for selection := range types.NewMethodSet(s.handle).Methods() {
		declared := selection.Obj().(*types.Func)
		real := p.implementation(s, declared)
		if !declared.Exported() || real.Pkg() != p.Types && p.isStd(pathOf(real)) {
			continue
		}
		m := member{declared, p.read(real), p.doc(declared, real)}
		if real.Pkg() != p.Types { // its source is out of sight
			m.syncs = p.holdsSync(real.Signature().Recv().Type())
			m.piecewise, m.changes = m.syncs, true
		}
		members = append(members, m)
	}
	return members
}

var (
	// setUpName matches the methods that come before a value is shared, even if they take its lock.
	setUpName = regexp.MustCompile(`^(Init|Initiali[sz]e|Set[uU]p|Configure)($|[A-Z])`)
	// sortName matches those that packages sort and heap need, and that the type calls under its own lock.
	sortName  = regexp.MustCompile(`^(Len|Less|Swap|Push|Pop)$`)
	statsName = regexp.MustCompile(`^(Get)?(Stats|Statistics|Metrics|Hits|Misses)$`)
	serveName = regexp.MustCompile(`^(Run|Serve|ServeTLS|Listen|Listen(And|Serve)\w*)$`)
)

// setsUp counts in a Reset onto another stream, which by Go's custom stands for a new value.
func (m member) setsUp() bool {
	stream := func(v *types.Var) bool { return v.Type().String() == "io.Reader" || v.Type().String() == "io.Writer" }
	return setUpName.MatchString(m.Name()) || m.Name() == "Reset" && slices.ContainsFunc(slices.Collect(m.Signature().Params().Variables()), stream)
}

// tallies reports whether m gives statistics that are only added to atomically, so that no update can be lost.
func (m member) tallies(members []member) bool {
	mayLose := func(w member) bool { return w.overwrites && w.sharesState(m) }
	return !m.changes && statsName.MatchString(m.Name()) && !slices.ContainsFunc(members, mayLose)
}

func (m member) unguarded() bool { return m.bare || m.changes && !m.syncs }

// locksOtherState reports whether m's lock is there for something else than half of
// the fields that it writes: most of the methods that write those do so with no guard.
func (m member) locksOtherState(members []member) bool {
	loose := 0
	for field := range m.writes {
		writers := slices.DeleteFunc(slices.Clone(members), func(w member) bool { return !w.writes[field] })
		if all := len(writers); 2*len(slices.DeleteFunc(writers, member.unguarded)) < all {
			loose++
		}
	}
	return !m.unguarded() && loose > 0 && 2*loose >= len(m.writes)
}

// rank says what the docs and the source lead a caller to expect of m. A private one is for one goroutine, or for the type itself.
func (m member) rank(typeDoc string, private bool) calls.Rank {
	r := calls.Rank{Overlap: promiseOf(m.doc, typeDoc), Unlocks: unsafeName.MatchString(m.Name()), Looks: !m.changes}
	r.Serves = serveName.MatchString(m.Name()) && r.Overlap == ""
	if r.Unlocks {
		r.Overlap = calls.Disclaimed
	}
	follows := m.joinsFirst || m.joins && strings.HasPrefix(m.Name(), "Wait") // the calls that it waits for
	if r.Overlap == "" && (follows || m.solitary || private || m.setsUp()) {
		r.Overlap = calls.Unknown
	}
	r.Apart = m.unguarded() || r.Overlap == calls.Disclaimed || r.Overlap == calls.Unknown

	var keyed, takesFunction, takesWork bool
	for param := range m.Signature().Params().Variables() {
		if sig, ok := param.Type().Underlying().(*types.Signature); ok {
			takesFunction, takesWork = true, sig.Params().Len() == 0 || isContext(sig.Params().At(0))
		} else if !isContext(param) {
			keyed = true
		}
	}
	switch {
	case approximate.MatchString(m.doc):
		r.Atomic = calls.Disclaimed
	case !keyed && (m.piecewise || takesWork), takesFunction && m.waits, m.tries: // more than one step by design
		r.Atomic = calls.Unknown
	}
	results := m.Signature().Results()
	r.Counts = !keyed && !m.changes && results.Len() == 1 && is(results.At(0).Type(), types.IsNumeric)
	return r
}

func isContext(v *types.Var) bool { return v.Type().String() == "context.Context" }

// method returns the type of a parameter that has no values, if there is one.
func (p *source) method(m member, siblings []member) (method Method, missing types.Type) {
	sig := m.Signature()
	method = Method{Name: m.Name(), Variadic: sig.Variadic(), Givers: map[int]string{}}
	for i, param := range slices.Collect(sig.Params().Variables()) {
		n, variadic := need{typ: param.Type(), name: param.Name()}, param == variadic(sig)
		if variadic {
			n.typ = n.typ.(*types.Slice).Elem()
		}
		pool := p.values(n)
		if variadic && (isOption(n.typ) || len(pool) == 0) {
			pool = append([]string{""}, pool[:min(len(pool), maxOptions)]...)
		}
		if giver := p.giver(n, siblings); giver != "" && !variadic {
			method.Givers[i] = giver
		} else if len(pool) == 0 {
			return method, n.typ
		}
		method.Params = append(method.Params, pool)
	}
	return method, nil
}

// giver returns a method that hands out what is needed: a ticket that no caller can make, or the ID of what it has made.
func (p *source) giver(n need, siblings []member) string {
	t, named := n.typ, namedIn(n.typ)
	opaque := named != nil && (!p.isStd(pathOf(named.Obj())) || types.IsInterface(t)) && len(p.wellKnown(t))+len(p.made(n)) == 0
	thing, isID := strings.CutSuffix(strings.ToLower(n.name), "id")
	for _, m := range siblings {
		sig := m.Signature()
		if !m.changes || sig.Results().Len() == 0 || !types.Identical(sig.Results().At(0).Type(), t) {
			continue
		}
		if opaque && !takes(sig, t) || isID && thing != "" && strings.HasSuffix(strings.ToLower(m.Name()), thing) {
			if _, missing := p.method(m, nil); missing == nil {
				return m.Name()
			}
		}
	}
	return ""
}

// groups returns, for each field that may change, the methods that touch it. Only
// where one of them just looks can a wrong state be seen, so those groups are
// repeated until they are at least half.
func groups(called []member) [][]string {
	touchers, written, looked := map[*types.Var][]string{}, fields{}, fields{}
	for _, m := range called {
		results := m.Signature().Results()
		looks := len(m.writes) == 0 && results.Len() > 0 && !isError(results.At(0).Type())
		for field := range m.touches {
			touchers[field] = append(touchers[field], m.Name())
			written[field], looked[field] = written[field] || m.writes[field], looked[field] || looks
		}
	}
	observed := map[string]bool{} // by the names of a group
	for field, names := range touchers {
		_, function := field.Type().Underlying().(*types.Signature)
		fixed := !written[field] && (is(field.Type(), types.IsConstType) || function || len(names) == 1)
		if key := strings.Join(names, " "); len(names) < len(called) && !fixed {
			observed[key] = observed[key] || written[field] && looked[field]
		}
	}
	byObserved := map[bool][][]string{}
	for _, key := range slices.Sorted(maps.Keys(observed)) {
		byObserved[observed[key]] = append(byObserved[observed[key]], strings.Fields(key))
	}
	seen, unseen := byObserved[true], byObserved[false]
	return append(unseen, slices.Repeat(seen, 1+len(unseen)/max(len(seen), 1))...)
}
