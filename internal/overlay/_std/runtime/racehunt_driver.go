package runtime

import (
	"internal/abi"
	rhsched "internal/runtime/racehunt/sched"
	"internal/runtime/sys"
	"internal/strconv"
	"internal/stringslite"
	"unsafe"
)

// A worker's main goroutine is controlled through init and TestMain. It then
// becomes the driver: uncontrolled, and the only one running between schedules.

type rhPhase uint8

const (
	rhBooting rhPhase = iota // init and TestMain
	rhBetweenSchedules
	rhInSchedule
	rhTearingDown // the rest of TestMain
)

// RhConfig is how the supervisor started this process; see wire.Env.
type RhConfig struct {
	Mode                     string // empty if this is no worker
	Requests, Replies, Beats uintptr
	Lists                    bool
}

var rhDriver struct {
	RhConfig
	tested  string // the import path of the package under test
	oneP    bool
	exited  bool // TestMain has, within the schedule
	phase   rhPhase
	g       *g
	task    rhTask // the main goroutine's, while it drives
	barrier byte   // orders one schedule before the next, for the race detector
	procs   int    // what GOMAXPROCS reports
	settled int    // and what it reported when TestMain had run

	firstModel bool // as in sched.Limits
}

// rhCPUs is the number of processors that a controlled program is told about,
// so that it sizes its pools alike on every machine.
var rhCPUs = rhsched.Processors

var rhUnhindered = rhsched.Plan{Cold: true, Limits: rhsched.Limits{FairFrom: 200_000, MaxSteps: 1 << 62}}

const rhEnvName = "RACEHUNT_WORKER"

// rhConfigure reads the worker's settings and returns how many Ps to run.
func rhConfigure(procs int32) int32 {
	rest := gogetenv(rhEnvName)
	if rest == "" {
		return procs
	}
	// A test that runs its own binary again must not start a second worker.
	rhUnsetenv(rhEnvName)
	rhDriver.Mode, rest, _ = stringslite.Cut(rest, ",")
	var numbers [7]uint64
	for i := range numbers {
		var field string
		field, rest, _ = stringslite.Cut(rest, ",")
		numbers[i], _ = strconv.ParseUint(field, 10, 64)
	}
	rhDriver.Requests, rhDriver.Replies, rhDriver.Beats = uintptr(numbers[0]), uintptr(numbers[1]), uintptr(numbers[2])
	rhCalendar.date, rhUnhindered.Data, rhSeeds.loose = int64(numbers[3]), numbers[4], numbers[5]
	firstModel, rest, _ := stringslite.Cut(rest, ",")
	rhDriver.firstModel = firstModel == "true"
	if rhUnhindered.Data != 0 {
		rhUnhindered.Strategy, rhUnhindered.Seed = rhsched.Random, rhUnhindered.Data
	}
	lists, tested, _ := stringslite.Cut(rest, ",")
	rhDriver.Lists, rhDriver.tested = lists == "true", tested
	if rhDriver.Mode == "native" {
		return procs
	}
	rhBlind = rhIsBlind(rhDriver.Mode)
	if numbers[6] > 0 {
		rhCPUs = int(numbers[6])
	}
	rhDriver.oneP, rhDriver.procs, sched.customGOMAXPROCS = true, rhCPUs, true
	return 1
}

// RhWorker returns this process's settings.
func RhWorker() RhConfig { return rhDriver.RhConfig }

// RhFirstModel is as in sched.Limits.
func RhFirstModel() bool { return rhDriver.firstModel }

// rhBoot runs on the main goroutine, before any package's init.
func rhBoot() {
	rhBootGuard()
	if rhDriver.Mode == "" {
		return
	}
	rhFindStd()
	rhDriver.g = getg()
	go rhWatch()
	if !rhDriver.oneP {
		return
	}
	gcBgMarkStartWorkers() // it waits on a channel, which must not pass the baton
	rhPostponeCollection()
	rhTimeCtx = racegostart(abi.FuncPCABIInternal(rhBoot) + sys.PCQuantum)
	rhCalendar.booted = rhsched.Boot
	rhNoteRealTime()
	rhBegin(&rhUnhindered)
	if rhDriver.Mode == "late" {
		return
	}
	t := rh.sched.Spawn(rhsched.Point{}, nil)
	rh.sched.Wake(t)
	rh.running = rh.sched.Next()
	RhAttach(t)
}

func rhBegin(plan *rhsched.Plan) {
	mp := acquirem()
	rh.plan, rh.readings, rh.calledC = plan, 0, false
	rh.mapsOriented, rh.mapsBackwards = false, false
	plan.FirstModel, rhUsedPools, rhCleaner.napped = rhDriver.firstModel, nil, 0
	rhUnseen.Store(0)
	rh.sched.Begin(plan)
	rhCalendar.phase = 0 // for rhWall
	rhCalendar.phase = rh.sched.Phase(rhWall(rh.sched.Now()))
	releasem(mp)
}

// RhDrive makes the main goroutine the driver. It returns how many goroutines
// were started before control began, and so would run outside it.
func RhDrive() (strays int) {
	rhSetupOver()
	if !rhDriver.oneP {
		return 0
	}
	if getg().rh == nil {
		strays = int(gcount(false)) - 1
	}
	mp := acquirem()
	rhDriver.g = getg()
	if rhDriver.task = RhDetach(); rhDriver.task != nil {
		rh.sched.Pause(rhDriver.task)
	}
	rh.running, rhDriver.phase, rhDriver.settled = nil, rhBetweenSchedules, rhDriver.procs
	rh.sched.KeepSurvivors(false)
	if rhDriver.task == nil {
		// Times read so far are real ones, and must lie in the past.
		rhCalendar.booted = nanotime()
		rh.sched.StartClockAt(rhCalendar.booted)
	}
	releasem(mp)
	return strays
}

// RhRun runs one schedule, with root as its first goroutine. The scheduler that
// it returns holds the outcome.
func RhRun(plan *rhsched.Plan, root func()) *rhsched.Scheduler {
	rhPrepare(plan)
	rhStart(rhInSchedule, root)
	return rhOutcome()
}

func rhPrepare(plan *rhsched.Plan) {
	rhTidy()
	rhCollectIfDue()
	rhBegin(plan)
	rhLineUp()
	rhChecks.list, rhLog.by, rhDriver.procs = nil, nil, rhDriver.settled
}

// rhStart starts root, and parks the driver until the schedule is over.
func rhStart(phase rhPhase, root func()) {
	mp := acquirem()
	rhDriver.phase, rh.rooting = phase, true
	go root()
	rh.rooting = false
	releasem(mp)
	gopark(func(*g, unsafe.Pointer) bool { rhDispatch(); return true }, nil, waitReasonChanReceive, traceBlockGeneric, 1)
}

// rhOutcome puts whatever happened in the schedule before all that follows.
func rhOutcome() *rhsched.Scheduler {
	barrier := unsafe.Pointer(&rhDriver.barrier)
	for t := rh.sched.Living(); t != nil; t = t.Next() {
		racereleasemergeg(rhGoroutine(t), barrier)
	}
	for t := rh.sched.Living(); t != nil; t = t.Next() {
		raceacquireg(rhGoroutine(t), barrier)
	}
	raceacquire(barrier)
	rhGuardsOutcome(&rh.sched)
	return &rh.sched
}

// RhRunOn makes the rest of the process one schedule, with the main goroutine
// back in it. A new driver calls report when that is over. If the tests were
// cut short, it then calls abandon, so that TestMain can clean up after all.
func RhRunOn(plan *rhsched.Plan, report func(*rhsched.Scheduler), abandon func()) {
	rhDriver.g = nil
	go rhDriveOn(report, abandon)
	for rhDriver.g == nil {
		Gosched()
	}
	rhPrepare(plan)
	rhRejoin(rhInSchedule)
}

func rhDriveOn(report func(*rhsched.Scheduler), abandon func()) {
	gopark(func(gp *g, _ unsafe.Pointer) bool { rhDriver.g = gp; return true }, nil, waitReasonChanReceive, traceBlockGeneric, 1)
	report(rhOutcome())
	rhTearDown()
	if !rhDriver.exited {
		rhBegin(&rhUnhindered)
		rhStart(rhTearingDown, abandon)
	}
	exit(0)
}

// rhScheduleEnded runs on the system stack when nobody is to get the baton.
func rhScheduleEnded() {
	rh.running = nil
	if rhDriver.phase != rhInSchedule {
		rhGiveUp("every goroutine is blocked")
	}
	rhDriver.phase = rhBetweenSchedules
	ready(rhDriver.g, 0, true)
}

// RhTestEnds marks the end of the tests, after which other goroutines may finish.
func RhTestEnds() {
	if RhControlled() {
		mp := acquirem()
		rhChecks.list = nil
		rh.sched.TestEnds()
		releasem(mp)
	}
}

// RhResume hands the main goroutine back to TestMain, for its teardown.
func RhResume() {
	if rhDriver.task != nil {
		rhBegin(&rhUnhindered)
		rhRejoin(rhTearingDown)
	}
}

// rhRejoin puts the main goroutine into the schedule that has just begun.
func rhRejoin(phase rhPhase) {
	mp := acquirem()
	t := rhDriver.task
	if t == nil { // control began after init and TestMain
		t = rh.sched.Spawn(rhsched.Point{}, nil)
	}
	rhDriver.phase, rhDriver.task = phase, nil
	RhAttach(t)
	rh.sched.Wake(t)
	rh.next = rh.sched.Next()
	rh.running = t // so that it is not taken for woken if the runtime stops it here
	releasem(mp)
	mcall(rhSwitch)
}

// rhHidden reports whether gp is to be left out of stack dumps, where a leak
// checker would blame the test for it.
func rhHidden(gp *g) bool {
	return rhDriver.phase == rhInSchedule && gp == rhDriver.g || gp.rh != nil && rh.sched.IsStale(gp.rh)
}

func rhHiddenCount() int {
	if rhDriver.phase != rhInSchedule {
		return 0
	}
	return 1 + rh.sched.Stale()
}

// rhSetProcs is GOMAXPROCS in a process that keeps its one P.
func rhSetProcs(n int) (old int) {
	if old = rhDriver.procs; n > 0 {
		rhDriver.procs = n
	}
	return old
}
