package pairing

import "slices"

// Role says who wrote a message.
type Role uint8

// The roles. A System message is one that the client slipped in: a system or
// developer prompt, a hook's output.
const (
	User Role = iota
	Assistant
	Tool
	System
)

func (r Role) String() string {
	return [...]string{"user", "assistant", "tool", "system"}[r]
}

// Kind says what part a block plays in pairing.
type Kind uint8

// The kinds of block.
const (
	Text            Kind = iota // any content that is neither call nor result
	Call                        // a call that the client must answer
	Result                      // the client's answer, whether or not it is an error
	HostedCall                  // a call that the provider runs, such as server_tool_use
	HostedResult                // the provider's answer, inside an assistant message
	ApprovalRequest             // the call with this ID waits for a person's consent
	ApprovalReply               // the person has decided
	Marker                      // holds a position and is no content, such as a cache point; Tool says what it is
)

func (k Kind) String() string {
	return [...]string{
		"text", "call", "result", "hosted call", "hosted result",
		"approval request", "approval reply", "marker",
	}[k]
}

// Block is one part of a message. Most histories need only Kind, ID and Tool.
type Block struct {
	Kind Kind
	// Async marks a call whose final result may come in a later turn.
	Async bool
	// Running marks a result that reports progress and leaves its call open.
	Running bool
	// Custom marks the Responses API's free-form calls and outputs, which pair
	// only with each other.
	Custom bool
	// Undeclared marks a hosted call whose tool the request does not offer.
	Undeclared bool
	// Doubtful marks a call that may never be sent, so its faults are warnings.
	Doubtful bool
	family   family
	flaws    flaw

	ID   string // the call id
	Tool string // the tool's name
	Item string // the id of this very block, where the format has one beside the call id

	Line    int    // where the block starts in its file, from 1; 0 if it was not read from one
	Excerpt string // the first few words of a Text block, for display
}

// Message is one entry of a history.
type Message struct {
	Role   Role
	Blocks []Block
	Line   int // where the message starts in its file, from 1; 0 if it was not read from one
}

func (m *Message) has(kind Kind) bool {
	return slices.ContainsFunc(m.Blocks, func(b Block) bool { return b.Kind == kind })
}

// addIDs puts the message's call ids in a set.
func (m *Message) addIDs(ids map[string]bool) {
	for i := range m.Blocks {
		if id := m.Blocks[i].ID; id != "" {
			ids[id] = true
		}
	}
}

// Format names a request body or saved log, and with it the rules that apply.
type Format string

// The formats: five request bodies, then four saved logs.
const (
	Anthropic       Format = "anthropic"
	OpenAIChat      Format = "openai-chat"
	OpenAIResponses Format = "openai-responses"
	Gemini          Format = "gemini"
	Bedrock         Format = "bedrock"
	ClaudeCode      Format = "claude-code"
	Gptme           Format = "gptme"
	AgentFramework  Format = "agent-framework"
	Codex           Format = "codex"
)

// Formats lists every format.
func Formats() []Format {
	return []Format{Anthropic, OpenAIChat, OpenAIResponses, Gemini, Bedrock, ClaudeCode, Gptme, AgentFramework, Codex}
}
