package pairing

import "fmt"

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
	RunningNotAllowed  Rule = "running-not-allowed"  // Anthropic: progress from a tool that is not async
)

// Rules on which providers or models differ. They are only ever warnings.
const (
	IDReuse           Rule = "id-reuse"            // a call id of an earlier turn comes again
	ResultOrder       Rule = "result-order"        // results are not in the order of their calls
	SplitResults      Rule = "split-results"       // one turn's results span several messages
	TextBesideResults Rule = "text-beside-results" // a message mixes results and other content
	SameRoleTwice     Rule = "same-role-twice"     // two messages in a row have one role
	CallInCodeBlock   Rule = "call-in-code-block"  // gptme: a call is quoted, yet may be sent
)

// Severity says whether a finding gets the request rejected.
type Severity string

// The severities.
const (
	Error   Severity = "error"   // the provider rejects this
	Warning Severity = "warning" // some providers, models or clients do
)

// Finding is one breach of a rule. It is an error value.
type Finding struct {
	Rule     Rule
	Severity Severity
	CallID   string // empty if the call has none
	Tool     string // empty if unknown, as for most orphan results
	Index    int    // of the message, from 0
	Block    int    // within that message, from 0
	Line     int    // in the file, from 1; 0 if the history was not read from one
	// Message is the provider's own error text. For a warning, it is the text
	// of those who do reject the request, or else an explanation.
	Message string
	// Param and Code are the fields of those names in OpenAI's error envelope.
	Param, Code string
}

func (f Finding) Error() string {
	subject := ""
	if f.CallID != "" {
		subject = " " + f.CallID
	}
	if f.Tool != "" {
		subject += " (" + f.Tool + ")"
	}
	return fmt.Sprintf("%s%s: %s", f.Rule, subject, f.Message)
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
