package fakeapi

import (
	"math/rand/v2"
	"net/http"
	"slices"

	"github.com/racehunt/racehunt/pairing"
)

// Kind is a sort of generated reply.
//
// A reply obeys tool_choice, allowed_tools and the switches for parallel calls, and
// has signed thinking if that is asked for. It calls function, custom and namespaced
// tools, also those that a message adds later, and the client tools that Anthropic and
// OpenAI define, but none that only a stored prompt has. A hosted call needs a web
// search, web fetch or code execution tool in the request. Gemini's calls have ids and
// come whole, so MaxTokens leaves its call out.
//
// The first request never gets a fault (CutStream and the kinds after it), nor does
// the retry of one that did. Unless tool_choice demands a call, the model answers
// after at most four rounds of calls, in JSON that fits if the request has a schema
// for it. A request that wants JSON or demands a call gets MaxTokens and Refusal only
// if [Server.Kinds] names them.
type Kind string

// The kinds. Each is used only where the request allows it.
const (
	OneCall     Kind = "call"
	Parallel    Kind = "parallel"     // two to four calls
	UnknownTool Kind = "unknown-tool" // a call to a tool that was never offered
	Hosted      Kind = "hosted"       // a hosted call beside a local one
	PauseTurn   Kind = "pause-turn"   // Anthropic: a hosted call, then pause_turn
	CutStream   Kind = "cut"          // a stream that drops after a call
	RateLimit   Kind = "429"
	Overloaded  Kind = "529"          // OpenAI says 503
	MaxTokens   Kind = "max-tokens"   // the reply runs out of tokens in mid-call
	Refusal     Kind = "refusal"      // the model refuses, having begun a call
	StreamError Kind = "stream-error" // an error event follows a call

	// These are given only if [Server.Kinds] names them: a client with no timeout
	// waits for ever, and many take half a reply for the whole.
	CutArguments Kind = "cut-arguments" // the connection drops in the middle of a call's arguments
	EarlyEnd     Kind = "early-end"     // the reply ends there, cleanly
	Stall        Kind = "stall"         // nothing more comes from there on
)

// Kinds lists every kind, plainest first.
func Kinds() []Kind {
	return append([]Kind{OneCall, Parallel, UnknownTool, Hosted, PauseTurn}, faultKinds...)
}

var faultKinds = []Kind{CutStream, RateLimit, Overloaded, MaxTokens, Refusal, StreamError, CutArguments, EarlyEnd, Stall}

func (k Kind) isFault() bool { return slices.Contains(faultKinds, k) }

// maxRounds bounds the replies with calls after one prompt, so that a loop that
// runs until the model stops does stop.
const maxRounds = 4

func (s *Server) generated(req *request, id *ids) Reply {
	s.mu.Lock()
	s.accepted++
	// A retry always gets through, and so does a first request: it is the one
	// with which people try out the connection.
	mayFault := !s.faulted[req.hash] && s.accepted > 1
	delete(s.faulted, req.hash)
	s.mu.Unlock()

	choose := s.Choose
	if choose == nil {
		choose = rand.New(rand.NewPCG(s.Seed, uint64(id.request))).IntN
	}
	g := newGenerator(req, choose)
	kind := g.pick(s.Kinds, mayFault)
	if kind.isFault() {
		s.mu.Lock()
		if s.faulted == nil {
			s.faulted = map[uint64]bool{}
		}
		s.faulted[req.hash] = true
		s.mu.Unlock()
	}
	return g.reply(kind)
}

type generator struct {
	req    *request
	choice choice
	choose func(n int) int
	call   func() Call // makes a call to one of the client's tools

	local     []tool
	hosted    Call
	hasHosted bool
}

func newGenerator(req *request, choose func(n int) int) *generator {
	g := &generator{req: req, choice: req.choice(), choose: choose}
	g.local = req.localTools(g.choice)
	g.hosted, g.hasHosted = req.hostedCall(g.choice)
	g.call = func() Call {
		t := g.local[g.choose(len(g.local))]
		return Call{Name: t.Name, Namespace: t.namespace, Input: t.sampleInput()}
	}
	return g
}

// allows reports whether an API could answer the request with that kind.
func (g *generator) allows(kind Kind, hasCall bool) bool {
	switch kind {
	case RateLimit, Overloaded, Refusal:
		return true
	case PauseTurn:
		return g.hasHosted && g.req.history.Format == pairing.Anthropic
	case Parallel:
		return hasCall && !g.choice.single
	case Hosted:
		return hasCall && g.hasHosted && !g.choice.single
	case UnknownTool:
		return hasCall && g.choice.only == nil
	case CutStream, StreamError:
		return hasCall && g.req.Stream
	}
	return hasCall
}

// pick returns a kind that suits the request, or "" for a closing text.
func (g *generator) pick(allowed []Kind, mayFault bool) Kind {
	mayCall := g.req.rounds < maxRounds || g.choice.required
	mayCallLocal := mayCall && len(g.local) > 0
	// A client that wants data back rightly throws when it gets none, so it is
	// spared these unless they were asked for.
	mayStop := len(allowed) > 0 || mayCallLocal && g.req.answerFormat() == nil && !g.choice.required
	spared := map[Kind]bool{
		PauseTurn: !mayCall, MaxTokens: !mayStop, Refusal: !mayStop,
		CutArguments: len(allowed) == 0, EarlyEnd: len(allowed) == 0, Stall: len(allowed) == 0,
	}
	var calls, faults []Kind
	for _, kind := range Kinds() {
		switch {
		case !g.allows(kind, mayCallLocal), spared[kind], kind.isFault() && !mayFault:
		case len(allowed) > 0 && !slices.Contains(allowed, kind):
		case kind.isFault():
			faults = append(faults, kind)
		default:
			calls = append(calls, kind)
		}
	}
	switch {
	case len(calls) == 0 && mayCallLocal && (g.choice.required || g.req.rounds == 0):
		calls = []Kind{OneCall}
	case len(calls) == 0, g.req.rounds > 0 && !g.choice.required:
		calls = slices.Insert(calls, 0, "")
	}
	// Twice over, so that faults stay the exception.
	options := slices.Concat(calls, calls, faults)
	return options[g.choose(len(options))]
}

func (g *generator) reply(kind Kind) Reply {
	working := "Let me check."
	if g.req.answerFormat() != nil {
		working = "" // clients parse every text as JSON
	}
	switch kind {
	case OneCall:
		return Reply{Calls: g.calls(1)}
	case Parallel:
		return Reply{Text: working, Calls: g.calls(2 + g.choose(3))}
	case UnknownTool:
		name := "no_such_tool"
		for slices.ContainsFunc(g.req.Tools, func(t tool) bool { return t.Name == name }) {
			name += "_"
		}
		if g.choice.single {
			return Reply{Calls: []Call{{Name: name}}}
		}
		return Reply{Text: working, Calls: append([]Call{{Name: name}}, g.calls(1)...)}
	case Hosted:
		return Reply{Text: working, Calls: append(g.calls(1), g.hosted)}
	case PauseTurn:
		return Reply{Text: working, Calls: []Call{g.hosted}, Pause: true}
	case CutStream:
		return Reply{Text: working, Calls: g.calls(2), Cut: true}
	case RateLimit:
		return Reply{Status: http.StatusTooManyRequests}
	case Overloaded:
		return Reply{Status: g.req.overloadedStatus()}
	case MaxTokens:
		return Reply{Text: working, Calls: g.calls(1 + g.choose(2)), Stop: StopMaxTokens}
	case Refusal:
		return Reply{Calls: g.calls(min(len(g.local), 1)), Stop: StopRefusal}
	case StreamError:
		return Reply{Text: working, Calls: g.calls(2), Stop: StopError}
	case CutArguments:
		return Reply{Text: working, Calls: g.calls(2), Stop: StopDrop}
	case EarlyEnd:
		return Reply{Text: working, Calls: g.calls(2), Stop: StopEOF}
	case Stall:
		return Reply{Text: working, Calls: g.calls(2), Stop: StopStall}
	}
	return g.req.closing()
}

func (g *generator) calls(n int) []Call {
	if g.choice.single {
		n = min(n, 1)
	}
	calls := make([]Call, n)
	for i := range calls {
		calls[i] = g.call()
	}
	return calls
}
