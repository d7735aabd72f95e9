package pairing

import (
	"slices"
	"strings"

	"github.com/racehunt/racehunt/pairing/internal/outline"
)

// Where batch files, proxies, HAR files and cassettes keep things. They nest,
// and each may hold its JSON as a string.
var (
	envelopes      = []string{"body", "params", "request", "request_body", "requestBody", "parsed_body", "json", "postData", "text", "string"}
	replyEnvelopes = []string{"response", "response_body", "responseBody", "body", "body_raw", "parsed_body", "content", "text", "string"}
	collections    = []string{"log", "entries", "interactions", "http_interactions", "requests"}
)

// ownHistory finds the messages of a request body or a bare array.
func ownHistory(record *node) (history, bool) {
	if record.Kind == outline.Array {
		return history{messages: record.Kids, formats: Formats()}, containsMessage(record.Kids)
	}
	return requestHistory(record)
}

// findRequest is ownHistory, but also looks inside envelopes.
func findRequest(record *node) (h history, ok bool) {
	if record.Kind < outline.Object {
		return h, false
	}
	if h, ok := ownHistory(record); ok {
		return h, true
	}
	for _, name := range envelopes {
		if h, ok := findRequest(record.Get(name)); ok {
			return h, true
		}
	}
	return h, false
}

// lostRequest reports whether a record with no readable request was meant to hold
// one: it was posted to a model API, or has a body that breaks off.
func lostRequest(record *node) bool {
	switch record.Kind {
	case outline.Broken:
		_, ok := findRequest(&record.Kids[0])
		return ok || record.Kids[0].Has("model")
	case outline.Object:
		path, _, _ := strings.Cut(record.Str("url")+record.Str("uri"), "?")
		// Anthropic's other suffixes are common in APIs of any kind.
		format := FormatOfPath(path)
		toModel := format != "" && format != Anthropic || strings.HasSuffix(path, "/v1/messages")
		posted := toModel && strings.EqualFold(record.Str("method"), "POST")
		return posted || slices.ContainsFunc(envelopes, func(name string) bool { return lostRequest(record.Get(name)) })
	}
	return false
}

// findReply returns the body of a model's reply within a record, or nil.
func findReply(record *node) *node {
	switch {
	case record.Kind == outline.Array:
		return streamedReply(record.Kids)
	case record.Kind != outline.Object:
		return nil
	case record.Has("choices"), record.Has("candidates"), record.Get("output").Has("message"),
		record.Has("id") && record.Get("output").Kind == outline.Array && !record.Has("type"),
		record.Has("id") && record.Str("role") == "assistant":
		return record
	}
	for _, name := range replyEnvelopes {
		if reply := findReply(record.Get(name)); reply != nil {
			return reply
		}
	}
	return nil
}

// streamedReply puts together the reply of a stream that ran to its end.
func streamedReply(events []node) *node {
	message := &node{Kind: outline.Object}
	content := node{Key: "content", Kind: outline.Array}
	for i := range events {
		switch event := &events[i]; event.Str("type") {
		case "response.completed", "response.incomplete":
			return event.Get("response")
		case "message_start":
			message.Kids = slices.Clone(event.Get("message").Kids)
		case "content_block_start":
			content.Kids = append(content.Kids, *event.Get("content_block"))
		case "message_stop":
			message.Kids = append(message.Kids, content)
			return message
		}
	}
	return nil
}

// endpoints are matched as suffixes, since gateways and clouds add prefixes.
var endpoints = map[Format][]string{
	Anthropic:       {"/messages", ":rawPredict", ":streamRawPredict", "/invoke", "/invoke-with-response-stream"},
	OpenAIChat:      {"/chat/completions"},
	OpenAIResponses: {"/responses"},
	Gemini:          {":generateContent", ":streamGenerateContent"},
	Bedrock:         {"/converse", "/converse-stream"},
}

// FormatOfPath returns the format that is posted to a URL's path, or "".
func FormatOfPath(path string) Format {
	for _, format := range Formats() {
		if slices.ContainsFunc(endpoints[format], func(suffix string) bool { return strings.HasSuffix(path, suffix) }) {
			return format
		}
	}
	return ""
}
