package pairing

// rules is all that differs between formats. Throughout, an empty Severity
// means that the shape is accepted.
type rules struct {
	log bool // a saved log, which may end with calls still running
	// flat histories have no reply turn: a result may come anywhere later.
	flat bool
	// mergeAssistant joins consecutive assistant messages into one turn.
	mergeAssistant bool
	// oneReply wants all results in the message right after the calls.
	oneReply bool
	// optionalIDs matches by tool name where a call or result has no id.
	optionalIDs bool
	// looseHosted lets a hosted call go unanswered, or be answered by a Result,
	// and lets results stand in assistant messages and name their call's Item.
	looseHosted bool
	// hostedPrefix starts the ids of hosted calls, which gives away one that
	// was resent as a client call.
	hostedPrefix string

	duplicateCall   Severity
	duplicateResult Severity
	afterText       Severity // a result after other content of the reply turn
	afterSystem     Severity // a result after a System message
	textBeside      Severity // other content in a message with results
	splitResults    Severity // results beyond the first message of the reply
	resultOrder     Severity
	sameRole        Severity
	callAfterUser   Severity
	// ignored is a reply turn with no result at all; unanswered, a request that
	// ends on its calls; abandoned, a log that ends on a new prompt.
	ignored, unanswered, abandoned Severity

	idChars  string // allowed beside letters and digits; empty allows anything
	idNeeded bool
	idMax    int // 0 for no limit
	idDoubt  int // longer ids than this draw a warning; 0 for none

	words func(*Finding, situation) // fills in the provider's text
}

// wrongRole judges a call outside an assistant message. A history that may have
// results in assistant messages is sorted out before it is sent.
func (r *rules) wrongRole() Severity {
	if r.looseHosted {
		return Warning
	}
	return Error
}

var (
	anthropicRules = rules{
		mergeAssistant: true,
		duplicateCall:  Error, duplicateResult: Error, afterText: Error, afterSystem: Error,
		ignored: Error, unanswered: Error,
		idChars: "_-", idNeeded: true, hostedPrefix: "srvtoolu_",
		words: anthropicWords,
	}
	chatRules = rules{
		duplicateCall: Error, duplicateResult: Error, afterText: Error, afterSystem: Error,
		ignored: Error, unanswered: Error,
		idNeeded: true, idMax: 64, idDoubt: 40,
		words: chatWords,
	}
	responsesRules = rules{
		flat: true, mergeAssistant: true,
		duplicateCall: Warning, duplicateResult: Warning,
		idNeeded: true, idMax: 64,
		words: responsesWords,
	}
	geminiRules = rules{
		mergeAssistant: true, optionalIDs: true,
		duplicateCall: Error, duplicateResult: Error, callAfterUser: Error,
		textBeside: Warning, sameRole: Warning,
		splitResults: Error, ignored: Error, unanswered: Error,
		words: geminiWords,
	}
	bedrockRules = rules{
		oneReply:      true,
		duplicateCall: Error, duplicateResult: Error,
		textBeside: Warning, resultOrder: Warning, sameRole: Warning,
		ignored: Error, unanswered: Error,
		idChars: "_.:-", idNeeded: true, idMax: 64,
		words: bedrockWords,
	}
	claudeCodeRules = rules{
		log: true, mergeAssistant: true,
		duplicateCall: Error, duplicateResult: Error, afterText: Error,
		ignored: Error, abandoned: Error,
		idChars: "_-", idNeeded: true, hostedPrefix: "srvtoolu_",
		words: anthropicWords,
	}
	gptmeRules = rules{
		log:           true,
		duplicateCall: Error, duplicateResult: Error, afterText: Error, afterSystem: Warning,
		ignored: Error, abandoned: Error,
		words: wordsByID,
	}
	agentFrameworkRules = rules{
		log: true, looseHosted: true,
		duplicateCall: Warning, duplicateResult: Error, afterText: Warning,
		ignored: Error, abandoned: Warning,
		words: wordsByID,
	}
	codexRules = rules{
		log: true, flat: true, mergeAssistant: true,
		duplicateCall: Warning, duplicateResult: Warning, abandoned: Error,
		idMax: 64,
		words: responsesWords,
	}
)

// rules returns nil for a format that does not exist.
func (f Format) rules() *rules {
	switch f {
	case "", Anthropic:
		return &anthropicRules
	case OpenAIChat:
		return &chatRules
	case OpenAIResponses:
		return &responsesRules
	case Gemini:
		return &geminiRules
	case Bedrock:
		return &bedrockRules
	case ClaudeCode:
		return &claudeCodeRules
	case Gptme:
		return &gptmeRules
	case AgentFramework:
		return &agentFrameworkRules
	case Codex:
		return &codexRules
	}
	return nil
}
