package runtime

import (
	rhsched "internal/runtime/racehunt/sched"
	"internal/stringslite"
	"unsafe"
)

var rhIO struct {
	// Steps name these as their objects. Paths and descriptors have aliases,
	// so any two operations on files, or on pipes, may affect each other.
	files, pipes, environment byte

	chores, due *rhChore
}

// RhPipes returns the object of every step on a pipe.
func RhPipes() unsafe.Pointer { return unsafe.Pointer(&rhIO.pipes) }

// RhFiles returns the object of every step on a file.
func RhFiles() unsafe.Pointer { return unsafe.Pointer(&rhIO.files) }

// RhEnterEnvironment is RhEnter for an operation on the process's variables.
func RhEnterEnvironment(op rhsched.Op) { RhEnter(op, unsafe.Pointer(&rhIO.environment)) }

// RhEnterIO is RhEnter for an operation that is a step whoever performs it.
func RhEnterIO(op rhsched.Op, object unsafe.Pointer) {
	if t := rhCaller(); t != nil && t.Quiet == 0 && !rhChecks.active && op < rhsched.OpFileRead {
		site, _ := rhSite(rhsched.OpReturn)
		rhStepAt(t, rhPoint(op, object, site))
		RhQuiet(1)
		return
	}
	RhEnter(op, object)
}

// RhTouch adds an object to the step that the caller is in.
func RhTouch(object unsafe.Pointer) {
	if rhInScheduleCaller() != nil && !rhChecks.active {
		mp := acquirem()
		rh.sched.Touch(uintptr(object))
		releasem(mp)
	}
}

// RhEnterFile is RhEnter for an operation on the file system. It reports
// whether that was a step.
func RhEnterFile(op rhsched.Op) (stepped bool) {
	if t := rhCaller(); t != nil && t.Quiet == 0 && !rhChecks.active && !rhKeepingBooks() {
		stepped = rhFileStep(op)
	}
	RhQuiet(1)
	return stepped
}

// RhEnterChange is RhEnterFile for an operation that makes, changes or removes a file by its name.
func RhEnterChange() {
	if RhEnterFile(rhsched.OpFileWrite) {
		rh.sched.SpendOnChange()
	}
}

func rhFileStep(op rhsched.Op) (stepped bool) {
	if stepped = RhStep(op, RhFiles()); stepped {
		rh.sched.Spend(rhsched.FileCost)
	}
	return stepped
}

// RhMidFile takes a further step within RhEnterFile, even for a bookkeeper.
func RhMidFile() {
	RhLeave()
	rhFileStep(rhsched.OpFileWrite)
	RhQuiet(1)
}

// RhSyncs lets the time pass that a disk needs. Package os leaves that to a system call that is served.
func RhSyncs() {
	if rhCaller() != nil && !rhChecks.active && rhServable() == nil {
		rh.sched.Spend(rhsched.SyncCost)
	}
}

// rhBookkeepers use files for the standard library's own ends: filling a cache
// on first use, or making a test's temporary folder.
var rhBookkeepers = [...]string{"sync/once", "testing/testing.go", "testing/fuzz.go"}

// rhKeepingBooks reports whether a bookkeeper stands between the caller and the program.
//
//go:noinline
func rhKeepingBooks() bool {
	for frame, depth := rhOwnFrame(getfp()), 0; depth < 24 && rhOnOwnStack(frame); frame, depth = frame.caller, depth+1 {
		if role := rhFrameRole(frame.returnTo, rhForBooks); role != rhConduit {
			return role == rhLibrary
		}
	}
	return false
}

// rhBooksRoleOf counts only the bookkeepers as a library.
func rhBooksRoleOf(file string) rhRole {
	if rhRoleOf(file) == rhProgram {
		return rhProgram
	}
	for _, keeper := range rhBookkeepers {
		if stringslite.HasPrefix(stringslite.TrimPrefix(file, RhStd()), keeper) {
			return rhLibrary
		}
	}
	return rhConduit
}

// An RhEra says which part of a worker's life something belongs to.
type RhEra struct {
	Epoch   uint32 // differs for each schedule
	Setup   bool   // init or TestMain
	Lasting bool   // those, or the warm-up: the same in every worker
}

// RhNowEra returns the present era.
func RhNowEra() RhEra {
	setup := rhDriver.phase == rhBooting || rhStartedBySetup(getg().rh)
	return RhEra{rh.sched.Epoch(), setup, setup || rh.plan.Cold}
}

// rhStartedBySetup recognises a goroutine of init or TestMain, or a descendant,
// that is getting its first turns only in the process's first schedule.
func rhStartedBySetup(t rhTask) bool {
	if t == nil || !rh.plan.Cold {
		return false
	}
	for t.Parent != 0 && int(t.Parent) < len(rh.sched.Tasks) {
		t = rh.sched.Tasks[t.Parent]
	}
	return t.Resident()
}

// RhDraw returns random bits that follow the schedule's data seed.
func RhDraw() uint64 { return rand() }

type rhChore struct {
	do   func()
	next *rhChore
}

// RhBeforeNextSchedule has do undo something that would carry over.
// Nothing outlives a synctest bubble, nor may be touched from outside it.
func RhBeforeNextSchedule(do func()) {
	if RhControlled() && getg().bubble == nil {
		rhIO.chores = &rhChore{do, rhIO.chores}
		racereleasemerge(unsafe.Pointer(rhIO.chores))
	}
}

var rhTidying = rhsched.Plan{Limits: rhsched.Limits{FairFrom: 10_000, MaxSteps: 1 << 20, Drain: 200}}

// rhTidy runs the chores in a schedule of their own, which nobody looks at.
// That lets the goroutines that they wake come to their end.
func rhTidy() {
	if chores := rhIO.chores; chores != nil {
		rhIO.chores, rhIO.due = nil, chores
		RhRun(&rhTidying, rhDoChores)
	}
}

// rhDoChores is named as if it lay outside the runtime, whose own goroutines
// are never controlled.
//
//go:linkname rhDoChores racehunt.doChores
func rhDoChores() {
	RhTestEnds()
	timeSleep(1) // from here on, as after go test has exited, a panic stops nobody else
	for ; rhIO.due != nil; rhIO.due = rhIO.due.next {
		raceacquire(unsafe.Pointer(rhIO.due))
		rhIO.due.do()
	}
}
