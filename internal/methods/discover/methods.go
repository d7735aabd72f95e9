package discover

import (
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// What doc comments and names say.
var (
	notConcurrent = regexp.MustCompile(`(?i)\b(not|n't|non)[- ](be |a )?(go-?routine|thread|concurren\w+)[- ]?safe|(not|n't) safe (for|to)|unsafe for|` +
		`(not|never) be (called|used|invoked|modified) (concurrently|from (multiple|several|more)|by (multiple|several|more)|in parallel|simultaneously)|` +
		`single[- ](consumer|producer|writer)|only (be \w+ )?(from |by )?(a single|one) goroutine (may|can|should|at a time)`)
	hasConditions = regexp.MustCompile(`(?i)cannot safely|must happen before|undefined behaviou?r|must (already )?(hold|be holding|be held|be locked)|(not|never) be (called|used|invoked|modified) (while|after|once|until)|` +
		`(must|should|can|may) (only )?be (called|invoked|used) (only |at most |exactly )?(once|before|prior|after|from)|\bcall (it |this )?(only )?before|` +
		`\bassum(es|ed|ing) [^.]*\b(called|invoked|held|locked)\b`)
	concurrent    = regexp.MustCompile(`(?i)(go-?routine|thread|concurren\w+)[- ]?safe|safe (for|to) [^.]*(concurren|goroutines|parallel|simultaneous)`)
	demandsSafety = regexp.MustCompile(`(?i)\b(must|should|needs? to|has to) be [^.]*`) // of a callback, say
	approximate   = regexp.MustCompile(`(?i)approximat|estimat|consistent snapshot|(may|might) (not )?(reflect|be stale|be inaccurate)|eventually consistent|` +
		`best[- ]effort|not (an )?atomic|non-atomic|weakly consistent|spurious`)
	zeroIsReady = regexp.MustCompile(`(?i)\bzero([- ]value)?\b[^.]*(ready|valid|usable|empty|unlocked|is an?\b)`)
	sharedName  = regexp.MustCompile(`^(Get|Default$|Global|Shared|Current|Instance)|Registered|From(Context|Ctx)`)
)

const (
	// maxMakers is how many are handed to the survey, which keeps those that work.
	maxMakers = 12
	// maxOptions is how many options a call may take, one at a time.
	maxOptions = 2
)

// A member is a method with what it does.
type member struct {
	*types.Func
	*effects
	doc string
}

// describe sorts a subject's methods into those that are called and those that are not.
func (p *source) describe(s *subject) Type {
	t := Type{Name: s.concrete.Name(), Makers: slices.Concat(s.makers, s.options), Without: map[string]string{}}
	t.Makers = t.Makers[:min(len(t.Makers), maxMakers)]
	doc := p.doc(s.concrete)
	if named := namedIn(s.handle); named != nil && named.Obj() != s.concrete {
		doc += p.doc(named.Obj())
	}
	if notConcurrent.MatchString(doc) && !promisesSafety(doc) {
		return Type{Name: t.Name, LeftOut: "its doc comment limits concurrent use"}
	}
	members := p.members(s)
	if !slices.ContainsFunc(members, func(m member) bool { return m.syncs }) {
		return Type{Name: t.Name, LeftOut: "none of its methods synchronises"}
	}
	chained := chainFields(members, s.handle)
	var called []member
	for _, m := range members {
		method, missing := p.method(m)
		switch {
		case m.raw != "":
			t.Without[m.Name()] = "reaches " + m.raw
		case notConcurrent.MatchString(m.doc), hasConditions.MatchString(m.doc):
			t.Without[m.Name()] = "may not be called at any time, by its doc comment"
		case m.solitary != "":
			t.Without[m.Name()] = "calls " + m.solitary + ", whose doc comment limits concurrent use"
		case m.joins && strings.HasPrefix(m.Name(), "Wait"):
			t.Without[m.Name()] = "waits for a WaitGroup, so is to follow the other calls"
		case m.unguarded() && !promisesSafety(m.doc) && !forgotLock(m, members):
			t.NotJudged = append(t.NotJudged, m.Name())
		case m.configures(s.handle):
			t.Without[m.Name()] = "returns its receiver and writes with no lock, as set-up does"
		case slices.ContainsFunc(chained, func(field *types.Var) bool { return m.bare[field] }):
			t.Without[m.Name()] = "writes with no lock what a chain of set-up calls does"
		case missing != nil:
			t.Without[m.Name()] = "needs a " + types.TypeString(missing, (*types.Package).Name)
		default:
			method.Trails = m.trails(members)
			method.Starts = m.starts(s.concrete, members) && !promisesSafety(doc+m.doc)
			t.Methods, called = append(t.Methods, method), append(called, m)
		}
	}
	t.Files = p.usesFiles()
	t.Groups = groups(called)
	return t
}

func (p *source) usesFiles() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(p.direct)), func(e *effects) bool { return e.files })
}

// members returns the exported methods, apart from those of an embedded lock or the like.
func (p *source) members(s *subject) (members []member) {
	for selection := range types.NewMethodSet(s.handle).Methods() {
		declared := selection.Obj().(*types.Func)
		object, _, _ := types.LookupFieldOrMethod(s.concrete.Type(), true, p.Types, declared.Name())
		real, ok := object.(*types.Func)
		if !ok || !declared.Exported() || real.Pkg() != p.Types && p.isStd(pathOf(real)) {
			continue
		}
		m := member{declared, p.reach(real), p.doc(declared, real)}
		if receiver := real.Signature().Recv(); real.Pkg() != p.Types && receiver != nil { // its source is out of sight
			m.syncs = p.holdsSync(receiver.Type())
			m.piecewise = m.syncs
			if !m.syncs {
				m.writes[receiver] = true
			}
		}
		members = append(members, m)
	}
	return members
}

// configures recognises a link of a chain such as s.Every(2).Days().
func (m member) configures(handle types.Type) bool {
	results := m.Signature().Results()
	return m.chains && len(m.bare) > 0 && results.Len() == 1 && types.Identical(results.At(0).Type(), handle)
}

// chainFields returns those that the links of such chains write with no lock. A method
// that does so too ends a chain, as Do ends s.Every(2).Days().Do(job).
func chainFields(members []member, handle types.Type) (chained []*types.Var) {
	for _, m := range members {
		if m.configures(handle) {
			chained = slices.AppendSeq(chained, maps.Keys(m.bare))
		}
	}
	return chained
}

// unguarded reports whether m writes a field, and does nothing to guard that. To call
// exported siblings that synchronise, as any caller could, does not count.
func (m member) unguarded() bool {
	return !m.syncs && len(m.writes) > 0 || !m.syncsItself && m.writesItself
}

// starts reports whether m, with nothing to guard it, puts in place the channels or
// locks of the value or of a part of it. Until then there is none to synchronise with.
// One that a sibling writes under a lock is no such field: there, m has forgotten that lock.
func (m member) starts(value *types.TypeName, siblings []member) bool {
	installed := func(field *types.Var) bool {
		return m.installs[field] && !slices.ContainsFunc(siblings, func(s member) bool { return s.locked[field] && s.writes[field] && !s.bare[field] })
	}
	return slices.ContainsFunc(fieldsOf(value.Type()), func(field *types.Var) bool {
		return installed(field) || slices.ContainsFunc(fieldsOf(field.Type()), installed)
	})
}

// trails reports whether m only reads a count that is kept beside data which changes
// by compare-and-swap. With no lock, the two cannot change in one step.
func (m member) trails(siblings []member) bool {
	counted := func(field *types.Var) bool {
		return slices.ContainsFunc(siblings, func(s member) bool { return s.counts[field] && s.elects && len(s.touches) > 1 })
	}
	touched := slices.Collect(maps.Keys(m.touches))
	return m.Signature().Params().Len() == 0 && len(m.counts)+len(m.writes) == 0 && len(touched) == 1 && counted(touched[0])
}

func promisesSafety(doc string) bool {
	return concurrent.MatchString(demandsSafety.ReplaceAllString(notConcurrent.ReplaceAllString(doc, ""), ""))
}

// forgotLock reports whether the siblings show that m, which does not synchronise,
// should: it writes a field that they write under a lock, or it changes, and does
// not merely set, one that they take a lock to read. But if it also sets a field
// that they count on not to change, it is set-up.
func forgotLock(m member, siblings []member) bool {
	others := func(do func(member) bool) bool {
		return slices.ContainsFunc(siblings, func(s member) bool { return s.Func != m.Func && do(s) })
	}
	forgot := false
	for field := range m.writes {
		if m.syncs && !m.bare[field] {
			continue
		}
		if !m.mutates[field] && others(func(s member) bool { return s.touches[field] }) && !others(func(s member) bool { return s.writes[field] }) {
			return false
		}
		forgot = forgot || others(func(s member) bool { return s.locked[field] && s.writes[field] || s.locks[field] && m.mutates[field] })
	}
	return forgot
}

// method returns the type of a parameter that has no values, if there is one.
func (p *source) method(m member) (method Method, missing types.Type) {
	sig := m.Signature()
	method = Method{Name: m.Name(), Variadic: sig.Variadic()}
	keyed := false
	for i := range sig.Params().Len() {
		param := sig.Params().At(i)
		n, variadic := need{typ: param.Type(), name: param.Name()}, sig.Variadic() && i == sig.Params().Len()-1
		if variadic {
			n.typ = n.typ.(*types.Slice).Elem()
		}
		pool := p.values(n)
		if variadic && (isOption(n.typ) || len(pool) == 0) {
			pool = append([]string{""}, pool[:min(len(pool), maxOptions)]...)
		}
		if len(pool) == 0 {
			return method, n.typ
		}
		_, isFunc := n.typ.Underlying().(*types.Signature)
		keyed = keyed || !isFunc && n.typ.String() != "context.Context"
		method.Params = append(method.Params, pool)
	}
	walksParts, sharesWork := m.piecewise && !keyed, takesFunction(m.Func) && m.waits
	method.Loose = approximate.MatchString(m.doc) || walksParts || sharesWork || m.phase == recorded || m.tries || m.files || m.measures
	return method, nil
}

// groups returns, for each field that may change, the methods that touch it. Only
// where one of them just looks can a wrong state be seen, so those groups are
// repeated until they are at least half.
func groups(called []member) [][]string {
	touchers := map[*types.Var][]member{}
	for _, m := range called {
		for field := range m.touches {
			touchers[field] = append(touchers[field], m)
		}
	}
	looks := func(m member) bool {
		results := m.Signature().Results()
		return len(m.writes) == 0 && results.Len() > 0 && !isError(results.At(0).Type())
	}
	observed := map[string]bool{} // by the names of a group
	for field, members := range touchers {
		_, basic := field.Type().Underlying().(*types.Basic)
		_, function := field.Type().Underlying().(*types.Signature)
		written := slices.ContainsFunc(members, func(m member) bool { return m.writes[field] })
		if len(members) == len(called) || !written && (basic || function || len(members) == 1) {
			continue
		}
		var names []string
		for _, m := range members {
			names = append(names, m.Name())
		}
		key := strings.Join(names, " ")
		observed[key] = observed[key] || written && slices.ContainsFunc(members, looks)
	}
	var seen, unseen [][]string
	for _, key := range slices.Sorted(maps.Keys(observed)) {
		if observed[key] {
			seen = append(seen, strings.Fields(key))
		} else {
			unseen = append(unseen, strings.Fields(key))
		}
	}
	return append(unseen, slices.Repeat(seen, 1+len(unseen)/max(len(seen), 1))...)
}
