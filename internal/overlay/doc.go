// Package overlay hooks the user's own copy of the standard library at build
// time. Everything that depends on the version of Go is here: the table of
// edits in hooks.go, and the files that it adds, in _std.
//
// The rest of this comment says what a test sees of the world under those hooks.
//
// # Sockets and files
//
// Goroutines can switch at each operation on a socket, a pipe or an inotify watcher, and at
// each call in package os, of which WriteFile is three.
//
// TCP, UDP and Unix sockets follow Linux, with SyscallConn and socket options, though TCP_INFO
// has no counters. A write of over 32 KiB can arrive in parts. With -faults reads, up to three
// reads of a schedule can be short, down to one byte.
//
// A server that init or TestMain starts serves every schedule. Ports, watchers and the idle
// connections of http.Transport are released between schedules. Other global pools carry over,
// so a finding that depends on one may not replay.
//
// # System calls and C
//
// On Linux, other goroutines run and time is virtual during a sleep, sched_yield, poll, select,
// epoll_wait, a file lock or pthread_mutex_lock (from glibc 2.30), whether Go or C calls it. Any
// other system call or call of C is part of one step. If it sleeps for about 10 ms, or takes two
// seconds, the schedule is given up.
//
// The seed does not decide C's random numbers. On macOS and Windows, C reads the real clock,
// and only the limit of two seconds applies.
//
// # The clock
//
// Each operation moves the clock by the least that it really takes (sched/work.go). Busy loops
// and tiny sleeps cost more, so that they end (sched/clock.go). Inside testing/synctest, time
// is exact. Each schedule starts up to a second after the date, so that two readings can fall
// into different seconds. C and file times see the same clock.
//
// runtime.Gosched offers the turn to others, and so do 64 repeats of one poll. After 100,000
// steps, or ten times the usual schedule if that is more, goroutines take fair turns. Only a
// schedule that still does not end is a livelock.
package overlay
