package pairing_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/racehunt/racehunt/pairing"
)

type logCase struct {
	name, want string
	lines      []object
}

func checkLogs(t *testing.T, cases []logCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			var log strings.Builder
			for _, line := range c.lines {
				log.WriteString(toJSON(line) + "\n")
			}
			assert.Equal(t, c.want, brief(check(t, log.String())))
			assert.Equal(t, c.want, brief(check(t, toJSON(c.lines))), "as one array")
		})
	}
}

// claude makes a line from "uuid<parent", a sketch of its message (or "" for a
// mere link), and further members. An assistant's message.id is the first letter
// of its uuid.
func claude(link, message string, more ...object) object {
	uuid, parent, _ := strings.Cut(link, "<")
	line := object{"type": "progress", "uuid": uuid, "parentUuid": nil}
	if parent != "" {
		line["parentUuid"] = parent
	}
	if message != "" {
		m := body(pairing.Anthropic, sketch(message))["messages"].([]object)[0]
		m["id"] = uuid[:1]
		line["type"], line["message"] = m["role"], m
	}
	for _, members := range more {
		maps.Copy(line, members)
	}
	return line
}

func TestClaudeCode(t *testing.T) {
	side := object{"isSidechain": true}
	boundary := object{"type": "system", "subtype": "compact_boundary"}
	kept := object{"compactMetadata": object{"preservedSegment": object{"headUuid": "m", "tailUuid": "m"}}}
	root := claude("u", "U[t]")
	unlinked := func(message string) object {
		line := claude(message, message)
		delete(line, "parentUuid")
		return line
	}
	checkLogs(t, []logCase{
		{"result between the lines of one response", "", []object{
			root, claude("m1<u", "A[c:a]"), claude("r<m1", "U[r:a]"), claude("m2<r", "A[c:b]"), claude("s<m2", "U[r:b]"), claude("n<s", "A[t]")}},
		{"path takes the first fork", "", []object{
			root, claude("m1<u", "A[c:a]"), claude("m2<m1", "A[c:b]"), claude("p<m2", ""), claude("s<p", "U[r:b]"), claude("r<m1", "U[r:a]"), claude("n<r", "A[t]")}},
		{"one fork has no result", "missing-result a", []object{
			root, claude("m1<u", "A[c:a]"), claude("m2<m1", "A[c:b]"), claude("s<m2", "U[r:b]"), claude("n<s", "A[t]")}},
		{"one fork still running", "", []object{
			root, claude("m1<u", "A[c:a]"), claude("m2<m1", "A[c:b]"), claude("s<m2", "U[r:b]")}},
		{"still running after a skill's text", "", []object{
			root, claude("m<u", "A[c:a c:b]"), claude("r<m", "U[r:a]"), claude("v<r", "U[t]", object{"isMeta": true})}},
		{"prompt after an open call", "missing-result a", []object{root, claude("m<u", "A[c:a]"), claude("v<m", "U[t]")}},
		{"prompt before the result", "result-not-first a", []object{
			root, claude("m<u", "A[c:a]"), claude("v<m", "U[t]"), claude("r<v", "U[r:a]")}},
		{"two results", "duplicate-result a", []object{
			root, claude("m<u", "A[c:a]"), claude("r<m", "U[r:a]"), claude("s<m", "U[r:a]")}},
		{"lines written twice", "", []object{
			root, claude("m<u", "A[c:a]"), claude("r<m", "U[r:a]"), claude("m<u", "A[c:a]"), claude("r<m", "U[r:a]")}},
		{"fault on a dead branch", "", []object{
			root, claude("m<u", "A[c:a]"), claude("v<m", "U[t]"), claude("n<u", "A[t]")}},
		{"error notice", "", []object{
			root, claude("m<u", "A[c:a c:b]"), claude("r<m", "U[r:a]"), claude("e<r", "A[t]", object{"isApiErrorMessage": true}), claude("s<e", "U[r:b]")}},
		{"calls in progress data", "", []object{
			root, claude("p<u", "", object{"data": claude("x", "A[c:a]")}), claude("v<p", "U[t]", object{"toolUseResult": claude("y", "U[r:b]")})}},
		{"inline subagents", "missing-result b", []object{
			root, claude("m<u", "A[c:a]"),
			claude("x", "U[t]", side), claude("y", "U[t]", side), claude("b<x", "A[c:b]", side), claude("c<y", "A[c:c]", side),
			claude("x2<b", "U[t]", side), claude("y2<c", "U[r:c]", side), claude("r<m", "U[r:a]")}},
		{"subagent file, compacted", "orphan-result c", func() []object {
			agent := object{"isSidechain": true, "agentId": "a1"}
			return []object{claude("x", "U[r:b]", agent), claude("b", "", agent, boundary), claude("y<b", "U[r:c]", agent)}
		}()},
		{"fault before a compaction", "", []object{
			claude("u", "U[r:a]"), claude("b<u", "", boundary), claude("v<b", "U[t]")}},
		{"call lost to a compaction", "orphan-result a", []object{
			root, claude("m<u", "A[c:a]"), claude("b", "", boundary), claude("v<b", "U[t]"), claude("r<v", "U[r:a]")}},
		{"call perhaps kept by a compaction", "?orphan-result a", []object{
			root, claude("m<u", "A[c:a]"), claude("b", "", boundary, kept), claude("v<b", "U[t]"), claude("r<v", "U[r:a]")}},
		{"cycle of parents", "missing-result a", []object{claude("m<v", "A[c:a]"), claude("v<m", "U[t]")}},
		{"cycle in a subagent", "missing-result a", []object{claude("m<v", "A[c:a]", side), claude("v<m", "U[t]", side)}},
		{"own parent", "orphan-result a", []object{claude("p<p", ""), claude("r<r", "U[r:a]")}},
		{"no links at all", "missing-result a", []object{unlinked("A[c:a]"), unlinked("U[t]"), unlinked("A[t]")}},
	})
}

func TestGptme(t *testing.T) {
	line := func(role, content string) object {
		return object{"role": role, "content": content, "timestamp": "2026-07-02T14:10:00"}
	}
	result := func(id string) object { return object{"role": "system", "content": "", "call_id": id} }
	says := func(content string) object { return line("assistant", content) }
	call, done, hook := says("@shell(a): {}"), says("Done."), line("system", "hook")
	checkLogs(t, []logCase{
		{"odd names", "missing-result functions.x:0-1", []object{says("Sure.\n@mcp.read_2(functions.x:0-1):\n{}"), done}},
		{"not at the start of a line", "", []object{says("Write @shell(a): {} to call it."), done}},
		{"in a prompt or a result", "", []object{line("user", "@shell(a): {}"), line("system", "@shell(b): {}"), done}},
		{"inside arguments", "", []object{says("@save(a): {\"text\": \"} \\\" ```\n@shell(b): {}\n\"}\n@shell(c): {}"), result("a"), result("c"), done}},
		{"never closed", "", []object{says("@shell(a): {\"x\": 1\n@shell(b): {}"), done}},
		{"in a code block", "?call-in-code-block a, missing-result b", []object{says("```md\n```sh\nls\n```\n@shell(a): {}\n```\n@shell(b): {}"), done}},
		{"hook before the result", "?result-not-first a", []object{call, hook, result("a"), done}},
		{"prompt before the result", "result-not-first a", []object{call, line("user", "hi"), result("a"), done}},
		{"adjacent results", "?duplicate-result a", []object{call, result("a"), result("a"), done}},
		{"results apart", "duplicate-result a", []object{says("@f(a): {}\n@f(b): {}"), result("a"), result("b"), result("a")}},
		{"late result", "orphan-result a", []object{call, result("a"), done, result("a")}},
		{"running, after a hook", "", []object{call, hook, {"type": "unknown line"}}},
		{"ends on the prompt that got the 400", "missing-result a", []object{call, line("user", "hi")}},
	})
}

func TestAgentFramework(t *testing.T) {
	message := func(role string, contents ...object) object {
		return object{"type": "chat_message", "role": role, "contents": contents}
	}
	content := func(kind string, more ...object) object {
		c := object{"type": kind, "call_id": "a"}
		for _, members := range more {
			maps.Copy(c, members)
		}
		return c
	}
	call, result, text := content("function_call"), content("function_result"), object{"type": "text"}
	hosted := content("function_call", object{"informational_only": true})
	asks, grants := object{"type": "function_approval_request", "function_call": call}, object{"type": "function_approval_response", "function_call": call}
	pending := content("function_result", object{"result": "[APPROVAL_PENDING] waiting"})
	done, second := message("assistant", text), object{"id": "2"}
	checkLogs(t, []logCase{
		{"running", "", []object{message("assistant", call)}},
		{"hosted, answered in place", "", []object{message("assistant", hosted, result, text), message("user", text), done}},
		{"hosted, answered a turn later", "", []object{message("assistant", hosted), message("user", text), message("assistant", result, text)}},
		{"other hosted contents", "", []object{message("assistant", content("mcp_server_tool_call")), done}},
		{"result before its call", "orphan-result a", []object{message("tool", result), message("assistant", hosted)}},
		{"result opens the next reply", "", []object{message("assistant", call), message("assistant", result, text), done}},
		{"result takes the earliest call", "missing-result a, ?id-reuse a", []object{message("assistant", hosted, call), message("tool", result), done}},
		{"result names its call", "?id-reuse a", []object{
			message("assistant", hosted, content("function_call", second)), message("tool", content("function_result", second)), done}},
		{"one id twice in a turn", "?duplicate-call a", []object{message("assistant", call, call), message("tool", result, result), done}},
		{"answered twice", "duplicate-result a", []object{message("assistant", call), message("tool", result, result)}},
		{"awaits approval", "", []object{message("assistant", call, asks), message("user", text), done}},
		{"approval asked in its own message", "", []object{message("assistant", call), message("assistant", asks), message("user", grants), message("tool", result), done}},
		{"call only inside its approval", "", []object{message("assistant", asks), message("user", grants), message("tool", result), done}},
		{"approved and never run", "missing-result a", []object{message("assistant", call, asks), message("user", grants), done}},
		{"placeholder, then the result", "", []object{message("assistant", call), message("tool", pending), done, message("user", grants), message("tool", result), done}},
		{"session", "missing-result a", []object{{"type": "session", "state": object{
			"other": 3, "my_history": object{"messages": []object{message("assistant", call), done}}}}}},
	})
}
