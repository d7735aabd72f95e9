package agenttest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/fakeapi"
)

// plan is the trouble in one turn. Its zero value is a calm turn with one call.
type plan struct {
	user   action
	at     moment
	racing bool // the agent goes on while the user acts, so that the schedule picks the step

	tool       behaviour    // of the middle one of three calls
	reply      fakeapi.Kind // an awkward one, after that with the three calls
	replyFirst bool         // or before it
}

// calm reports whether nothing in the turn gives the agent a reason to fail.
func (p plan) calm() bool { return p.user == "" && p.reply == "" && (p.tool == "" || p.tool == slow) }

// action is what the user does during a turn.
type action string

const (
	cancels   action = "cancel"
	timesOut  action = "timeout"
	resumes   action = "resume" // after a cancel
	steers    action = "steer"
	meanwhile action = "meanwhile"
)

// moment is a point in a turn.
type moment string

const (
	atStart    moment = "at-start"
	inReply    moment = "in-reply"    // the first call has come, and the second is coming
	afterReply moment = "after-reply" // the reply with the calls is being read to its end
	inTool     moment = "in-tool"     // the middle call runs
	afterTool  moment = "after-tool"  // the first call to finish is about to return
	afterTools moment = "after-tools" // the last one is
	atEnd      moment = "at-end"      // the model's answer is being read to its end
	stuck      moment = "stuck"       // a tool hangs, or a reply stalls
)

// behaviour is what the tool does with a call. The zero value is a quick result.
type behaviour string

const (
	slow   behaviour = "slow"
	fails  behaviour = "fails"
	empty  behaviour = "empty"
	hangs  behaviour = "hangs"
	panics behaviour = "panics"
)

// promptTooLong is a reply that no SDK tries again, so the turn ends with an error.
const promptTooLong fakeapi.Kind = "400"

// situation is a subtest.
type situation struct {
	name string
	plan
	also []moment // at which the search may have the user act instead
}

// The situations that are more than one turn with trouble and a calm one.
const (
	reload   = "reload"
	twoUsers = "two-users"
	mixed    = "mixed"
)

var allSituations = slices.Concat(
	[]situation{{name: "plain", plan: plan{tool: slow}}},
	userActs(cancels, atStart, inReply, afterReply, inTool, afterTool, afterTools, atEnd),
	userActs(resumes, afterReply, inTool, afterTools),
	userActs(steers, inReply, inTool, afterTools, atEnd),
	userActs(meanwhile, atStart, afterReply, inTool, afterTools, atEnd),
	[]situation{
		{"timeout", plan{user: timesOut, at: inTool}, []moment{inReply, afterReply, afterTool, afterTools}},
		{name: "tool-fails", plan: plan{tool: fails}},
		{name: "tool-empty", plan: plan{tool: empty}},
		{name: "tool-hangs", plan: plan{tool: hangs, user: cancels, at: stuck}},
		{name: "tool-panics", plan: plan{tool: panics}},
	},
	awkwardReplies(),
	[]situation{{name: reload, plan: plan{tool: slow}}, {name: twoUsers, plan: plan{tool: slow}}, {name: mixed}},
)

func userActs(user action, moments ...moment) []situation {
	var all []situation
	for _, at := range moments {
		// A wait just before the tools end is afterTool over again. What is new there is the race.
		racing := at == afterTools || user == meanwhile
		all = append(all, situation{name: string(user) + "-" + string(at), plan: plan{user: user, at: at, racing: racing}})
	}
	return all
}

func awkwardReplies() []situation {
	var all []situation
	for _, kind := range append(fakeapi.Kinds(), promptTooLong) {
		s := situation{name: "model-" + string(kind), plan: plan{reply: kind}}
		if kind == fakeapi.Stall {
			s.user, s.at = cancels, stuck
		}
		if kind != fakeapi.OneCall && kind != fakeapi.Parallel { // every situation has those
			all = append(all, s)
		}
	}
	return all
}

func (s situation) isNamed(name string) bool {
	return s.name == name || strings.HasPrefix(s.name, name+"-")
}

// situations returns those that the options leave.
func (s settings) situations() ([]situation, error) {
	left := slices.DeleteFunc(slices.Clone(allSituations), func(c situation) bool { return c.tool == panics && !s.panics })
	for _, name := range s.skipped {
		named := func(c situation) bool { return c.isNamed(name) }
		if !slices.ContainsFunc(allSituations, named) {
			return nil, fmt.Errorf("agenttest.Skip: there is no situation %q; the situations are %v", name, names(allSituations))
		}
		left = slices.DeleteFunc(left, named)
	}
	if len(left) == 0 {
		return nil, errors.New("agenttest.Skip: no situation is left, so nothing would be checked")
	}
	return left, nil
}

func names(situations []situation) []string {
	all := make([]string, len(situations))
	for i, s := range situations {
		all[i] = s.name
	}
	return all
}

// lacks names the function that the situation needs and the agent does not have, if any.
func (a Agent) lacks(s situation) string {
	switch {
	case s.user == steers && a.Steer == nil:
		return "Steer"
	case s.user == meanwhile && a.Meanwhile == nil:
		return "Meanwhile"
	case s.user == resumes && a.Resume == nil:
		return "Resume"
	case s.name == reload && a.Reload == nil:
		return "Reload"
	case s.name == twoUsers && a.Another == nil:
		return "Another"
	}
	return ""
}

// vary returns the situation's plan, with the choices that it leaves open made.
func (p *play) vary(s situation) plan {
	plan := s.plan
	if len(s.also) > 0 {
		moments := append([]moment{s.at}, s.also...)
		var words []string
		for _, at := range moments {
			words = append(words, string(s.user)+" "+string(at))
		}
		plan.at = moments[p.choose(words...)]
	}
	if s.user != "" && s.user != timesOut && s.user != meanwhile && s.at != stuck {
		// A race has far more ways to go, so it gets more of the search.
		const waits, races = "the agent waits for the user", "the user races with the agent"
		words := []string{waits, races, races, races}
		if s.racing {
			slices.Reverse(words)
		}
		plan.racing = words[p.choose(words...)] == races
	}
	if s.reply != "" {
		plan.replyFirst = p.choose("the awkward reply comes second", "the awkward reply comes first") == 1
	}
	return plan
}

// combine lets the search put together something of the user's, the tool's and the model's.
func (p *play) combine(among []situation) plan {
	pick := func(none string, fits func(situation) bool) plan {
		fitting := slices.DeleteFunc(slices.Clone(among), func(s situation) bool { return !fits(s) })
		chosen := p.choose(append([]string{none}, names(fitting)...)...)
		if chosen == 0 {
			return plan{}
		}
		return p.vary(fitting[chosen-1])
	}
	all := pick("the user only waits", func(s situation) bool { return s.user != "" && s.at != stuck })
	tool := pick("the tool is quick", func(s situation) bool { return s.isNamed("plain") || s.isNamed("tool") })
	model := pick("the model behaves", func(s situation) bool { return s.reply != "" })
	if tool.at == stuck || model.at == stuck {
		all = plan{user: cancels, at: stuck} // nothing else would end the turn
	}
	all.tool, all.reply, all.replyFirst = tool.tool, model.reply, model.replyFirst
	return all
}
