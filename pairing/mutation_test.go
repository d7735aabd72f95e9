package pairing_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/racehunt/racehunt/fakeapi"
	"github.com/racehunt/racehunt/pairing"
)

func isPaired(b pairing.Block) bool { return b.Kind == pairing.Call || b.Kind == pairing.Result }

// plainHistory draws a sound history with at least one call, and no id twice.
func plainHistory(t *rapid.T) []pairing.Message {
	sketched := "U[t]"
	for turn := range rapid.IntRange(1, 4).Draw(t, "turns") {
		calls, results := "", ""
		for i := range rapid.IntRange(max(1-turn, 0), 3).Draw(t, "calls") {
			calls += fmt.Sprintf(" c:id%d%d", turn, i)
			results += fmt.Sprintf(" r:id%d%d", turn, i)
		}
		if results == "" {
			results = "t"
		}
		sketched += " A[t" + calls + "] U[" + results + "]"
	}
	if rapid.Bool().Draw(t, "closed") {
		sketched += " A[t]"
	}
	return sketch(sketched)
}

// mutate removes, doubles or moves one call or result. Where the format can spell
// it, that may land in a message of the wrong role.
func mutate(t *rapid.T, format pairing.Format, history []pairing.Message) []pairing.Message {
	var from [][2]int
	for i, m := range history {
		for j, b := range m.Blocks {
			if isPaired(b) {
				from = append(from, [2]int{i, j})
			}
		}
	}
	at := rapid.SampledFrom(from).Draw(t, "block")
	source := &history[at[0]]
	b := source.Blocks[at[1]]
	how := rapid.SampledFrom([]string{"remove", "double", "move"}).Draw(t, "how")
	if how != "double" {
		source.Blocks = slices.Delete(source.Blocks, at[1], at[1]+1)
	}
	if how != "remove" {
		anyRole := slices.Contains([]pairing.Format{pairing.Anthropic, pairing.Gemini, pairing.Bedrock, pairing.ClaudeCode}, format)
		var targets []int
		for i, m := range history {
			if anyRole || m.Role == source.Role {
				targets = append(targets, i)
			}
		}
		target := &history[rapid.SampledFrom(targets).Draw(t, "message")]
		target.Blocks = slices.Insert(target.Blocks, rapid.IntRange(0, len(target.Blocks)).Draw(t, "place"), b)
	}
	return slices.DeleteFunc(history, func(m pairing.Message) bool { return len(m.Blocks) == 0 })
}

func idsOf(blocks []pairing.Block, kind pairing.Kind) []string {
	var ids []string
	for _, b := range blocks {
		if b.Kind == kind {
			ids = append(ids, b.ID)
		}
	}
	return ids
}

func isLog(format pairing.Format) bool { return slices.Index(pairing.Formats(), format) >= 5 }

// allowed states each provider's rules apart from the checker.
func allowed(format pairing.Format, history []pairing.Message) bool {
	var all []pairing.Block
	for _, m := range history {
		all = append(all, m.Blocks...)
		if m.Role == pairing.Assistant && idsOf(m.Blocks, pairing.Result) != nil || m.Role == pairing.User && idsOf(m.Blocks, pairing.Call) != nil {
			return false
		}
	}
	calls, results := idsOf(all, pairing.Call), idsOf(all, pairing.Result)
	once := func(ids []string) bool { return len(slices.Compact(slices.Sorted(slices.Values(ids)))) == len(ids) }
	if !once(calls) || !once(results) {
		return false
	}
	if format == pairing.OpenAIResponses || format == pairing.Codex {
		return allowedAsItems(format, history)
	}
	return allowedAsTurns(format, history)
}

// allowedAsItems wants each result somewhere after its call. A log may end on
// calls if neither a prompt nor a further turn has followed.
func allowedAsItems(format pairing.Format, history []pairing.Message) bool {
	open, overdue := map[string]bool{}, map[string]bool{}
	for i, m := range history {
		for j, b := range m.Blocks {
			newTurn := m.Role == pairing.Assistant && j == 0 && history[i-1].Role == pairing.User
			if newTurn || m.Role == pairing.User && b.Kind == pairing.Text {
				for id := range open {
					overdue[id] = true
				}
			}
			switch {
			case b.Kind == pairing.Call:
				open[b.ID] = true
			case b.Kind == pairing.Result && !open[b.ID]:
				return false
			case b.Kind == pairing.Result:
				delete(open, b.ID)
				delete(overdue, b.ID)
			}
		}
	}
	return len(open) == 0 || isLog(format) && len(overdue) == 0
}

// allowedAsTurns wants each user message to open with the results of the calls
// just before it.
func allowedAsTurns(format pairing.Format, history []pairing.Message) bool {
	merges := format == pairing.Anthropic || format == pairing.ClaudeCode
	strict := format == pairing.Gemini || format == pairing.Bedrock // some models want no more than results
	var open, latest []string
	for i, m := range history {
		if m.Role == pairing.Assistant {
			if again := history[i-1].Role == pairing.Assistant; again && strict || len(open) > 0 && (!again || !merges) {
				return false
			}
			latest = idsOf(m.Blocks, pairing.Call)
			open = append(open, latest...)
			continue
		}
		if strict && idsOf(m.Blocks, pairing.Result) != nil && idsOf(m.Blocks, pairing.Text) != nil {
			return false
		}
		for _, b := range m.Blocks {
			at := slices.Index(open, b.ID)
			if b.Kind == pairing.Text && len(open) > 0 || b.Kind == pairing.Result && (at < 0 || at > 0 && format == pairing.Bedrock) {
				return false
			}
			if at >= 0 {
				open = slices.Delete(open, at, at+1)
			}
		}
	}
	stillRunning := isLog(format) && !slices.ContainsFunc(open, func(id string) bool { return !slices.Contains(latest, id) })
	return len(open) == 0 || stillRunning
}

// itemFamilies are the calls of the Responses API, and their outputs.
var itemFamilies = [][2]string{
	{"function_call", "function_call_output"}, {"custom_tool_call", "custom_tool_call_output"},
	{"tool_search_call", "tool_search_output"}, {"tool_search_call", "function_call_output"},
	{"shell_call", "shell_call_output"}, {"local_shell_call", "local_shell_call_output"},
	{"apply_patch_call", "apply_patch_call_output"}, {"computer_call", "computer_call_output"},
	{"mcp_approval_request", "mcp_approval_response"},
}

// transcript writes a history in any format. The Responses formats use one family.
func transcript(format pairing.Format, family [2]string, history []pairing.Message) string {
	var lines []object
	switch format {
	case pairing.OpenAIResponses, pairing.Codex:
		request := body(pairing.OpenAIResponses, history)
		for _, item := range request["input"].([]object) {
			if half := slices.Index(itemFamilies[0][:], fmt.Sprint(item["type"])); half >= 0 {
				item["type"] = family[half]
				if strings.HasPrefix(family[half], "mcp_") {
					item[[]string{"id", "approval_request_id"}[half]] = item["call_id"]
					delete(item, "call_id")
				}
			}
			lines = append(lines, object{"type": "response_item", "payload": item})
		}
		if format == pairing.OpenAIResponses {
			return toJSON(request)
		}
	case pairing.ClaudeCode:
		for i, m := range body(pairing.Anthropic, history)["messages"].([]object) {
			m["id"] = fmt.Sprint("msg", i)
			lines = append(lines, object{"type": m["role"], "message": m, "uuid": fmt.Sprint(i), "parentUuid": fmt.Sprint(i - 1)})
		}
		lines[0]["parentUuid"] = nil
	case pairing.Gptme:
		lines = gptmeLines(history)
	case pairing.AgentFramework:
		for _, m := range history {
			var contents []object
			for _, b := range m.Blocks {
				contents = append(contents, object{"type": [...]string{"text", "function_call", "function_result"}[b.Kind], "call_id": b.ID})
			}
			lines = append(lines, object{"role": m.Role.String(), "contents": contents})
		}
	default:
		request := body(format, history)
		request["model"] = "m"
		return toJSON(request)
	}
	var log strings.Builder
	for _, line := range lines {
		log.WriteString(toJSON(line) + "\n")
	}
	return log.String()
}

func gptmeLines(history []pairing.Message) (lines []object) {
	for _, m := range history {
		said := "text"
		for _, b := range m.Blocks {
			switch {
			case b.Kind == pairing.Call:
				said += "\n@read(" + b.ID + "): {}"
			case b.Kind == pairing.Result:
				lines = append(lines, object{"role": "system", "content": "", "call_id": b.ID, "timestamp": ""})
			case m.Role == pairing.User:
				lines = append(lines, object{"role": "user", "content": "text", "timestamp": ""})
			}
		}
		if m.Role == pairing.Assistant {
			lines = append(lines, object{"role": "assistant", "content": said, "timestamp": ""})
		}
	}
	return lines
}

// said returns the findings, and the rest that was said of a transcript.
func said(text string) (found []pairing.Finding, unchecked []pairing.Unchecked, err error) {
	summary, err := pairing.Read(strings.NewReader(text), "", func(c *pairing.Conversation) { found = append(found, c.Check()...) })
	return found, summary.Unchecked, err
}

func TestNoMutationPassesSilently(t *testing.T) {
	for _, format := range pairing.Formats() {
		t.Run(string(format), func(t *testing.T) {
			outcomes := map[bool]int{}
			rapid.Check(t, func(t *rapid.T) {
				history := mutate(t, format, plainHistory(t))
				text := transcript(format, rapid.SampledFrom(itemFamilies).Draw(t, "family"), history)
				found, unchecked, err := said(text)
				require.NoError(t, err, text)
				require.Empty(t, unchecked, text)
				require.Equal(t, allowed(format, history), len(found) == 0, "%s\n%s", brief(found), text)
				outcomes[len(found) == 0]++
			})
			t.Logf("%d allowed and silent, %d reported", outcomes[true], outcomes[false])
			assert.Len(t, outcomes, 2, "both outcomes should come up")
		})
	}
}

// A line that is lost from a file, unlike a mutation, also breaks the chain.
func TestNoLostClaudeCodeLinePassesSilently(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		history := plainHistory(t)
		lines := slices.Collect(strings.Lines(transcript(pairing.ClaudeCode, itemFamilies[0], history)))
		lost := rapid.IntRange(0, len(lines)-2).Draw(t, "line")
		found, unchecked, err := said(strings.Join(slices.Delete(lines, lost, lost+1), ""))
		require.NoError(t, err)
		require.Len(t, unchecked, 1)
		require.Equal(t, lost+1, unchecked[0].Line)
		var named []string
		for _, f := range found {
			named = append(named, f.CallID)
		}
		blocks := history[lost].Blocks
		require.Equal(t, append(idsOf(blocks, pairing.Call), idsOf(blocks, pairing.Result)...), named)
	})
}

var served = map[pairing.Format]string{
	pairing.Anthropic: "/v1/messages", pairing.OpenAIChat: "/v1/chat/completions", pairing.OpenAIResponses: "/v1/responses",
}

func TestRepairMendsEveryMutation(t *testing.T) {
	for _, format := range pairing.Formats()[:5] {
		t.Run(string(format), func(t *testing.T) {
			mendedSome := 0
			rapid.Check(t, func(t *rapid.T) {
				history := plainHistory(t)
				for range rapid.IntRange(0, 3).Draw(t, "mutations") {
					if slices.ContainsFunc(history, func(m pairing.Message) bool { return slices.ContainsFunc(m.Blocks, isPaired) }) {
						history = mutate(t, format, history)
					}
				}
				var request bytes.Buffer
				text := transcript(format, rapid.SampledFrom(itemFamilies).Draw(t, "family"), history)
				require.NoError(t, json.Indent(&request, []byte(text), "", rapid.SampledFrom([]string{"", "\t"}).Draw(t, "indent")))
				before, _, _ := said(text)

				mended, changes, err := pairing.Repair(request.Bytes(), "")
				require.NoError(t, err, text)
				if pairing.FirstError(before) == nil {
					require.Empty(t, changes)
					require.Equal(t, request.String(), string(mended))
					return
				}
				mendedSome++
				require.NotEmpty(t, changes)
				after, _, err := said(string(mended))
				require.NoError(t, err, "%s", mended)
				require.NoError(t, pairing.FirstError(after), "%s", mended)
				require.GreaterOrEqual(t, bytes.Count(mended, []byte(`"text"`)), strings.Count(text, `"text"`), "no text is lost")
				if path := served[format]; path != "" {
					reply := httptest.NewRecorder()
					new(fakeapi.Server).ServeHTTP(reply, httptest.NewRequest(http.MethodPost, path, bytes.NewReader(mended)))
					require.Equal(t, http.StatusOK, reply.Code, reply.Body)
				}
			})
			t.Logf("%d mended", mendedSome)
			assert.Positive(t, mendedSome)
		})
	}
}
