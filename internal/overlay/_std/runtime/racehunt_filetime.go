package runtime

import rhsched "internal/runtime/racehunt/sched"

// The kernel stamps files with the real time. For those that the program has
// changed, package os and stat calls report the virtual time of the change instead.

type rhStamp struct {
	file uint64
	wall int64
	era  RhEra
	next *rhStamp
}

var rhStamps [1024]*rhStamp

// rhStampOf returns the link to a file's stamp, or to nil. It forgets those of other schedules.
func rhStampOf(file uint64) **rhStamp {
	link := &rhStamps[rhsched.Mix(file, 0)%uint64(len(rhStamps))]
	for *link != nil {
		switch s := *link; {
		case !s.era.Lasting && s.era.Epoch != rh.sched.Epoch():
			*link = s.next
		case s.file == file:
			return link
		default:
			link = &s.next
		}
	}
	return link
}

// RhStampFile notes that a file changes now.
func RhStampFile(file uint64) {
	if !RhControlled() {
		return
	}
	link := rhStampOf(file)
	if *link == nil {
		*link = &rhStamp{file: file}
	}
	(*link).wall, (*link).era = RhWallTime(), RhNowEra()
}

// RhUnstampFile makes the kernel's time for a file count again.
func RhUnstampFile(file uint64) {
	if !RhControlled() {
		return
	}
	if link := rhStampOf(file); *link != nil {
		*link = (*link).next
	}
}

// RhFileTime returns when a file changed, in ns since 1970, or 0 if the kernel knows best.
func RhFileTime(file uint64) int64 {
	if !RhControlled() {
		return 0
	}
	if s := *rhStampOf(file); s != nil {
		return s.wall
	}
	return 0
}

// rhRealBoot is the kernel's time when the worker started, less the lag of its stamps.
var rhRealBoot int64

func rhRealTime() int64 {
	sec, nsec, _ := time_now()
	return sec*1e9 + int64(nsec)
}

func rhNoteRealTime() {
	const tick = 10e6
	rhRealBoot = rhRealTime() - tick
}

// RhKernelStamp returns the virtual time for one of a file's real ones. If the kernel has
// stamped that since the worker started, for a change that no hook saw, it is when it is first asked for.
func RhKernelStamp(file uint64, stamp int64) int64 {
	if !RhControlled() || rhDriver.firstModel || stamp < rhRealBoot || stamp > rhRealTime() {
		return stamp
	}
	change := rhsched.Mix(file, uint64(stamp))
	if RhFileTime(change) == 0 {
		RhStampFile(change)
	}
	return RhFileTime(change)
}
