package pairing

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/racehunt/racehunt/pairing/internal/outline"
)

type node = outline.Node

// plan names every member that any format's reader looks at. The format is not
// known until they are read, so one plan serves all.
var plan = outline.Plan{Record: newRecordField(), Sieve: sieve}

func newRecordField() *outline.Field {
	excerpt := outline.Field{Digest: digestExcerpt}
	placeholder := outline.Field{Digest: digestPlaceholder, Raw: true}
	present := outline.Field{Digest: func([]byte) node { return node{} }}
	// Of these it only matters that they are there, but the second is still sifted for calls.
	skipped, unread := outline.Field{Skip: true}, outline.Field{Digest: digestQuotedTalk}

	ref := schema(outline.Field{}, "id name call_id toolUseId type toolType tool_type")
	add(ref, skipped, "arguments input")
	add(ref, unread, "content response")
	block := schema(outline.Field{}, "type id name tool_use_id call_id status hosted informational_only")
	add(block, excerpt, "text")
	add(block, placeholder, "result items")
	add(block, present, "cachePoint")
	add(block, skipped, "input")
	add(block, outline.Field{Inner: ref}, "toolUse toolResult functionCall functionResponse function_call function_response function custom")
	add(block, outline.Field{Inner: ref}, "toolCall toolResponse tool_call tool_response")

	message := schema(outline.Field{}, "type id name call_id tool_call_id async execution approval_request_id")
	add(message, outline.Field{Inner: schema(outline.Field{}, "value"), Digest: digestExcerpt}, "role")
	add(message, outline.Field{Inner: block, Digest: digestContent}, "content")
	add(message, outline.Field{Inner: block, Digest: digestExcerpt}, "parts tool_calls")
	add(message, outline.Field{Inner: ref}, "function_call environment")
	add(message, present, "timestamp")
	add(message, skipped, "arguments")
	add(message, unread, "output")
	// Gemini's contents are messages; agent-framework's are blocks.
	add(message, outline.Field{Inner: union(block, message), Digest: digestExcerpt}, "contents")

	request := schema(outline.Field{}, "model previous_response_id")
	add(request, present, "system max_tokens anthropic_version mcp_servers cachedContent cached_content")
	add(request, outline.Field{Inner: message, Digest: digestExcerpt}, "messages input")
	add(request, outline.Field{Inner: ref}, "tools prompt conversation")
	add(request, outline.Field{Inner: schema(outline.Field{}, "previous_message_id")}, "thread")

	reply := schema(outline.Field{}, "object")
	add(reply, present, "choices candidates")
	add(reply, outline.Field{Inner: union(message, schema(present, "message"))}, "output")
	add(reply, outline.Field{Inner: block}, "content_block")

	log := schema(outline.Field{}, "uuid parentUuid isSidechain isMeta agentId subtype isApiErrorMessage parent_tool_use_id")
	add(log, present, "session_id")
	// On every line of Claude Code's, and not worth sifting.
	add(log, outline.Field{Drop: true}, "cwd gitBranch requestId sessionId sourceToolAssistantUUID userType version")
	add(log, outline.Field{Inner: message}, "message")
	add(log, outline.Field{Inner: schema(present, "preservedSegment preservedMessages")}, "compactMetadata")
	add(log, outline.Field{Inner: union(message, schema(outline.Field{Inner: message}, "replacement_history"))}, "payload")
	add(log, outline.Field{Inner: outline.Schema{"*": {Inner: schema(outline.Field{Inner: message}, "messages")}}}, "state")

	record := union(message, request, reply, log, schema(outline.Field{}, "url uri method"))
	body := outline.Field{Inner: record, Embedded: true}
	for _, name := range slices.Concat(envelopes, replyEnvelopes, collections) {
		// These two mean something else in a message or a request.
		if name != "text" && name != "content" {
			add(record, body, name)
		}
	}
	add(record, outline.Field{Inner: schema(body, "text")}, "postData")
	response := union(record)
	add(response, outline.Field{Inner: union(record, block, schema(body, "text")), Embedded: true}, "content")
	record["response"].Inner = response
	return &body
}

func schema(field outline.Field, names string) outline.Schema {
	s := outline.Schema{}
	add(s, field, names)
	return s
}

func add(s outline.Schema, field outline.Field, names string) {
	for name := range strings.FieldsSeq(names) {
		named := field
		named.Name = name
		s[name] = &named
	}
}

func union(schemas ...outline.Schema) outline.Schema {
	all := outline.Schema{}
	for _, s := range schemas {
		for name, field := range s {
			all[name] = field
		}
	}
	return all
}

const excerptRunes = 48

func digestExcerpt(quoted []byte) node {
	const longestEscape = len(`\ud83d\ude00`)
	var buf [(excerptRunes + 2) * longestEscape]byte
	text := outline.Unquote(buf[:0], quoted[:min(len(quoted), len(buf))])
	end := 0
	for range excerptRunes {
		_, size := utf8.DecodeRune(text[end:])
		end += size
	}
	if end < len(text) {
		return node{Text: string(text[:end]) + "..."}
	}
	return node{Text: string(text)}
}

// digestContent also finds the calls that gptme writes as text, since the text
// is gone by the time the format is known.
func digestContent(quoted []byte) node {
	n := digestExcerpt(quoted)
	if mayHoldTextCall(quoted) {
		n.Kids = scanTextCalls(outline.Unquote(make([]byte, 0, len(quoted)), quoted))
	}
	return n
}

const approvalPending = "[APPROVAL_PENDING]"

func digestPlaceholder(raw []byte) node {
	if bytes.Contains(raw, []byte(approvalPending)) {
		return node{Text: approvalPending}
	}
	return node{}
}
