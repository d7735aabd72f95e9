package fakeapi

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/pairing"
)

// thought is what the model thinks, when it is asked to.
const thought = "Let me see what is needed."

// signer starts each of our signatures. Its length is a multiple of three, so it
// starts their base64 too.
const signer = "racehunt:"

func signature(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.StdEncoding.EncodeToString(append([]byte(signer), sum[:15]...))
}

// asksToThink reads Anthropic's thinking and the Responses API's reasoning.
func (r *request) asksToThink() bool {
	if kind := member(r.Thinking, "type"); kind != nil {
		return kind != "disabled"
	}
	return r.Reasoning != nil && member(r.Reasoning, "effort") != "none" || slices.Contains(list(r.Include), "reasoning.encrypted_content")
}

// unsigned refuses thinking that has come back without its signature. The
// Responses API's is refused only if it was not stored, which the memory knows.
func (r *request) unsigned() *problem {
	switch r.history.Format {
	case pairing.Anthropic:
		return r.unsignedThinking()
	case pairing.Gemini:
		return r.unsignedCall()
	}
	return nil
}

func (r *request) unsignedThinking() *problem {
	ours := base64.StdEncoding.EncodeToString([]byte(signer))
	for i, message := range r.items() {
		for j, block := range list(member(message, "content")) {
			var why string
			switch signed := text(member(block, "signature")); {
			case member(block, "type") != "thinking":
				continue
			case signed == "":
				why = ".thinking.signature: Field required"
			case strings.HasPrefix(signed, ours) && signed != signature(text(member(block, "thinking"))):
				why = ": Invalid `signature` in `thinking` block"
			default:
				continue
			}
			return &problem{status: http.StatusBadRequest, message: fmt.Sprintf("messages.%d.content.%d%s", i, j, why)}
		}
	}
	return nil
}

// unsignedCall looks at the first call of each reply since the last prompt. Before
// its third version, Gemini signs calls but does not insist.
func (r *request) unsignedCall() *problem {
	if !r.signsCalls || strings.HasPrefix(r.Model, "gemini-1") || strings.HasPrefix(r.Model, "gemini-2") {
		return nil
	}
	var refusal *problem
	first := true
	for i, content := range r.items() {
		if m := r.history.Messages[i]; isPrompt(m) {
			refusal, first = nil, true
		} else if m.Role != pairing.Assistant {
			first = true
		}
		for _, part := range list(member(content, "parts")) {
			call := member(part, "function_call")
			if call != nil && first && text(member(part, "thought_signature")) == "" {
				refusal = &problem{status: http.StatusBadRequest, message: fmt.Sprintf(
					"Function call `%s` in the %d. content block is missing a `thought_signature`.", member(call, "name"), i)}
			}
			first = first && call == nil
		}
	}
	return refusal
}
