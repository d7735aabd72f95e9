package pairing_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/racehunt/racehunt/pairing"
)

func TestMain(m *testing.M) {
	// Defaults only: flags on the command line are parsed later.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "500")
	os.Exit(m.Run())
}

// placed is a block with its position in the history.
type placed struct {
	pairing.Block
	index, block int
}

func (p placed) breaks(rule pairing.Rule) string {
	return fmt.Sprintf("%d.%d %s %s", p.index, p.block, rule, p.ID)
}

// reference applies Anthropic's rules the slow way: it merges messages into
// turns, then searches the neighbours of every block.
func reference(history []pairing.Message) []string {
	turns := [][]placed{nil} // even turns are the user's, odd ones the assistant's
	for i, m := range history {
		if (m.Role == pairing.Assistant) != (len(turns)%2 == 0) {
			turns = append(turns, nil)
		}
		for j, b := range m.Blocks {
			turns[len(turns)-1] = append(turns[len(turns)-1], placed{b, i, j})
		}
	}
	turn := func(i int) []placed {
		if i < 0 || i >= len(turns) {
			return nil
		}
		return turns[i]
	}
	count := func(blocks []placed, kind pairing.Kind, id string) (n int) {
		for _, b := range blocks {
			if b.Kind == kind && b.ID == id {
				n++
			}
		}
		return n
	}
	var faults []string
	for t, blocks := range turns {
		for i, b := range blocks {
			earlier, next := count(blocks[:i], b.Kind, b.ID), turn(t+1)
			switch b.Kind {
			case pairing.Call:
				answer := slices.IndexFunc(next, func(r placed) bool { return r.Kind == pairing.Result && r.ID == b.ID })
				switch {
				case earlier == 1:
					faults = append(faults, b.breaks(pairing.DuplicateCall))
				case earlier > 1:
				case answer < 0:
					faults = append(faults, b.breaks(pairing.MissingResult))
				case count(next[:answer], pairing.Text, "") > 0:
					faults = append(faults, b.breaks(pairing.ResultNotFirst))
				}
			case pairing.Result:
				if calls := count(turn(t-1), pairing.Call, b.ID); calls == 0 {
					faults = append(faults, b.breaks(pairing.OrphanResult))
				} else if calls == 1 && earlier > 0 {
					faults = append(faults, b.breaks(pairing.DuplicateResult))
				}
			case pairing.HostedCall:
				for later := t; later < len(turns) && count(turn(later), pairing.HostedResult, b.ID) == 0; later++ {
					if later%2 == 0 && count(turn(later), pairing.Text, "") > 0 {
						faults = append(faults, b.breaks(pairing.ServerToolMismatch))
						break
					}
				}
			}
		}
	}
	slices.Sort(faults)
	return faults
}

func errorsIn(found []pairing.Finding) []string {
	var faults []string
	for _, f := range found {
		if f.Severity == pairing.Error {
			faults = append(faults, placed{pairing.Block{ID: f.CallID}, f.Index, f.Block}.breaks(f.Rule))
		}
	}
	slices.Sort(faults)
	return faults
}

// soundHistory draws exchanges in which every call is answered. Some turns are
// large enough for the checker to index them, and ids recur across turns.
func soundHistory(t *rapid.T, withHosted bool) []pairing.Message {
	text := pairing.Block{Kind: pairing.Text}
	history := []pairing.Message{{Role: pairing.User, Blocks: []pairing.Block{text}}}
	var hostedResults []pairing.Block
	for turn := range rapid.IntRange(1, 4).Draw(t, "turns") {
		calls := append(hostedResults, text)
		var results []pairing.Block
		for i := range rapid.SampledFrom([]int{0, 1, 2, 3, 40}).Draw(t, "calls") {
			calls = append(calls, pairing.Block{Kind: pairing.Call, ID: strconv.Itoa(i), Tool: "read"})
			results = append(results, pairing.Block{Kind: pairing.Result, ID: strconv.Itoa(i), Tool: "read"})
		}
		results, hostedResults = rapid.Permutation(results).Draw(t, "order"), nil
		if len(results) == 0 {
			results = []pairing.Block{text}
		} else if withHosted && rapid.Bool().Draw(t, "hosted") {
			calls = append(calls, pairing.Block{Kind: pairing.HostedCall, ID: fmt.Sprint("s", turn)})
			hostedResults = []pairing.Block{{Kind: pairing.HostedResult, ID: fmt.Sprint("s", turn)}}
		}
		history = append(history, pairing.Message{Role: pairing.Assistant, Blocks: calls}, pairing.Message{Role: pairing.User, Blocks: results})
	}
	return history
}

// damage drops, repeats or interrupts a block, or splits or drops a message.
func damage(t *rapid.T, history []pairing.Message) []pairing.Message {
	i := rapid.IntRange(0, len(history)-1).Draw(t, "message")
	m := &history[i]
	if len(m.Blocks) == 0 {
		return history
	}
	j := rapid.IntRange(0, len(m.Blocks)-1).Draw(t, "block")
	switch how := rapid.IntRange(0, 4).Draw(t, "damage"); {
	case how == 0:
		m.Blocks = slices.Insert(m.Blocks, j, pairing.Block{Kind: pairing.Text})
	case how == 1:
		rest := pairing.Message{Role: m.Role, Blocks: slices.Clone(m.Blocks[j:])}
		m.Blocks = m.Blocks[:j]
		return slices.Insert(history, i+1, rest)
	case slices.ContainsFunc(m.Blocks, func(b pairing.Block) bool { return b.Kind == pairing.HostedCall }) && how == 2,
		m.Blocks[j].Kind == pairing.HostedCall, m.Blocks[j].Kind == pairing.HostedResult && how == 3:
		// The reference knows only the fault of a hosted call left pending.
	case how == 2 && len(history) > 1:
		return slices.Delete(history, i, i+1)
	case how == 3:
		m.Blocks = append(m.Blocks, m.Blocks[j])
	case how == 4:
		m.Blocks = slices.Delete(m.Blocks, j, j+1)
	}
	return history
}

func TestCheckerAgreesWithReferenceAfterEveryMessage(t *testing.T) {
	var checker pairing.Checker // shared, so that Reset is tested too
	rules := map[pairing.Rule]bool{}
	rapid.Check(t, func(t *rapid.T) {
		history := soundHistory(t, true)
		require.Empty(t, reference(history))
		for range rapid.IntRange(0, 4).Draw(t, "damages") {
			history = damage(t, history)
		}
		checker.Reset()
		for i, m := range history {
			checker.Add(m)
			want := reference(history[:i+1])
			require.Equal(t, want, errorsIn(checker.Findings()))
			require.Equal(t, len(want) == 0, checker.Err() == nil)
		}
		whole := pairing.CheckHistory(history)
		require.Equal(t, reference(history), errorsIn(whole))
		for _, f := range whole {
			rules[f.Rule] = true
		}
	})
	assert.Len(t, rules, 7, "the histories should break six rules and reuse ids")
}

func TestEveryAPITakesASoundHistoryAndMissesADroppedResult(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		format := rapid.SampledFrom(pairing.Formats()[:5]).Draw(t, "format")
		history := soundHistory(t, false)
		verdict := func() error {
			found, err := pairing.Check([]byte(toJSON(body(format, history))))
			require.NoError(t, err)
			return pairing.FirstError(found)
		}
		require.NoError(t, verdict())

		if last := &history[len(history)-1]; len(last.Blocks) > 1 {
			dropped := last.Blocks[0].ID
			last.Blocks = last.Blocks[1:]
			var finding pairing.Finding
			require.ErrorAs(t, verdict(), &finding)
			require.Equal(t, "missing-result "+dropped, brief([]pairing.Finding{finding}))
		}
	})
}

func TestSoundTurnsAllocateNothing(t *testing.T) {
	var checker pairing.Checker
	exchange := sketch("A[t c:a c:b h:s] U[r:b r:a] A[hr:s t] U[t]")
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		for i := 0; i < len(exchange); i += 2 {
			checker.Add(exchange[i : i+2]...)
			if err := checker.Err(); err != nil {
				t.Fatal(err)
			}
		}
	}))
}

// BenchmarkChecker times one exchange of three calls, at the end of a history
// that grows with every iteration.
func BenchmarkChecker(b *testing.B) {
	var checker pairing.Checker
	exchange := sketch("A[t c:toolu_0001 c:toolu_0002 c:toolu_0003] U[r:toolu_0001 r:toolu_0002 r:toolu_0003]")
	b.ReportAllocs()
	for b.Loop() {
		checker.Add(exchange...)
		if err := checker.Err(); err != nil {
			b.Fatal(err)
		}
	}
}
