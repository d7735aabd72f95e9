package agenttest

import (
	"fmt"
	"maps"
	"path"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/probe"
)

// leakLabel marks the goroutines that descend from one play, for pprof.
const leakLabel = "agenttest"

// withoutLeaks plays the story. A goroutine that is left may be a worker that
// starts on first use, so a leak is only what grows: the story is then played twice
// more, with the same agent, and each time must leave more.
func (p *play) withoutLeaks(story func()) {
	if slices.Contains(p.allowed, Leak) {
		story()
		return
	}
	grace := pause
	if probe.InWorker {
		grace = p.patience / 4 // time is virtual, and so cheaper than playing again
	}
	for range 2 {
		before := p.countGoroutines()
		story()
		if p.isStopped() || settles(grace, func() bool { return p.countGoroutines() <= before }) {
			return
		}
	}
	before := p.goroutines()
	story()
	var grown string
	settled := settles(p.patience/4, func() bool {
		now := p.goroutines()
		for _, place := range slices.Sorted(maps.Keys(now)) {
			if before[place] > 0 && now[place] > before[place] {
				grown = place
				return false
			}
		}
		return true
	})
	if !settled {
		p.locked(func() {
			p.troubles = p.troubles[:len(p.troubles)/3]
			p.breach(Leak, "each time, more goroutines are left in %s", grown)
		})
	}
}

// settles waits until done reports true, for at most limit.
func settles(limit time.Duration, done func() bool) bool {
	for wait := limit / 128; !done(); wait *= 2 {
		if wait >= limit {
			return false
		}
		time.Sleep(wait)
	}
	return true
}

func (p *play) countGoroutines() int {
	if probe.InWorker {
		return runtime.NumGoroutine() // a profile would cost more than the schedule
	}
	total := 0
	for _, n := range p.goroutines() {
		total += n
	}
	return total
}

// goroutines counts those of this play, by the innermost line outside Go's own code.
func (p *play) goroutines() map[string]int {
	var profile strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&profile, 1) // a Builder takes all
	label := fmt.Sprintf("%q:%q", leakLabel, p.t.Name())
	counts := map[string]int{}
	_, groups, _ := strings.Cut(profile.String(), "\n")
	for group := range strings.SplitSeq(groups, "\n\n") {
		if strings.Contains(group, label) {
			count, _, _ := strings.Cut(group, " ")
			n, _ := strconv.Atoi(count)
			counts[placeOf(group)] += n
		}
	}
	return counts
}

// placeOf reads frames such as "#  0x4f  example.com/a.Run+0x1c  /src/a/run.go:12".
func placeOf(group string) string {
	place := "an unknown place"
	for line := range strings.Lines(group) {
		fields := strings.Fields(line)
		if len(fields) < 4 || fields[0] != "#" || !strings.HasPrefix(fields[1], "0x") {
			continue
		}
		function, _, _ := strings.Cut(fields[2], "+0x")
		place = fmt.Sprintf("%s (%s)", path.Base(function), path.Base(fields[len(fields)-1]))
		if host, _, ok := strings.Cut(function, "/"); ok && strings.Contains(host, ".") {
			break
		}
	}
	return place
}
