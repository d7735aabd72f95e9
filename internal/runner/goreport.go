package runner

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/racehunt/racehunt/internal/worker/wire"
)

// This file reads what Go itself prints: race reports and tracebacks.

// An Access is one side of a data race.
type Access struct {
	Kind  string // such as "read" or "atomic write"
	Stack []wire.Frame
	// Of its goroutine:
	Created  []wire.Frame
	Finished bool
}

var (
	raceReport  = regexp.MustCompile(`(?s)={18}\n` + raceBanner + `\n.*?\n={18}\n`)
	raceAccess  = regexp.MustCompile(`(?m)^(?:Previous )?((?i:(?:atomic )?(?:read|write))) at \S+ by (?:goroutine (\d+))?.*\n((?:  .*\n)*)`)
	raceCreated = regexp.MustCompile(`(?m)^Goroutine (\d+) \((\w+)\) created at:\n((?:  .*\n)*)`)
	raceFrame   = regexp.MustCompile(`(?m)^  (\S.*)\(\)\n +(.*):(\d+)`)

	runningGoroutine = regexp.MustCompile(`(?m)^goroutine \d+ .*\[running.*\n((?:.+\n)*)`)
	tracebackFrame   = regexp.MustCompile(`(?m)^(\S+)\(.*\)\n\t(.+):(\d+)`)
	creatorFrame     = regexp.MustCompile(`(?m)^created by (\S+).*\n\t(.+):(\d+)`)
)

// ReadRace returns the accesses of the first race report in output, the later one first.
func ReadRace(output, std string) (accesses []Access) {
	origins := raceCreated.FindAllStringSubmatch(output, 2)
	for _, m := range raceAccess.FindAllStringSubmatch(output, 2) {
		access := Access{Kind: strings.ToLower(m[1]), Stack: readFrames(raceFrame, m[3], std)}
		for _, origin := range origins {
			if origin[1] == m[2] {
				access.Created, access.Finished = readFrames(raceFrame, origin[3], std), origin[2] == "finished"
			}
		}
		accesses = append(accesses, access)
	}
	return accesses
}

// withSoughtRace returns output without the other race reports, if it has one that n seeks.
func (n Native) withSoughtRace(output, std string) string {
	if n.SeeksRace == nil {
		return output
	}
	reports := raceReport.FindAllString(output, -1)
	sought := slices.IndexFunc(reports, func(report string) bool { return n.SeeksRace(ReadRace(report, std)) })
	return raceReport.ReplaceAllStringFunc(output, func(report string) string {
		if sought >= 0 && report != reports[sought] {
			return ""
		}
		return report
	})
}

// withoutRaces returns output without some of its race reports, which are counted from 0.
func withoutRaces(output string, drop func(nth int) bool) string {
	if !strings.Contains(output, raceBanner) {
		return output
	}
	for nth, at := range slices.Backward(raceReport.FindAllStringIndex(output, -1)) {
		if drop(nth) {
			output = output[:at[0]] + output[at[1]:]
		}
	}
	return output
}

// ReadTraceback returns the stack of the goroutine that was running when a process died.
func ReadTraceback(output, std string) []wire.Frame {
	running := runningGoroutine.FindStringSubmatch(output)
	if running == nil {
		return nil
	}
	return slices.Compact(readFrames(tracebackFrame, running[1], std))
}

// ReadGoroutine returns the stack of one goroutine of a dump. Its last frame is the go statement.
func ReadGoroutine(text, std string) []wire.Frame {
	return append(readFrames(tracebackFrame, text, std), readFrames(creatorFrame, text, std)...)
}

func readFrames(frame *regexp.Regexp, text, std string) (frames []wire.Frame) {
	for _, m := range frame.FindAllStringSubmatch(text, -1) {
		line, _ := strconv.Atoi(m[3]) // the pattern matched digits
		frames = append(frames, wire.NewFrame(m[1], m[2], line, std))
	}
	return frames
}
