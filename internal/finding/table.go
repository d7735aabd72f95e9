package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"

	"github.com/racehunt/racehunt/internal/finding/trace"
)

// The table shows the rows that matter most, as far as these allow.
const (
	maxRows    = 16
	maxLines   = 22 // with its heading, gaps and marks
	maxRemarks = 3
	maxColumns = 5
	nameWidth  = 30
	roundShown = 4 // steps of an endless loop

	shortGap      = 8   // steps without a row, which need no mark
	maxCandidates = 500 // rows; the rest are too far from the focus
)

// How much a row matters.
const (
	routine = iota
	related // it touches what the cause is about
	narrated
	switched
	essential
)

// A row is one line of the table: a step, a few on one line of source, or an event.
type row struct {
	first, last int // steps
	goroutine   int
	at          trace.Frame
	code        string
	remarks     []string
	weight      int
	failing     bool
}

// table draws the run with a column for each goroutine. A row's text runs on
// over the columns to its right, which are idle then.
func (s *story) table() string {
	all := s.rows()
	order := byMerit(all, s.focus())
	for most := maxRows; ; most-- {
		shown, columns := choose(all, order, most)
		if len(columns) == 1 && s.decisive == "" && len(shown) < 3 || len(columns) == 0 {
			return ""
		}
		if text := s.draw(all, shown, columns); strings.Count(text, "\n") <= maxLines {
			return text
		}
	}
}

func (s *story) draw(all []row, shown, columns []int) string {
	var b strings.Builder
	digits := max(len(fmt.Sprint(len(s.run.Steps))), len("step"))
	lanes := make([]string, len(columns)+1) // what stands to the left of each column
	header := ""
	for i, g := range columns {
		name := text.Squeeze(s.run.Goroutines[g].Name)
		if role, origin, ok := strings.Cut(name, " from "); ok {
			name = strings.Replace(role, "goroutine", "go", 1) + " " + origin
		}
		if runes := []rune(name); len(runes) > nameWidth { // names differ at their ends
			name = string(runes[:nameWidth/3]) + "…" + string(runes[len(runes)-nameWidth*2/3:])
		}
		width := max(utf8.RuneCountInString(name)+2, 10)
		header += fmt.Sprintf("%-*s", width, name)
		lanes[i+1] = lanes[i] + fmt.Sprintf("%-*s", width, "│")
	}
	fmt.Fprintf(&b, "%*s  %s\n", digits, "step", strings.TrimSpace(header))
	marked, previous := s.decisive == "", -1
	mark := func() {
		fmt.Fprintf(&b, "%s  %s: %s\n", strings.Repeat("═", digits), s.held.Text, s.decisive)
		marked = true
	}
	for _, i := range shown {
		r, number := all[i], fmt.Sprint(all[i].first)
		if !marked && previous >= 0 && all[previous+1].first >= s.contrast.Switch {
			mark()
		}
		if previous >= 0 && (i > previous+1 || r.first > all[previous].last+shortGap) {
			fmt.Fprintf(&b, "%*s  (%s)\n", digits, "⋮", text.Counted(max(r.first-all[previous].last-1, 1), "step"))
		}
		if !marked && r.first >= s.contrast.Switch {
			mark()
		}
		if previous >= 0 && r.first <= all[previous].last {
			number = ""
		}
		fmt.Fprintf(&b, "%*s  %s%s\n", digits, number, lanes[slices.Index(columns, r.goroutine)], r)
		previous = i
	}
	if !marked {
		mark()
	}
	if s.kind() == sched.Livelock && s.repeatsFrom > 0 {
		fmt.Fprintf(&b, "%*s  (and so on for ever)\n", digits, "⋮")
	}
	return b.String()
}

func (r row) String() string {
	text := strings.TrimSpace(r.at.Place() + "  " + r.code)
	if r.failing && text == "" {
		return "✗ " + strings.Join(r.remarks, "; ")
	} else if r.failing {
		text = "✗ " + text
	}
	if remarks := r.remarks; len(remarks) > 0 {
		if len(remarks) > maxRemarks {
			remarks = append(remarks[:maxRemarks-1:maxRemarks-1], "…", remarks[len(remarks)-1])
		}
		text += "  [" + strings.Join(remarks, "; ") + "]"
	}
	return strings.TrimSpace(text)
}

// focus returns the step that the table centres on.
func (s *story) focus() int {
	if failed := s.failedStep(); s.contrast.Pivot == 0 && failed != nil {
		return failed.N
	}
	return cmp.Or(s.contrast.Pivot, s.repeatsFrom, len(s.run.Steps))
}

// byMerit returns the indexes of the rows that may be shown, the best first.
func byMerit(all []row, focus int) []int {
	order := make([]int, len(all))
	for i := range order {
		order[i] = i
	}
	distance := func(i int) int { return max(all[i].first-focus, focus-all[i].first) }
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(all[b].weight-all[a].weight, distance(a)-distance(b), a-b) })
	return order[:min(len(order), maxCandidates)]
}

// choose returns the indexes of the rows to show, and their goroutines.
func choose(all []row, order []int, most int) (shown, columns []int) {
	times := map[string]int{} // a loop's third round says nothing new
	for _, i := range order {
		known := slices.Contains(columns, all[i].goroutine)
		if len(shown) == most || all[i].weight == routine && len(shown) >= most*2/3 && len(all) > most {
			break
		}
		line := fmt.Sprint(all[i].goroutine, all[i].at, all[i].code)
		times[line]++
		if !known && len(columns) == maxColumns || times[line] > 2 && all[i].weight < essential {
			continue
		}
		shown = append(shown, i)
		if !known {
			columns = append(columns, all[i].goroutine)
		}
	}
	slices.Sort(shown)
	// A gap takes a line too, so one of a single row is filled.
	for i := len(shown) - 1; i > 0; i-- {
		if between := shown[i] - 1; shown[i-1] == between-1 && slices.Contains(columns, all[between].goroutine) {
			shown = slices.Insert(shown, i, between)
		}
	}
	slices.Sort(columns)
	return shown, columns
}
