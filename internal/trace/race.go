package trace

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/racehunt/racehunt/internal/trial"
	"github.com/racehunt/racehunt/internal/wire"
)

// An Access is one side of a data race.
type Access struct {
	Kind      string `json:"kind"` // such as "read" or "atomic write"
	Goroutine int    `json:"g"`    // -1 if it cannot be told
	Stack     int    `json:"stack"`
}

var (
	raceAccess  = regexp.MustCompile(`(?m)^(?:Previous )?((?i:(?:atomic )?(?:read|write))) at \S+ by (?:goroutine (\d+))?.*\n((?:  .*\n)*)`)
	raceCreated = regexp.MustCompile(`(?m)^Goroutine (\d+) \((\w+)\) created at:\n((?:  .*\n)*)`)
	raceFrame   = regexp.MustCompile(`(?m)^  (\S.*)\(\)\n +(.*):(\d+)`)
)

// readRace takes the accesses from the detector's first report. Their stacks
// also name goroutines that took no step in the program's own code.
func (t *Trace) readRace(r *trial.Result, ran [][]int) {
	created, finished := map[string]Frame{}, map[string]bool{}
	for _, m := range raceCreated.FindAllStringSubmatch(r.Output, 2) {
		created[m[1]], finished[m[1]] = t.source.Stack(raceFrames(m[3])).Top(), m[2] == "finished"
	}
	failed := slices.IndexFunc(t.Steps, func(s Step) bool { return s.Fails })
	for i, m := range raceAccess.FindAllStringSubmatch(r.Output, 2) {
		access := Access{Kind: strings.ToLower(m[1]), Goroutine: -1, Stack: t.AddStack(t.source.Stack(raceFrames(m[3])))}
		switch {
		case failed < 0:
		case i == 0:
			access.Goroutine = t.Steps[failed].Goroutine
		default:
			access.Goroutine = t.earlierRacer(failed, t.Stacks[access.Stack].Program(), created[m[2]], finished[m[2]], ran)
		}
		if access.Goroutine >= 0 {
			ran[access.Goroutine] = append(ran[access.Goroutine], access.Stack)
		}
		t.Race = append(t.Race, access)
	}
}

// earlierRacer returns the goroutine that fits all the report says of it, or -1
// unless there is exactly one: the detector's numbers for goroutines are not ours.
func (t *Trace) earlierRacer(failed int, stack Stack, created Frame, finished bool, ran [][]int) int {
	exited := map[int]bool{}
	for _, s := range t.Steps[:failed] {
		exited[s.Goroutine] = s.Exits
	}
	var sure, possible []int
	for g, gone := range exited {
		origin := t.Stacks[t.Goroutines[g].Origin].Top()
		// The report leaves out some inlined calls.
		elsewhere := !slices.ContainsFunc(t.Stacks[t.Goroutines[g].Origin], func(f Frame) bool { return f.Place() == created.Place() })
		if g == Clock || g == t.Steps[failed].Goroutine || gone != finished || origin.Own && created.Own && elsewhere {
			continue
		}
		switch outermost := t.outermost(append(ran[g], t.Goroutines[g].Stack)); {
		case len(stack) > 0 && ShortFunc(outermost.Func) == ShortFunc(stack[len(stack)-1].Func):
			sure = append(sure, g)
		case !outermost.Own && origin.Own == created.Own:
			possible = append(possible, g)
		}
	}
	if len(sure) == 0 {
		sure = possible
	}
	if len(sure) != 1 {
		return -1
	}
	return sure[0]
}

func raceFrames(text string) (frames []wire.Frame) {
	for _, m := range raceFrame.FindAllStringSubmatch(text, -1) {
		line, _ := strconv.Atoi(m[3]) // the pattern matched digits
		// Only a standard package's path has no dot and follows src/.
		pkg, _, _ := strings.Cut(m[1], ".")
		std := strings.HasSuffix(path.Dir(m[2]), "/src/"+pkg) || strings.Contains(m[2], "/src/runtime/") ||
			strings.Contains(m[2], "/src/internal/") || !strings.Contains(m[2], "/")
		frames = append(frames, wire.Frame{Func: m[1], File: m[2], Line: line, Std: std})
	}
	return frames
}
