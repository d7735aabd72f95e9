package pairing_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/pairing"
)

// sketchOf writes a request as a sketch, with its ids and without its tools.
func sketchOf(t *testing.T, request []byte, format pairing.Format) string {
	c, err := pairing.ReadRequest(request, format)
	require.NoError(t, err)
	var messages []string
	for _, m := range c.Messages {
		var blocks []string
		for _, b := range m.Blocks {
			blocks = append(blocks, [...]string{"t", "c:", "r:", "h:", "hr:"}[b.Kind]+b.ID)
		}
		messages = append(messages, [...]string{"U", "A", "U", "S"}[m.Role]+"["+strings.Join(blocks, " ")+"]")
	}
	return strings.Join(messages, " ")
}

func TestRepairMakesTheLeastChange(t *testing.T) {
	for _, c := range []struct {
		format        pairing.Format
		before, after string
		madeUp        int
	}{
		{pairing.Anthropic, "U[t] A[c:a c:b c:c] U[r:a r:c t]", "U[t] A[c:a c:b c:c] U[r:a r:b r:c t]", 1},
		{pairing.Anthropic, "U[t] A[c:a]", "U[t] A[c:a] U[r:a]", 1},
		{pairing.Anthropic, "U[t] A[c:a] U[t] U[r:a]", "U[t] A[c:a] U[r:a t]", 0},
		{pairing.Anthropic, "U[t] A[c:a] U[t] A[t] U[r:a t]", "U[t] A[c:a] U[r:a t] A[t] U[t]", 0},
		{pairing.Anthropic, "U[t] A[c:a c:a] U[r:a r:a]", "U[t] A[c:a] U[r:a]", 0},
		{pairing.Anthropic, "U[r:a] A[t] U[t]", "U[t] A[t] U[t]", 0},
		{pairing.Anthropic, "U[t] A[t h:s] U[t]", "U[t] A[t] U[t]", 0},
		{pairing.OpenAIChat, "U[t] A[c:a c:b] U[r:a t r:b]", "U[t] A[c:a c:b] U[r:a] U[r:b] U[t]", 0},
		{pairing.OpenAIResponses, "U[t] A[c:a c:b] U[r:b r:z t]", "U[t] A[c:a] A[c:b] U[r:a] U[r:b] U[t]", 1},
		{pairing.Gemini, "U[t] A[c:/f c:/f] U[r:/f] U[r:/f]", "U[t] A[c: c:] U[r: r:]", 0},
		{pairing.Gemini, "A[c:/f] U[t]", "U[t] A[c:] U[r:] U[t]", 1},
		{pairing.Bedrock, "U[t] A[c:a c:b] U[r:b] U[r:a]", "U[t] A[c:a c:b] U[r:a r:b]", 0},
		{pairing.Bedrock, "U[t] A[t] U[r:a] A[t] U[t]", "U[t] A[t] U[t] A[t] U[t]", 0},
	} {
		mended, _, err := pairing.Repair([]byte(toJSON(body(c.format, sketch(c.before)))), c.format)
		require.NoError(t, err, c.before)
		assert.Equal(t, c.after, sketchOf(t, mended, c.format), "%s: %s", c.format, c.before)
		assert.Equal(t, c.madeUp, strings.Count(string(mended), "outcome is unknown. The tool may have run"), c.before)
	}
}

func TestRepairKeepsAllOtherBytes(t *testing.T) {
	const request = "\ufeff { \"n\":1.50e0, \"messages\" : [\r\n {\"content\":[ {\"id\":\"a\",\"type\":\"tool_use\",\"name\":\"f\",\"input\":{}} ],\"role\":\"assistant\"} ,\r\n" +
		` {"role":"user", "content":[ %s{"text":"\u00e9 <é>", "type":"text"} ]} ] }` + "\r\n"
	sound := strings.Replace(request, "%s", "", 1)
	for name, wrap := range map[string]func(string) string{
		"bare": func(s string) string { return s },
		"envelope": func(s string) string {
			return `{"custom_id": 7, "request": {"body": ` + strings.TrimPrefix(s, "\ufeff") + `}}`
		},
	} {
		mended, changes, err := pairing.Repair([]byte(wrap(sound)), "")
		require.NoError(t, err, name)
		assert.Len(t, changes, 1)
		assert.Equal(t, wrap(sound), regexp.MustCompile(`\{"type":"tool_result"[^}]*\}, `).ReplaceAllString(string(mended), ""), name)
	}
	mended, _, err := pairing.Repair([]byte(toJSON(object{"log": object{"entries": []object{{"request": object{"postData": object{"text": dangling}}}}}})), "")
	require.NoError(t, err)
	assert.Empty(t, check(t, string(mended)), "a body that is held as a string")
}

func TestRepairMendsEveryCase(t *testing.T) {
	for _, c := range cases(t) {
		mended, changes, err := pairing.Repair(c.data, "")
		if isLog(c.format) {
			assert.Error(t, err, c.file)
			continue
		}
		require.NoError(t, err, c.file)
		assert.NoError(t, pairing.FirstError(check(t, string(mended))), c.file)
		assert.Equal(t, c.want != "", len(changes) > 0, c.file)
	}
}

func TestRepairRefusesWhatItCannotMend(t *testing.T) {
	_, _, err := pairing.Repair([]byte(toJSON(body(pairing.Anthropic, sketch("U[t] A[c: c:] U[r: r:]")))), "")
	assert.ErrorIs(t, err, pairing.ErrBeyondRepair)
	_, _, err = pairing.Repair([]byte(`[`+callA+`,{"role":"user","content":[{"type":"toolResult","toolCallId":"a"}]}]`), "")
	assert.ErrorIs(t, err, pairing.ErrNotUnderstood)
}

func FuzzRepair(f *testing.F) {
	for _, c := range cases(f) {
		f.Add(rewrite(c.data, ""))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		mended, changes, err := pairing.Repair(data, "")
		if err != nil {
			return
		}
		require.Equal(t, len(changes) == 0, string(mended) == string(data))
		_, _, err = pairing.Repair(mended, "")
		require.NotErrorIs(t, err, pairing.ErrBrokenJSON)
	})
}
