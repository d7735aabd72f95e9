package calls

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/racehunt/racehunt/internal/text"
)

const (
	// How many characters an argument or a result gets in the table.
	argumentWidth = 32
	resultWidth   = 60
	// ordersShown keeps the table short; two calls have only two orders.
	ordersShown = 3
)

// wordy matches the names of packages and fields, which a long argument can do without.
var wordy = regexp.MustCompile(`\b([a-z]\w*\.|[A-Z]\w*: )`)

func (c call) String() string {
	return c.code(func(arg string) string {
		if len(arg) > argumentWidth {
			arg = wordy.ReplaceAllString(arg, "")
		}
		return text.Clip(text.Squeeze(arg), argumentWidth)
	})
}

// returned says how call i ended.
func (t *trial) returned(i int) string {
	switch r := &t.results[i]; {
	case !t.done(i):
		return " did not return"
	case r.shown == "":
		return ""
	case r.object > 0:
		return fmt.Sprintf(" = %s (object %d)", text.Clip(text.Squeeze(r.shown+r.errors), resultWidth), r.object)
	default:
		return " = " + text.Clip(text.Squeeze(r.shown+r.errors), resultWidth)
	}
}

func (t *trial) list(indexes []int) string {
	var names []string
	for _, i := range indexes {
		names = append(names, t.label(i))
	}
	return strings.Join(names, " with ")
}

// outcome lists the calls that follow the first ones, in the order in which they
// began, with the results that are compared.
func (t *trial) outcome(varies []bool) string {
	var parts []string
	for _, i := range t.begun() {
		switch c := t.calls[i]; {
		case c.lane == before:
		case varies[i]:
			parts = append(parts, c.String())
		default:
			parts = append(parts, c.String()+t.returned(i))
		}
	}
	return strings.Join(parts, "; ")
}

func (t *trial) begun() (indexes []int) {
	began := func(i int) int { at, _ := t.span(i); return at }
	for i := range t.calls {
		if began(i) > 0 {
			indexes = append(indexes, i)
		}
	}
	slices.SortFunc(indexes, func(i, j int) int { return began(i) - began(j) })
	return indexes
}

// table tells the trial with a column for each goroutine, and time running down.
func (t *trial) table(f *fault) string {
	var out strings.Builder
	if t.second == twin {
		fmt.Fprintf(&out, "  %s and %s are each %s\n", First, Second, t.maker.Code)
	} else {
		fmt.Fprintf(&out, "  %s\n", t.maker.Code)
	}
	line := func(word string, i int) {
		if t.calls[i].gives {
			word += " " + resultName(i, 0) + " :="
		}
		fmt.Fprintf(&out, "  %s %s%s\n", word, t.label(i), t.returned(i))
	}
	if f.alone {
		for _, i := range t.begun() {
			line("then", i)
		}
		return "It needs no overlap. These calls, one after the other, are enough:\n" + out.String()
	}
	alone := func(lane int, word string) {
		for _, i := range t.begun() {
			if t.calls[i].lane == lane {
				line(word, i)
			}
		}
	}
	alone(before, "first")
	var columns strings.Builder
	w := tabwriter.NewWriter(&columns, 0, 0, 4, ' ', 0)
	for _, row := range t.rows() {
		fmt.Fprintf(w, "    %s\t\n", strings.Join(row, "\t"))
	}
	_ = w.Flush() // into memory
	for line := range strings.Lines(columns.String()) {
		out.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	alone(after, "then")
	if f.kind == invariant {
		out.WriteString("\nOne at a time, the same calls give:\n")
		var outcomes []string
		for _, serial := range f.serial {
			if line := "  " + serial.outcome(f.varies) + "\n"; !slices.Contains(outcomes, line) {
				outcomes = append(outcomes, line)
			}
		}
		out.WriteString(strings.Join(outcomes[:min(len(outcomes), ordersShown)], ""))
		if more := len(outcomes) - ordersShown; more > 0 {
			fmt.Fprintf(&out, "  (and %d more)\n", more)
		}
	}
	return "The calls:\n" + out.String()
}

// rows returns a heading, and then a row for each call, or two if others came between its ends.
func (t *trial) rows() [][]string {
	lanes := t.lanes()
	var heading []string
	for _, lane := range lanes {
		heading = append(heading, t.laneName(lane))
	}
	byTime := make([][]string, 2*len(t.calls)+1)
	var unreturned [][]string
	for _, i := range t.begun() {
		c := t.calls[i]
		if !c.concurrent() {
			continue
		}
		row := func(text string) []string {
			cells := make([]string, len(lanes))
			cells[slices.Index(lanes, c.lane)] = text
			return cells
		}
		began, ended := t.span(i)
		start, end := row(t.label(i)+" …"), row("… "+c.selector()+t.returned(i))
		switch ended {
		case began + 1:
			byTime[began] = row(t.label(i) + t.returned(i))
		case 0:
			byTime[began], unreturned = start, append(unreturned, end)
		default:
			byTime[began], byTime[ended] = start, end
		}
	}
	return slices.Concat([][]string{heading}, slices.DeleteFunc(byTime, func(row []string) bool { return row == nil }), unreturned)
}
