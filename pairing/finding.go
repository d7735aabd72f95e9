package pairing

import "strings"

// Rule names a way to break pairing.
type Rule string

// Rules that a provider is known to enforce.
const (
	MissingResult      Rule = "missing-result"       // a call has no result where one is due
	OrphanResult       Rule = "orphan-result"        // a result answers no open call
	DuplicateResult    Rule = "duplicate-result"     // a call is answered twice in one turn
	DuplicateCall      Rule = "duplicate-call"       // one turn holds a call id twice
	ResultNotFirst     Rule = "result-not-first"     // other content precedes the result
	BadID              Rule = "bad-id"               // the id breaks a character or length limit
	ServerToolMismatch Rule = "server-tool-mismatch" // a hosted call or result lost its other half
	CallNotAfterUser   Rule = "call-not-after-user"  // Gemini: no user turn precedes a call turn
	RunningNotAllowed  Rule = "running-not-allowed"  // Anthropic: progress needs a custom tool and the wait tool
	SplitResults       Rule = "split-results"        // Gemini: one turn's results span several messages
	WrongRole          Rule = "wrong-role"           // a call stands in a message that is not the assistant's
)

// Rules of the API's schema, which only a request can break.
const (
	MissingName      Rule = "missing-name"      // a call names no tool
	MissingArguments Rule = "missing-arguments" // a call lacks the member for its arguments
	MissingContent   Rule = "missing-content"   // a result lacks the member for its content
	EmptyToolCalls   Rule = "empty-tool-calls"  // Chat Completions: tool_calls is an empty list
	UnknownRole      Rule = "unknown-role"      // a message has a role of some other API
)

// Rules on which providers or models differ. They are only ever warnings.
const (
	IDReuse           Rule = "id-reuse"            // a call id of an earlier turn comes again
	ResultOrder       Rule = "result-order"        // results are not in the order of their calls
	TextBesideResults Rule = "text-beside-results" // a message mixes results and other content
	SameRoleTwice     Rule = "same-role-twice"     // two messages in a row have one role
	CallInCodeBlock   Rule = "call-in-code-block"  // gptme: a call is quoted, yet may be sent
	DanglingReasoning Rule = "dangling-reasoning"  // Responses: nothing of the model's follows a reasoning item
)

// Severity says whether a finding gets the request rejected.
type Severity string

// The severities.
const (
	Error   Severity = "error"   // the provider rejects this
	Warning Severity = "warning" // some providers, models or clients do
)

// HeldByServer is the Block of a finding about a call that is not in the request,
// but in a reply that it continues. Only a [Memory] knows of such calls.
const HeldByServer = -1

// Finding is one breach of a rule. It is an error value.
type Finding struct {
	Rule     Rule
	Severity Severity
	CallID   string // empty if the call has none
	Tool     string // empty if unknown, as for most orphan results
	Index    int    // of the message, from 0
	Block    int    // within that message, from 0; or HeldByServer
	Line     int    // in the file, from 1; 0 if the history was not read from one
	// Message is the provider's own error text. For a warning, it is the text
	// of those who do reject the request, or else an explanation.
	Message string
	// Param and Code are the fields of those names in OpenAI's error envelope.
	Param, Code string
}

func (f Finding) Error() string { return subject(f.Rule, f.CallID, f.Tool) + ": " + f.Message }

// Fault says what is wrong with the request in a few plain words, as in "has two
// results for CALL". The caller names the call.
func (f Finding) Fault(call string) string {
	if words := faults[f.Rule]; words != "" {
		return strings.Replace(words, "CALL", call, 1)
	}
	return "breaks the rule " + string(f.Rule)
}

var faults = map[Rule]string{
	MissingResult:      "has no result for CALL",
	OrphanResult:       "has a result for CALL that answers no open call",
	DuplicateResult:    "has two results for CALL",
	DuplicateCall:      "has CALL twice",
	ResultNotFirst:     "has other content before the result for CALL",
	BadID:              "has an id that is not allowed for CALL",
	ServerToolMismatch: "does not return CALL, which the provider runs, as it should",
	CallNotAfterUser:   "begins with CALL, before any message of the user's",
	SplitResults:       "has the result for CALL apart from the others of its turn",
	WrongRole:          "has CALL in a message that is not the assistant's",
	MissingName:        "has no name for CALL",
	MissingArguments:   "has no arguments for CALL",
	MissingContent:     "has a result with no content for CALL",
	EmptyToolCalls:     "has an empty list of calls",
	UnknownRole:        "has a role that the API lacks",
}

func subject(rule Rule, id, tool string) string {
	s := string(rule)
	if id != "" {
		s += " " + id
	}
	if tool != "" {
		s += " (" + tool + ")"
	}
	return s
}

// FirstError returns the first finding that is not a warning, or nil.
func FirstError(findings []Finding) error {
	for i := range findings {
		if findings[i].Severity == Error {
			return findings[i]
		}
	}
	return nil
}
