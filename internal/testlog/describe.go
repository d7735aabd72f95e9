package testlog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// gistWidth keeps what is quoted of a log to about a line.
const gistWidth = 160

// String says in a line what the log reports.
func (f *Failure) String() string {
	if len(f.Signs) == 0 {
		return "a failure without a message"
	}
	// A crash or a race says more than a message. Of messages, the last is the likeliest to be an error.
	sign := f.Signs[len(f.Signs)-1]
	if i := slices.IndexFunc(f.Signs, func(s Sign) bool { return s.Kind != sched.Assert }); i >= 0 {
		sign = f.Signs[i]
	}
	var words string
	switch at := where(sign.Stack); sign.Kind {
	case sched.Race:
		var accesses []string
		for _, access := range sign.Race {
			accesses = append(accesses, access.Kind+where(access.Stack))
		}
		words = strings.TrimSuffix("a data race: "+strings.Join(accesses, " and "), ": ")
	case sched.Deadlock:
		words = "a hang" + at
		if places := f.places(); len(sign.Dump) > 0 && len(places) > 0 {
			words = fmt.Sprint("a hang, with goroutines at ", text.List(places, 3))
		}
	case sched.Panic:
		words = "a panic" + at + ": " + Gist(sign.Message)
	default:
		words = "a failed check" + at + ": " + Gist(sign.Message)
	}
	return strings.TrimSuffix(words, ": ")
}

func where(stack []wire.Frame) string {
	if place := runner.Place(stack); place != "" {
		return " at " + place
	}
	return ""
}

// Gist returns about a line of a message, without what an assertion library adds.
func Gist(message string) string {
	return text.ClipLine(text.Squeeze(essence(message)), gistWidth)
}

func (f *Failure) places() (places []string) {
	for _, stack := range f.Scenes() {
		places = append(places, runner.Place(stack))
	}
	return places
}
