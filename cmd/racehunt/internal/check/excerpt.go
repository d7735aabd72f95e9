package check

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/pairing"
)

// spot is the place of a block.
type spot struct{ index, block int }

// drawTurns shows the message at fault, one before it and two after. For a
// duplicate it shows the call and the first result too, however far back.
func drawTurns(c *pairing.Conversation, f Finding, block int) []string {
	if block == pairing.HeldByServer {
		return append([]string{"> in the reply that this request continues: call" + subject(f.CallID, f.Tool)},
			drawSpots(c, nil, spot{-1, 0})...)
	}
	at := spot{f.Index, block}
	return drawSpots(c, originals(c, f, at), at)
}

// originals returns what a duplicate repeats: the call, and a result's first result.
func originals(c *pairing.Conversation, f Finding, at spot) []spot {
	if f.Rule != pairing.DuplicateResult && f.Rule != pairing.DuplicateCall {
		return nil
	}
	var result []spot
	for i := at.index; i >= 0; i-- {
		for j, b := range slices.Backward(c.Messages[i].Blocks) {
			switch {
			case i == at.index && j >= at.block, b.ID != f.CallID, b.ID == "" && b.Tool != f.Tool:
			case b.Kind == pairing.Result:
				result = []spot{{i, j}}
			case b.Kind == pairing.Call, b.Kind == pairing.HostedCall:
				return append(result, spot{i, j})
			}
		}
	}
	return result
}

func drawSpots(c *pairing.Conversation, also []spot, at spot) []string {
	last := min(at.index+2, len(c.Messages)-1)
	shown := map[int][]int{} // for each message, the blocks that must be among its rows
	for i := max(at.index-1, 0); i <= last; i++ {
		shown[i] = nil
	}
	for _, s := range also {
		shown[s.index] = append(shown[s.index], s.block)
	}
	var lines []string
	indexes := slices.Sorted(maps.Keys(shown))
	for n, i := range indexes {
		if n > 0 && i > indexes[n-1]+1 {
			lines = append(lines, "  ("+text.Counted(i-indexes[n-1]-1, "message")+")")
		}
		label := fmt.Sprintf("%*d %-9s", len(strconv.Itoa(last)), i, c.Messages[i].Role)
		marked := -1
		if i == at.index {
			marked = at.block
		}
		lines = append(lines, drawMessage(label, c.Messages[i].Blocks, shown[i], marked)...)
	}
	if last < at.index+2 {
		lines = append(lines, "  (end)")
	}
	return lines
}

// drawMessage shows the blocks around the marked one, and those in needed.
func drawMessage(label string, blocks []pairing.Block, needed []int, marked int) []string {
	var lines []string
	row := func(mark, text string) {
		lines = append(lines, fmt.Sprintf("%s %s  %s", mark, label, text))
		label = strings.Repeat(" ", len(label))
	}
	markOf := func(block int) string {
		if block == marked {
			return ">"
		}
		return " "
	}
	from := max(min(marked-maxBlocksShown/2, len(blocks)-maxBlocksShown), 0)
	hidden := 0
	for j, b := range blocks {
		if (j < from || j >= from+maxBlocksShown) && !slices.Contains(needed, j) {
			hidden++
			continue
		}
		if hidden > 0 {
			row(" ", "("+text.Counted(hidden, "earlier block")+")")
		}
		row(markOf(j), describe(b))
		hidden = 0
	}
	if hidden > 0 {
		row(" ", "("+text.Counted(hidden, "more block")+")")
	}
	if len(blocks) == 0 {
		row(markOf(0), "(empty)")
	}
	return lines
}

func describe(b pairing.Block) string {
	switch {
	case b.Kind == pairing.Text && b.Excerpt != "":
		return `"` + text.Line(b.Excerpt) + `"`
	case b.Kind == pairing.Text:
		return "(other content)"
	case b.Kind == pairing.Marker:
		return "(" + text.ClipLine(b.Tool, maxNameRunes) + ")"
	case b.Running:
		return "running result" + subject(b.ID, b.Tool)
	}
	return b.Kind.String() + subject(b.ID, b.Tool)
}

func subject(id, tool string) string {
	s := ""
	if id != "" {
		s += " " + text.ClipLine(id, maxNameRunes)
	}
	if tool != "" {
		s += " (" + text.ClipLine(tool, maxNameRunes) + ")"
	}
	return s
}
