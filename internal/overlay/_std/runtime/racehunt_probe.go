package runtime

import rhsched "internal/runtime/racehunt/sched"

// RhProbe implements probe.Worker, which describes its methods. It lives here
// so that the race detector sees none of it. It also serves native runs.
type RhProbe struct{}

var rhExchange struct {
	lock mutex
	rhsched.Exchange
}

// RhExchange returns what the probe reads and writes, for use between schedules.
func RhExchange() *rhsched.Exchange { return &rhExchange.Exchange }

func (RhProbe) Tracing() bool { return RhControlled() && !rhChecks.active && rh.sched.WantsStacks() }

func (p RhProbe) Event(skip int, text string) {
	if p.Tracing() {
		stack := rhStack(skip)
		mp := acquirem()
		rh.sched.Event(text, stack)
		releasem(mp)
	}
}

func (RhProbe) Aside(f func()) {
	if !RhControlled() || rhChecks.active {
		f()
		return
	}
	_ = rhAside(func() error { f(); return nil }) // f is merely cut short
}

func (RhProbe) Name(name string) {
	if t := getg().rh; t != nil {
		t.Name = name
	}
}

func (RhProbe) Choose(n int) int {
	t := rhCaller()
	if t == nil || rhChecks.active {
		return int(rand() % uint64(n))
	}
	site, _ := rhSite(rhsched.OpChoose)
	at := rhPoint(rhsched.OpChoose, nil, site)
	mp := acquirem()
	rh.pulse++
	value := rh.sched.Choose(t, n, at)
	releasem(mp)
	return value
}

func (RhProbe) Invariant(name string, check func() error) (handle any) {
	inv := &rhInvariant{name, check}
	if RhControlled() {
		rhChecks.list, rh.sched.Watched = append(rhChecks.list, inv), true
	}
	return inv
}

func (RhProbe) Forget(handle any) { handle.(*rhInvariant).check = nil }

func (RhProbe) Breach(rule, message string) {
	f := rhsched.Failure{Kind: rhsched.Invariant, Rule: rule, Message: message}
	rhFail(f)
	lock(&rhExchange.lock)
	if rhExchange.Breach.Kind == "" {
		rhExchange.Breach = f
	}
	unlock(&rhExchange.lock)
}

func (RhProbe) Attach(name string, data []byte) {
	file := rhsched.File{Name: name, Data: append([]byte(nil), data...)}
	lock(&rhExchange.lock)
	rhExchange.Files = append(rhExchange.Files, file)
	unlock(&rhExchange.lock)
}

func (RhProbe) Param(name string) int { return rhsched.Find(rhExchange.Params, name) }

func (RhProbe) Count(name string, n int) {
	lock(&rhExchange.lock)
	rhExchange.Count(name, n)
	unlock(&rhExchange.lock)
}

func (RhProbe) Record(lines []byte) {
	lock(&rhExchange.lock)
	rhExchange.Log = append(rhExchange.Log, lines...)
	unlock(&rhExchange.lock)
}

func (RhProbe) Settle() {
	if rhInScheduleCaller() != nil && !rhChecks.active {
		mcall(rhSettle)
	}
}

func rhSettle(gp *g) { rhStandAside(gp, (*rhsched.Scheduler).Settle) }

// rhStandAside leaves gp runnable, because the scheduler itself will wake it.
func rhStandAside(gp *g, block func(*rhsched.Scheduler, rhTask)) {
	casgstatus(gp, _Grunning, _Grunnable)
	dropg()
	block(&rh.sched, gp.rh)
	rhDispatch()
	schedule()
}
