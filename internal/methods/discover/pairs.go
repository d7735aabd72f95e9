package discover

import (
	"go/types"
	"maps"
	"slices"

	"github.com/racehunt/racehunt/internal/methods/calls"
)

// pairs returns a type together with each kind of handle that it gives, and with a second value of its own.
func (p *source) pairs(s *subject, own Type) (found []Type) {
	add := func(other string, first, second []Method, givers ...string) {
		pair := Type{Name: own.Name + "_" + other, Makers: own.Makers, Methods: slices.Clone(first), Files: own.Files, Without: map[string]string{}, Second: other, Givers: givers}
		for _, m := range second {
			m.Name, m.OnSecond = other+"_"+m.Name, m.Name
			pair.Methods = append(pair.Methods, m)
		}
		if len(second) > 0 && p.Types.Scope().Lookup(pair.Name) == nil {
			found = append(found, pair)
		}
	}
	members := p.members(s)
	handles := slices.DeleteFunc(p.offspring([]*subject{s}), func(h *subject) bool {
		called := slices.ContainsFunc(own.Methods, func(m Method) bool { return m.Name == h.giver && len(m.Givers) == 0 })
		return !called || h.concrete == s.concrete || len(h.makers) == 0 || h.makers[0].ByValue
	})
	for i, h := range handles {
		if slices.IndexFunc(handles, func(other *subject) bool { return other.concrete == h.concrete }) < i {
			continue
		}
		var givers []string
		for _, other := range handles {
			if types.Identical(other.handle, h.handle) && !slices.Contains(givers, other.giver) {
				givers = append(givers, other.giver)
			}
		}
		sharing := slices.DeleteFunc(p.members(h), func(m member) bool { return !slices.ContainsFunc(members, m.sharesState) })
		add(h.concrete.Name(), own.Methods, slices.DeleteFunc(p.describe(h).Methods, func(m Method) bool {
			return len(m.Givers) > 0 || !slices.ContainsFunc(sharing, func(shares member) bool { return shares.Name() == m.Name })
		}), givers...)
	}
	if !slices.ContainsFunc(own.Makers, func(m Maker) bool { return m.ByValue }) {
		add(own.Name, taking(calls.Second, s, own, members), taking(calls.First, s, own, members))
	}
	return found
}

func (m member) sharesState(other member) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(m.touches)), func(field *types.Var) bool { return other.touches[field] })
}

// taking returns the methods that take a value of their own type, with one of a pair as that.
func taking(value string, s *subject, own Type, members []member) (methods []Method) {
	for _, m := range own.Methods {
		declared := members[slices.IndexFunc(members, func(declared member) bool { return declared.Name() == m.Name })]
		at := slices.IndexFunc(slices.Collect(declared.Signature().Params().Variables()), func(v *types.Var) bool { return types.Identical(v.Type(), s.handle) })
		if at >= 0 && len(m.Givers) == 0 {
			m.Params = slices.Clone(m.Params)
			m.Params[at] = []string{value}
			methods = append(methods, m)
		}
	}
	return methods
}
