package pairing

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"
)

// situation holds what a provider's text depends on, beyond the finding.
type situation struct {
	ids        string // all unanswered ids of the turn, joined
	next       int    // index of the message that ended the run of results
	atEnd      bool   // no message did
	unanswered bool   // the history ends on the calls
	afterCalls bool   // the result stands in the run that follows a call turn
	nth        int    // position among the calls of the message
	item       string // the repeated item id
	family     family
	shape      hostedShape
}

type hostedShape uint8

const (
	hostedResent hostedShape = iota
	hostedStranded
	hostedUndeclared
	hostedOrphan
)

// explanations stand in where no one provider's text fits.
var explanations = map[Rule]string{
	IDReuse:           "An earlier call has this id. Most APIs accept that; Anthropic is reported to answer \"`tool_use` ids must be unique\".",
	ResultOrder:       "The results are not in the order of their calls, which some models refuse.",
	WrongRole:         "A tool call can only be in a message of the assistant's.",
	TextBesideResults: "The message holds other content beside its tool results, which some models refuse.",
	SameRoleTwice:     "Two messages in a row have the same role, which some models refuse.",
	CallInCodeBlock:   "gptme does not run a call inside a code block, but may still send it as one, with no result.",
}

func anthropicWords(f *Finding, s situation) {
	block := fmt.Sprintf("messages.%d.content.%d", f.Index, f.Block)
	hosted := fmt.Sprintf("messages.%d: `%s` tool use with id `%s` was found", f.Index, f.Tool, f.CallID)
	switch {
	case s.shape == hostedStranded:
		f.Message = fmt.Sprintf("%s without a corresponding `%s_tool_result` block", hosted, f.Tool)
	case s.shape == hostedUndeclared:
		f.Message = fmt.Sprintf("%s, but no `%s` tool was provided", hosted, f.Tool)
	case s.shape == hostedOrphan:
		f.Message = fmt.Sprintf("%s: unexpected `tool_use_id` found in `%[2]s_tool_result` blocks: %[3]s. Each `%[2]s_tool_result` block must have a corresponding `server_tool_use` block before it.", block, cmp.Or(f.Tool, "server"), f.CallID)
	case f.Rule == OrphanResult:
		f.Message = fmt.Sprintf("%s: unexpected `tool_use_id` found in `tool_result` blocks: %s. Each `tool_result` block must have a corresponding `tool_use` block in the previous message.", block, f.CallID)
	case f.Rule == DuplicateResult:
		f.Message = "each tool_use must have a single result. Found multiple `tool_result` blocks with id: " + f.CallID
	case f.Rule == DuplicateCall:
		f.Message = block + ": `tool_use` ids must be unique"
	case f.Rule == BadID:
		f.Message = block + ".tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'"
	case f.Rule == RunningNotAllowed:
		f.Message = block + ": a `tool_result` can set `status: \"running\"`, or follow an earlier result of the same call, only when the call's tool is a custom tool that the request defines."
	default:
		f.Message = fmt.Sprintf("messages.%d: `tool_use` ids were found without `tool_result` blocks immediately after: %s. Each `tool_use` block must have a corresponding `tool_result` block in the next message.", f.Index, s.ids)
	}
}

func chatWords(f *Finding, s situation) {
	switch {
	case f.Rule == BadID:
		limit := 64
		if f.Severity == Warning {
			limit = 40
		}
		badLength(f, fmt.Sprintf("messages[%d].tool_calls[%d].id", f.Index, s.nth), limit)
	case f.Rule == OrphanResult && s.afterCalls:
		f.Param = fmt.Sprintf("messages.[%d].tool_call_id", f.Index)
		f.Message = fmt.Sprintf("Invalid parameter: 'tool_call_id' of '%s' not found in 'tool_calls' of previous message.", f.CallID)
	case f.Rule == OrphanResult, f.Rule == DuplicateResult, f.Rule == DuplicateCall:
		f.Param = fmt.Sprintf("messages.[%d].role", f.Index)
		f.Message = "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls'."
	default:
		f.Param = fmt.Sprintf("messages.[%d].role", s.next)
		if s.atEnd {
			f.Param = "messages"
		}
		f.Message = "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. The following tool_call_ids did not have response messages: " + s.ids
	}
}

func badLength(f *Finding, param string, limit int) {
	if f.CallID == "" {
		f.Param, f.Code = param, "empty_string"
		f.Message = fmt.Sprintf("Invalid '%s': empty string. Expected a string with minimum length 1, but got an empty string instead.", param)
		return
	}
	f.Param, f.Code = param, "string_above_max_length"
	f.Message = fmt.Sprintf("Invalid '%s': string too long. Expected a string with maximum length %d, but got a string with length %d instead.", param, limit, utf8.RuneCountInString(f.CallID))
}

func responsesWords(f *Finding, s situation) {
	kind := strings.ReplaceAll(families[s.family].call, "_", " ")
	f.Param = "input"
	switch {
	case f.Rule == BadID:
		badLength(f, fmt.Sprintf("input[%d].call_id", f.Index), 64)
	case f.Rule == MissingResult && s.family == approvalFamily:
		f.Message = "The following MCP approval requests do not have an approval: " + f.CallID
	case f.Rule == OrphanResult && s.family == approvalFamily:
		f.Message = "The following MCP approval requests have approval responses but weren't passed as input: " + f.CallID
	case f.Rule == MissingResult:
		f.Message = fmt.Sprintf("No tool output found for %s %s.", kind, f.CallID)
	case f.Rule == OrphanResult:
		f.Message = fmt.Sprintf("No tool call found for %s output with call_id %s.", kind, f.CallID)
	case s.item != "":
		f.Message = fmt.Sprintf("Duplicate item found with id %s. Remove duplicate items from your input and try again.", s.item)
	default:
		f.Message = fmt.Sprintf("Duplicate function_call_output for call_id '%s'. Each function_call must have exactly one matching function_call_output", f.CallID)
	}
}

func geminiWords(f *Finding, s situation) {
	switch {
	case f.Rule == CallNotAfterUser:
		f.Message = "Please ensure that function call turn comes immediately after a user turn or after a function response turn."
	case f.Rule == DuplicateCall:
		f.Message = "Request contains an invalid argument."
	case f.Rule == OrphanResult && !s.afterCalls, f.Rule == ResultNotFirst:
		f.Message = "Please ensure that function response turn comes immediately after a function call turn."
	case s.unanswered:
		f.Message = "Requests ending with a model turn are not supported."
	default:
		f.Message = "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn."
	}
}

func bedrockWords(f *Finding, s situation) {
	switch f.Rule {
	case BadID:
		constraint := "satisfy regular expression pattern: [a-zA-Z0-9_.:-]+"
		if f.CallID != "" && madeOf(f.CallID, "_.:-") {
			constraint = "have length less than or equal to 64"
		}
		// Unlike Bedrock's other texts, its validator counts from 1.
		f.Message = fmt.Sprintf("Value at 'messages.%d.member.content.%d.member.toolUse.toolUseId' failed to satisfy constraint: Member must %s", f.Index+1, f.Block+1, constraint)
	case OrphanResult:
		f.Message = fmt.Sprintf("The number of toolResult blocks at messages.%d.content exceeds the number of toolUse blocks of previous turn.", f.Index)
	case DuplicateResult:
		f.Message = fmt.Sprintf("The toolResult blocks at messages.%d.content contain duplicate Ids: %s", f.Index, f.CallID)
	case DuplicateCall:
		f.Message = fmt.Sprintf("The toolUse blocks at messages.%d.content contain duplicate Ids: %s", f.Index, f.CallID)
	default:
		f.Message = fmt.Sprintf("Expected toolResult blocks at messages.%d.content for the following Ids: %s", f.Index+1, s.ids)
	}
}

// wordsByID serves logs that do not name their provider: the id gives it away.
func wordsByID(f *Finding, s situation) {
	if strings.HasPrefix(f.CallID, "toolu_") || strings.HasPrefix(f.CallID, "srvtoolu_") {
		anthropicWords(f, s)
	} else {
		chatWords(f, s)
	}
}
