package runner

import (
	"cmp"
	"os"
	"strconv"
	"time"

	"github.com/racehunt/racehunt/internal/ginkgo"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A Model is what a controlled worker's schedules depend on, besides the date. See sched.Limits.
type Model struct {
	Timeout time.Duration // go test's, on the virtual clock; 0 for none
	Procs   int
	First   bool
}

// MaxProcs is the most processors that a worker is told about.
const MaxProcs = 1 << 16

// procs is the same on every machine, so that a program sizes its pools alike, unless the user has chosen.
func procs() int {
	if n, err := strconv.Atoi(os.Getenv("GOMAXPROCS")); err == nil && n > 0 {
		return min(n, MaxProcs)
	}
	return sched.Processors
}

// with returns m as a saved schedule's limits want it.
func (m Model) with(l sched.Limits) Model {
	if l.FirstModel {
		return Model{First: true}
	}
	return Model{Timeout: max(cmp.Or(time.Duration(l.Timeout), m.Timeout), 0), Procs: cmp.Or(l.Procs, m.Procs)}
}

// Pin returns limits with all that another run needs to start its workers like p's.
func (p Program) Pin(l sched.Limits) sched.Limits {
	m := p.Model.with(l)
	l.Date, l.Timeout, l.Procs = cmp.Or(l.Date, int64(p.Date)), cmp.Or(int64(m.Timeout), -1), m.Procs
	return l
}

func (p Program) startsLike(other Program) bool {
	return p.Date == other.Date && p.Model == other.Model && p.bootData == other.bootData
}

// args leaves the timeout of a native run to its caller.
func (p Program) args() []string {
	args := ginkgo.Focus(p.specs, p.Args)
	if p.Mode == wire.Native || p.Model.Timeout == 0 {
		return args
	}
	return append([]string{"-test.timeout=" + p.Model.Timeout.String()}, args...)
}
