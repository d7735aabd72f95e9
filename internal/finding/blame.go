package finding

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"
)

// What keeps a goroutine waiting: the holder of its lock, or the other side of its channel.

// blameHolder adds who keeps w from its lock, and returns that goroutine, or -1.
func (s *story) blameHolder(w *wait, holders []*trace.Step, last map[int]*trace.Step) int {
	blamed := -1
	var held []string
	for _, holder := range holders {
		name := s.run.Who(holder)
		switch {
		case holder.Goroutine == w.goroutine:
			name = "itself"
		case !s.run.Goroutines[holder.Goroutine].Alive:
			name += ", which has exited,"
		}
		blamed, w.steps = holder.Goroutine, append(w.steps, holder.N)
		held = append(held, name+prefixed(" since ", s.run.Top(holder).Place()))
	}
	// A waiting writer keeps new readers out.
	if w.step.Operation() == sched.OpRLock && !slices.ContainsFunc(holders, func(h *trace.Step) bool { return h.Operation() == sched.OpLock }) {
		for g := range s.run.Goroutines {
			if writer := last[g]; writer != nil && writer.Operation() == sched.OpLock && writer.Blocks && writer.Shares(w.step) {
				w.sentence += ", behind the waiting writer " + s.run.Who(writer)
				return g
			}
		}
	}
	w.sentence += prefixed(", held by ", text.List(held, 3))
	return blamed
}

// blameOtherSide adds what became of whoever should have ended w.
func (s *story) blameOtherSide(w *wait, waits []*wait, last map[int]*trace.Step) {
	if answer := answerTo(w.step); answer != nil {
		for _, other := range waits {
			g := s.run.Goroutines[other.goroutine]
			if line, ok := s.source.StillToRun(s.run.Stacks[g.Stack], answer); ok && other != w && s.canMean(other.goroutine, w.step) {
				w.on = other
				w.sentence += fmt.Sprintf(", and %s has not reached `%s`%s", g.Name, s.code(line), inParens(line))
				return
			}
		}
	}
	s.blameLastUser(w, last)
	w.sentence += s.missingClose(w)
}

func (s *story) blameLastUser(w *wait, last map[int]*trace.Step) {
	used, end := false, len(s.run.Steps)
	if s.watchdog != nil {
		end = s.watchdog.N
	}
	for n := end; n > 0; n-- {
		other := s.run.Step(n)
		if other.Goroutine == w.goroutine || other.Goroutine == trace.Clock || !other.Shares(w.step) {
			continue
		}
		used = true
		if last[other.Goroutine] == other && other.Blocks { // it waits too, and has its own line
			continue
		}
		if !meaningful(s.run, other) || other.Op.Reads() {
			continue
		}
		w.sentence += "; " + s.run.Who(other) + " last " + s.use(other, w.step) + prefixed(" at ", s.run.Top(other).Place())
		if !s.run.Goroutines[other.Goroutine].Alive {
			w.sentence += " and has exited"
		}
		w.steps = append(w.steps, n)
		return
	}
	if !used {
		w.sentence += ", and no other goroutine has used that"
	}
	w.sentence += s.wakerWhenPassing(w)
}

// use says what another step did with a wait's objects.
func (s *story) use(step, wait *trace.Step) string {
	object := "one of those"
	if len(wait.Objects) <= 1 {
		object = "it"
	} else if len(step.Objects) == 1 && nameable(s.run, step) {
		object = plainObject(step)
	}
	if len(step.Objects) > 1 { // which may have taken another case
		return "had " + object + " in a select"
	}
	return "used " + object
}

// canMean reports whether a goroutine's code, by the name of a step's channel, means
// that very channel: the goroutine has used it, or the run has no other of that name.
func (s *story) canMean(goroutine int, step *trace.Step) bool {
	namesakes := false
	for i := range s.run.Steps {
		other := &s.run.Steps[i]
		if other.Goroutine == goroutine && other.Shares(step) {
			return true
		}
		namesakes = namesakes || len(other.Objects) == 1 && !other.Shares(step) && lastWord(plainObject(other)) == lastWord(plainObject(step))
	}
	return !namesakes
}

// missingClose tells of a method that closes what w receives from, if it never did that in the run.
func (s *story) missingClose(w *wait) string {
	waitsFor := s.source.Cases(w.at)
	if w.step.Operation() == sched.OpRecv {
		waitsFor = []string{"<-" + plainObject(w.step)}
	}
	for _, line := range s.source.Closes(w.at) {
		ran := slices.ContainsFunc(s.run.Steps, func(step trace.Step) bool {
			at := s.run.Top(&step)
			return at.File == line.File && at.Line == line.Line
		})
		if !ran && slices.ContainsFunc(waitsFor, receiveFromField(line.Field).MatchString) {
			return fmt.Sprintf("; `%s` in %s%s has not run", s.code(line.Frame), line.Func, inParens(line.Frame))
		}
	}
	return ""
}

func receiveFromField(field string) *regexp.Regexp {
	return regexp.MustCompile(`<-\w+\.` + field + "`?$")
}

func lastWord(object string) string { return object[strings.LastIndex(object, ".")+1:] }

// answerTo returns how source spells what would end a wait on a channel, or nil.
func answerTo(step *trace.Step) *regexp.Regexp {
	object := plainObject(step)
	name := spelled(object)
	switch {
	case object == "":
	case step.Operation() == sched.OpRecv:
		return regexp.MustCompile(`\bclose\(` + name + `\)|` + name + ` <- `)
	case step.Operation() == sched.OpSend:
		return receiveFrom(object)
	}
	return nil
}

// spelled returns a pattern for an object's name, whatever it is a field of.
func spelled(object string) string {
	return `[\w.]*\b` + regexp.QuoteMeta(lastWord(object)) + `\b`
}

func receiveFrom(channel string) *regexp.Regexp {
	return regexp.MustCompile(`(<-|range )` + spelled(channel))
}

// wakerWhenPassing says who ends the same wait in the passing run, if anyone does.
func (s *story) wakerWhenPassing(w *wait) string {
	if s.passing == nil {
		return ""
	}
	goroutine, waits := s.passing.Find(s.run.Goroutines[w.goroutine].Key), false
	for i := range s.passing.Steps {
		switch step := &s.passing.Steps[i]; {
		case step.Goroutine == goroutine:
			waits = step.Blocks && s.passing.Top(step) == w.at
		case waits && slices.Contains(step.Wakes, goroutine):
			return "; in a passing run " + s.subject(s.passing, step) + " wakes it" + inParens(s.passing.Top(step))
		}
	}
	return ""
}

// holdersOf returns the steps that took the locks still held at the end of a run.
func holdersOf(run *trace.Trace) map[uint64][]*trace.Step {
	holders := map[uint64][]*trace.Step{}
	for i := range run.Steps {
		step := &run.Steps[i]
		if len(step.Objects) != 1 {
			continue
		}
		held, op := holders[step.Objects[0]], step.Operation()
		exclusive := slices.ContainsFunc(held, func(h *trace.Step) bool { return !h.Operation().Reads() })
		switch {
		case step.Unlocks() && len(held) > 0: // any goroutine may unlock
			own := max(slices.IndexFunc(held, func(h *trace.Step) bool { return h.Goroutine == step.Goroutine }), 0)
			held = slices.Delete(held, own, own+1)
		case !step.Locks() || op == sched.OpTryLock && len(held) > 0 || op == sched.OpTryRLock && exclusive:
		case !step.Blocks:
			held = append(held, step)
		}
		holders[step.Objects[0]] = held
	}
	return holders
}
