package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/racehunt/racehunt/internal/report"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/trace"
)

// The table shows the rows that matter most, as far as these allow.
const (
	maxRows    = 16
	maxColumns = 5
	nameWidth  = 32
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
}

// table draws the run with a column for each goroutine. A row's text runs on
// over the columns to its right, which are idle then.
func (s *story) table() string {
	all := s.rows()
	shown, columns := s.choose(all)
	if len(columns) == 0 || len(columns) == 1 && s.decisive == "" {
		return ""
	}
	var b strings.Builder
	digits := max(len(fmt.Sprint(len(s.run.Steps))), len("step"))
	lanes := make([]string, len(columns)+1) // what stands to the left of each column
	header := ""
	for i, g := range columns {
		name := trace.Clip(oneLine(s.run.Goroutines[g].Name), nameWidth)
		width := max(utf8.RuneCountInString(name)+2, 10)
		header += fmt.Sprintf("%-*s", width, name)
		lanes[i+1] = lanes[i] + fmt.Sprintf("%-*s", width, "│")
	}
	fmt.Fprintf(&b, "%*s  %s\n", digits, "step", strings.TrimSpace(header))
	marked, previous := s.decisive == "", -1
	mark := func() {
		fmt.Fprintf(&b, "%s  decisive switch: %s\n", strings.Repeat("═", digits), s.decisive)
		marked = true
	}
	for _, i := range shown {
		r, number := all[i], fmt.Sprint(all[i].first)
		if !marked && previous >= 0 && all[previous+1].first >= s.contrast.Switch {
			mark()
		}
		if previous >= 0 && i > previous+1 {
			fmt.Fprintf(&b, "%*s  (%s)\n", digits, "⋮", report.Counted(max(r.first-all[previous].last-1, 1), "step"))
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
	return b.String()
}

func (r row) String() string {
	text := strings.TrimSpace(r.at.Place() + "  " + r.code)
	if len(r.remarks) > 0 {
		text += "  [" + strings.Join(r.remarks[:min(len(r.remarks), 4)], "; ") + "]"
	}
	return strings.TrimSpace(text)
}

// choose returns the indexes of the rows to show, and their goroutines.
func (s *story) choose(all []row) (shown, columns []int) {
	focus := cmp.Or(s.contrast.Pivot, s.contrast.Switch, len(s.run.Steps))
	if failed := s.failedStep(); s.passing == nil && failed != nil {
		focus = failed.N
	}
	order := make([]int, len(all))
	for i := range order {
		order[i] = i
	}
	distance := func(i int) int { return max(all[i].first-focus, focus-all[i].first) }
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Or(all[b].weight-all[a].weight, distance(a)-distance(b)) })
	for _, i := range order {
		known := slices.Contains(columns, all[i].goroutine)
		if len(shown) == maxRows || all[i].weight == routine && len(shown) >= maxRows*2/3 && len(all) > maxRows {
			break
		}
		if !known && len(columns) == maxColumns {
			continue
		}
		if shown = append(shown, i); !known {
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

// rows returns the run up to its failure, without the steps that only Go's own code took.
func (s *story) rows() (rows []row) {
	weights := s.weights()
	end := len(s.run.Steps)
	if failed := s.failedStep(); failed != nil {
		end = max(failed.N, slices.Max(append(s.key, 0)))
	}
	for n := 1; n <= end; n++ {
		step := s.run.Step(n)
		r, ok := s.row(step, weights[n])
		if previous := len(rows) - 1; ok && previous >= 0 && s.merge(&rows[previous], r) {
			ok = false
		} else if !ok && previous >= 0 && rows[previous].goroutine == step.Goroutine {
			rows[previous].last = n
		}
		if ok {
			rows = append(rows, r)
		}
		for _, e := range step.Events[:min(len(step.Events), maxRows)] {
			p := eventPhrase(s.run, step, e)
			rows = append(rows, row{first: n, last: n, goroutine: step.Goroutine, code: "» " + p.String(), weight: max(weights[n], narrated)})
		}
		if step.Fails {
			at := s.failedAt()
			rows = append(rows, row{first: n, last: n, goroutine: step.Goroutine, weight: essential + 1,
				code: strings.TrimSpace("✗ " + row{at: at, code: s.code(at)}.String() + "  [" + string(s.kind()) + "]")})
		}
	}
	return rows
}

// merge folds r into the row before it, if that is the same line with no switch between.
func (s *story) merge(previous *row, r row) bool {
	if previous.goroutine != r.goroutine || previous.at != r.at || previous.code != r.code || r.first == s.contrast.Switch {
		return false
	}
	for _, remark := range r.remarks {
		if !slices.Contains(previous.remarks, remark) {
			previous.remarks = append(previous.remarks, remark)
		}
	}
	previous.last, previous.weight = r.last, max(previous.weight, r.weight)
	return true
}

func (s *story) weights() map[int]int {
	weights, key := map[int]int{}, slices.Concat(s.key, s.ending)
	for _, w := range s.waits() {
		key = append(key, w.steps...)
	}
	about := &trace.Step{}
	for _, n := range key[:min(len(key), maxRows)] {
		if step := s.run.Step(n); step != nil && step.Operation() != sched.OpGroupWait {
			about.Objects = append(about.Objects, step.Objects...)
		}
	}
	for i := range s.run.Steps {
		switch step := &s.run.Steps[i]; {
		case step.Preempts || step.Early:
			weights[step.N] = switched
		case step.Shares(about):
			weights[step.N] = related
		}
	}
	for _, n := range key {
		weights[n] = essential
	}
	return weights
}

// row words one step, and reports whether it deserves a line.
func (s *story) row(step *trace.Step, weight int) (row, bool) {
	at := s.run.Top(step)
	r := row{first: step.N, last: step.N, goroutine: step.Goroutine, at: at, code: s.code(at), weight: weight}
	before, next := s.run.Step(step.N-1), s.run.Step(step.N+1)
	continues := next != nil && next.Goroutine == step.Goroutine
	quiet := len(step.Events) > 0 || step.Fails || continues
	remark := func(text string) { r.remarks = append(r.remarks, strings.TrimSpace(text)) }
	switch op := step.Op; {
	case s.run.Goroutines[step.Goroutine].Folded && op != sched.OpClock:
		return r, false
	case op == sched.OpReturn:
		r.at, r.code = trace.Frame{}, "returns"
		return r, s.failedStep() == nil || weight == essential
	case op == sched.OpClock:
		remark(map[bool]string{false: "the timer fires", true: "the timer fires early"}[step.Early])
	case op == sched.OpStart:
		r.at, r.code = trace.Frame{}, "starts"
		return r, !step.Fails && len(step.Events) == 0 && (!continues || !meaningful(s.run, next) || next.N == s.contrast.Switch || next.Op == sched.OpGroupDone)
	case at.File == "":
		r.code = "finishes"
		return r, step.Exits && weight >= switched
	case op == sched.OpGo:
		return r, false
	case op == sched.OpResume:
		if quiet && !step.Blocks && weight < essential {
			return r, false
		}
		remark("wakes")
	case step.Unlocks():
		if before != nil && before.Goroutine == step.Goroutine && before.Locks() && before.Object == step.Object {
			return r, false
		}
		remark(step.OpName + " " + step.Object)
	case step.Locks() && !step.Blocks && continues && next.Unlocks() && next.Object == step.Object:
		if guarded, ok := s.source.Guarded(at); ok {
			r.at, r.code = guarded, s.code(guarded)
		}
		text := "under " + step.Object
		if caller, _, ok := callOf(s.run.Stacks[step.Stack].Program(), nil); ok {
			text += ", from " + caller.Place()
		}
		remark(text)
	case op == sched.OpChoose:
		remark("chooses " + step.Outcome)
		if !step.Chosen && weight < essential {
			return r, false
		}
	case step.Outcome != "" && s.run.Direct(step):
		remark(step.Outcome)
	case op == sched.OpGroupAdd && continues && len(step.Starts) > 0:
	case anonymous(step):
		remark(step.OpName)
	default:
		remark(step.OpName + " " + step.Object)
	}
	for _, g := range step.Starts {
		if g < len(s.run.Goroutines) && s.run.Stacks[s.run.Goroutines[g].Origin].Top() == at {
			remark("starts " + s.run.Goroutines[g].Name)
		}
	}
	if step.Blocks {
		remark("blocks")
	}
	return r, true
}
