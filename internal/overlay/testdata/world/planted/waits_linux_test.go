package planted

import (
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// want: pass
func TestSleepInC(t *testing.T) {
	var steps atomic.Int32
	twice(func() {
		if !takeInC(false) {
			t.Error("busy for a second")
			return
		}
		steps.Add(1)
		giveInC()
	})
}

// want: assert
func TestLockInCGivenUpEarly(t *testing.T) {
	var count atomic.Int32
	twice(func() {
		takeInC(false)
		before := count.Load()
		giveInC()
		count.Store(before + 1)
	})
	wantEqual(t, count.Load(), 2)
}

// want: pass
func TestMutexInC(t *testing.T) {
	first := countSlowlyInC()
	twice(func() { countSlowlyInC() })
	wantEqual(t, countSlowlyInC(), first+3)
}

// want: uncontrolled not simulated
func TestUnseenWait(t *testing.T) {
	takeInC(false)
	time.AfterFunc(time.Millisecond, giveInC)
	wantEqual(t, takeInC(true), true)
	giveInC()
}

// want: uncontrolled not simulated
func TestTimedWaitInC(t *testing.T) { waitInVainInC() }

// want: pass
func TestSleepsOutsideGoTakeTime(t *testing.T) {
	const span = 5 * time.Millisecond
	spec := unix.NsecToTimespec(int64(span))
	for _, sleep := range []func(){
		func() { sleepInC(span) },
		func() { unix.Nanosleep(&spec, nil) },
		func() { unix.Poll(nil, int(span.Milliseconds())) },
		func() { syscall.Select(0, nil, nil, nil, &syscall.Timeval{Usec: span.Microseconds()}) },
		func() {
			var now unix.Timespec
			unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
			now = unix.NsecToTimespec(now.Nano() + int64(span))
			unix.ClockNanosleep(unix.CLOCK_MONOTONIC, unix.TIMER_ABSTIME, &now, nil)
		},
	} {
		for start := time.Now(); time.Since(start) < span; { // a signal may end a real one
			sleep()
		}
	}
}

func rawPipe(t *testing.T) (r, w int) {
	var fds [2]int
	check(t, syscall.Pipe(fds[:]))
	t.Cleanup(func() { syscall.Close(fds[0]); syscall.Close(fds[1]) })
	return fds[0], fds[1]
}

// want: pass
func TestPollAndSelect(t *testing.T) {
	r, w := rawPipe(t)
	for _, readable := range []func(time.Duration) bool{
		func(d time.Duration) bool { return readableInC(r, d, false) },
		func(d time.Duration) bool { return readableInC(r, d, true) },
		func(d time.Duration) bool {
			n, _ := unix.Poll([]unix.PollFd{{Fd: int32(r), Events: unix.POLLIN}}, int(d.Milliseconds()))
			return n == 1
		},
		func(d time.Duration) bool {
			var set unix.FdSet
			set.Set(r)
			n, _ := unix.Select(r+1, &set, nil, nil, &unix.Timeval{Usec: d.Microseconds()})
			return n == 1 && set.IsSet(r)
		},
		func(d time.Duration) bool {
			epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
			check(t, err)
			defer unix.Close(epoll)
			check(t, unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, r, &unix.EpollEvent{Events: unix.EPOLLIN}))
			n, _ := unix.EpollWait(epoll, make([]unix.EpollEvent, 1), int(d.Milliseconds()))
			return n == 1
		},
	} {
		wantEqual(t, readable(time.Millisecond), false)
		go unix.Write(w, []byte("x"))
		wantEqual(t, readable(900*time.Millisecond) || readable(900*time.Millisecond), true)
		unix.Read(r, make([]byte, 1))
	}
}

// want: pass
func TestRawReadWaits(t *testing.T) {
	r, w := rawPipe(t)
	time.AfterFunc(time.Millisecond, func() { syscall.Write(w, []byte("x")) })
	n, err := syscall.Read(r, make([]byte, 2))
	check(t, err)
	wantEqual(t, n, 1)
}

func openLock(t *testing.T, dir string) int {
	fd, err := syscall.Open(filepath.Join(dir, "lock"), syscall.O_CREAT|syscall.O_RDWR, 0o600)
	check(t, err)
	return fd
}

// excludes has two goroutines take a lock, which closing the file lets go.
func excludes(t *testing.T, lock func(fd int) error) {
	dir := t.TempDir()
	var inside atomic.Int32
	twice(func() {
		fd := openLock(t, dir)
		defer syscall.Close(fd)
		check(t, lock(fd))
		wantEqual(t, inside.Add(1), 1)
		inside.Add(-1)
	})
}

// want: pass
func TestFlockWaits(t *testing.T) {
	excludes(t, func(fd int) error { return syscall.Flock(fd, syscall.LOCK_EX) })
	excludes(t, func(fd int) error { return flockInC(fd, syscall.LOCK_EX) })
	excludes(t, func(fd int) error {
		return unix.FcntlFlock(uintptr(fd), unix.F_OFD_SETLKW, &unix.Flock_t{Type: unix.F_WRLCK})
	})
}

// want: pass
// runs: 1
func TestFlockStarvesNobody(t *testing.T) {
	dir := t.TempDir()
	var served atomic.Bool
	hold := func(d time.Duration) {
		fd := openLock(t, dir)
		defer syscall.Close(fd)
		check(t, syscall.Flock(fd, syscall.LOCK_EX))
		time.Sleep(d)
	}
	hog := func() {
		for !served.Load() {
			hold(time.Millisecond)
		}
	}
	together(hog, func() { hold(0); served.Store(true) }, hog)
}

// Goroutines share the locks of their process.
//
// want: assert
func TestProcessLockExcludesNobody(t *testing.T) {
	excludes(t, func(fd int) error {
		return unix.FcntlFlock(uintptr(fd), unix.F_SETLKW, &unix.Flock_t{Type: unix.F_WRLCK})
	})
}

// want: deadlock
func TestFlockTwice(t *testing.T) {
	dir := t.TempDir()
	check(t, syscall.Flock(openLock(t, dir), syscall.LOCK_SH))
	check(t, syscall.Flock(openLock(t, dir), syscall.LOCK_EX))
}

func watch(t *testing.T, dir string, events uint32) *os.File {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	check(t, err)
	watcher := os.NewFile(uintptr(fd), "watcher")
	_, err = unix.InotifyAddWatch(fd, dir, events)
	check(t, err)
	return watcher
}

func readWhenTold(t *testing.T, events uint32) {
	dir := t.TempDir()
	name, watcher := filepath.Join(dir, "config"), watch(t, dir, events)
	defer watcher.Close()
	together(func() {
		_, err := watcher.Read(make([]byte, 256))
		check(t, err)
		text, _ := os.ReadFile(name)
		wantEqual(t, string(text), "whole")
	}, func() { check(t, os.WriteFile(name, []byte("whole"), 0o600)) })
}

// want: pass
func TestWatcherReadsClosedFile(t *testing.T) { readWhenTold(t, unix.IN_CLOSE_WRITE) }

// want: assert
func TestWatcherReadsNewFile(t *testing.T) { readWhenTold(t, unix.IN_CREATE) }

// A user gets 128 watchers.
//
// want: pass
// runs: 40
func TestWatchersLeftOpen(t *testing.T) {
	for range 4 {
		_, err := unix.InotifyInit1(unix.IN_CLOEXEC)
		check(t, err)
	}
	twice(func() {})
}

// want: pass
func TestKernelClocksAgree(t *testing.T) {
	name := filepath.Join(t.TempDir(), "new")
	check(t, os.WriteFile(name, nil, 0o600))
	info, err := os.Stat(name)
	check(t, err)
	var (
		day  unix.Timeval
		wall unix.Timespec
		raw  unix.Stat_t
	)
	check(t, unix.Gettimeofday(&day))
	check(t, unix.ClockGettime(unix.CLOCK_REALTIME, &wall))
	check(t, unix.Mkfifo(name+".fifo", 0o600))
	check(t, unix.Stat(name+".fifo", &raw))
	fd := openLock(t, filepath.Dir(name))
	defer syscall.Close(fd)
	for source, now := range map[string]time.Time{
		"C": nowInC(), "C's stat": modifiedInC(fd), "gettimeofday": time.Unix(day.Unix()), "clock_gettime": time.Unix(wall.Unix()),
		"os.Stat": time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix()), "stat": time.Unix(raw.Mtim.Unix()),
	} {
		if off := time.Since(now); off.Abs() > 10*time.Second {
			t.Error(source, "is off by", off)
		}
	}
}

// Nobody but the kernel makes a timer's descriptor ready.
//
// want: uncontrolled outside the process
func TestForeignDescriptor(t *testing.T) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, 0)
	check(t, err)
	alarm := os.NewFile(uintptr(fd), "alarm")
	defer alarm.Close()
	check(t, unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(500e6)}, nil))
	_, err = alarm.Read(make([]byte, 8))
	check(t, err)
}
