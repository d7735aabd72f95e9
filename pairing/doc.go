// Package pairing checks the invariant that model APIs enforce on tool use:
// every call has exactly one result, in the next turn, and every result has
// such a call.
//
// [Check] judges a request body or a saved log. A [Checker] judges a history
// of [Message] values as it grows, at a cost that follows the new messages.
// [Repair] mends a request.
//
// # How the APIs differ
//
// Calls and results pair in order, so an old result never hides a new call with its id.
// Gemini is judged as Vertex AI judges it.
//
//   - Text before a result is an error for Anthropic and Chat Completions, and fine for
//     Responses. Within one message, it is a warning for Gemini and Bedrock.
//   - Results that span several messages are an error only for Gemini and Bedrock.
//   - Results that are out of order are a warning only for Bedrock.
//   - A call or result that comes twice is an error. For Responses it is a warning,
//     unless the item's id repeats too.
//   - Anthropic's ids match [a-zA-Z0-9_-]+, and Bedrock's are 1 to 64 of [a-zA-Z0-9_.:-].
//     OpenAI's have 1 to 64 characters, with a warning from 41 in Chat Completions.
//     Gemini's are optional.
//
// Anthropic merges consecutive messages of one role, and lets a hosted call stay pending
// beside local calls or at pause_turn. Responses pairs each sort of call with its own sort
// of output, and an MCP approval request with its response; hosted items take none. With
// both, an async call may be answered in a later turn.
//
// A request that continues a reply on the server is judged as its sequel, if the input
// holds that reply.
//
// # How saved logs are read
//
// Claude Code's is read from the last message back along parentUuid, to the root or a
// compaction. Where a parent is missing, the chain goes on with the line before, and a
// result that may have been in the gap is a warning. The lines of one response are joined,
// with the results of its parallel calls. Each subagent is a conversation of its own.
// Faults in lines that a compaction may have preserved are warnings.
//
// In gptme's, a call is "@name(id): {...}" at the start of a line of an assistant message.
// A call inside a code block, hook output before a result, and adjacent results for one
// call are warnings.
//
// In agent-framework's, a result closes the open call with its id, or else the earliest
// with its call_id. Hosted calls, and calls that await approval, may stay open. An open
// call is an error only once the assistant has spoken again.
//
// Of Codex's, the response_item lines since the last compaction are read, after its
// replacement_history, by the rules of Responses.
//
// An API's messages, one to a line, are judged by that API's rules, except that open calls
// at the very end are warnings.
package pairing
