// Package scenarios holds the known ways in which an agent loop loses a tool
// result. Each is ordinary Go on the loop in package agent, in a file of its
// own, with a variant that has the fault and one that has the fix.
//
// The race detector checks the loop, the registry and each scenario's own code. For
// speed, a worker compiles package pairing, the model and the transient log without
// its checks; they tell it what they share, so a race on that is still reported.
//
// A call in a markdown fence has no id. It gets no result in any variant, and is no iteration.
//
// To add a scenario, copy secondlookup.go, list it in this file, and give it a row in docs/scenarios.md.
// make catalogue checks that each failing variant is found within 1,000 schedules on 20 seeds, and that
// each passing one holds for a million iterations.
package scenarios

import "github.com/racehunt/racehunt/pairing"

// Scenario is one fault, with its variants.
type Scenario struct {
	Name, Summary string
	Variants      []Variant // "fixed" first, then "faulty"
}

// Variant is one version of a scenario's code.
type Variant struct {
	Name, Summary string
	// Fails says that some schedule breaks an invariant.
	Fails bool
	// Rules lists the rules that a finding may name.
	Rules []string

	play func(*run) error
}

// All returns the catalogue, the main scenario first.
func All() []Scenario { return append([]Scenario(nil), catalogue...) }

var catalogue = []Scenario{
	subagent, doubleCheck, sharedList, toolFormat, interrupt,
	secondLookup, silentTool, orphanResult, promptQueue, hostedCall,
	parallelResults, earlyContinue, cancelBatch,
	compaction, streamRetry, listChanged, twoWriters,
}

func passes(name, summary string, play func(*run) error) Variant {
	return Variant{Name: name, Summary: summary, play: play}
}

func fails(name, summary string, play func(*run) error, rules ...pairing.Rule) Variant {
	v := Variant{Name: name, Summary: summary, Fails: true, play: play}
	for _, rule := range rules {
		v.Rules = append(v.Rules, string(rule))
	}
	return v
}

func find(scenario, variant string) *Variant {
	for i := range catalogue {
		if s := &catalogue[i]; s.Name == scenario {
			for j := range s.Variants {
				if s.Variants[j].Name == variant {
					return &s.Variants[j]
				}
			}
		}
	}
	return nil
}
