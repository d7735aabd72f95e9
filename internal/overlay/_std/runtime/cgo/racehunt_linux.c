// These take the place of libc's ways to wait and to read the clock, in the program's
// own C code and in shared libraries. Each becomes a system call, which goes to
// package waits if the caller holds the baton, and to the kernel if not.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

// As in runtime/racehunt_calls.go.
struct {
	uintptr_t lo, hi;
	void (*serve)(void *);
} x_racehunt_gate;

struct request {
	long trap, args[6], stack[2], result, error;
};

enum { AWAIT_CHANGE = 510, WAITED_UNSEEN = 511, DECLINED = -1 };

extern void (*x_crosscall2_ptr)(void (*)(void *), void *, int, size_t);

// Weak, since the program may have its own. The C name differs, so that no header's declaration matters.
#define REPLACE(type, name, ...) \
	type rh_##name(__VA_ARGS__) __asm__(#name) __attribute__((weak)); \
	type rh_##name(__VA_ARGS__)

// Other threads and signal handlers have other stacks.
static int holds_baton(void) {
	uintptr_t here = (uintptr_t)__builtin_frame_address(0);
	return x_racehunt_gate.lo <= here && here < x_racehunt_gate.hi;
}

static int served(struct request *r) {
	int before = errno;
	if (!holds_baton()) {
		return 0;
	}
	x_crosscall2_ptr(x_racehunt_gate.serve, r, 0, 0);
	errno = r->error > 0 ? r->error : before;
	return r->error != DECLINED;
}

static long perform(struct request r) {
	return served(&r) ? r.result : syscall(r.trap, r.args[0], r.args[1], r.args[2], r.args[3], r.args[4], r.args[5]);
}

// A thread can be cancelled while it waits.
static long await(struct request r) {
	int type;
	long result;
	if (served(&r)) {
		return r.result;
	}
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
	result = syscall(r.trap, r.args[0], r.args[1], r.args[2], r.args[3], r.args[4], r.args[5]);
	pthread_setcanceltype(type, &type);
	return result;
}

#define CALL(trap, ...) ((struct request){trap, {__VA_ARGS__}})

// The clock.

REPLACE(int, clock_gettime, clockid_t clock, struct timespec *now) {
	return perform(CALL(SYS_clock_gettime, clock, (long)now));
}

REPLACE(int, gettimeofday, struct timeval *now, void *zone) {
	return perform(CALL(SYS_gettimeofday, (long)now, (long)zone));
}

REPLACE(time_t, time, time_t *also) {
	struct timespec now;
	perform(CALL(SYS_clock_gettime, CLOCK_REALTIME, (long)&now));
	return also ? *also = now.tv_sec : now.tv_sec;
}

REPLACE(int, timespec_get, struct timespec *now, int base) {
	return base == TIME_UTC && perform(CALL(SYS_clock_gettime, CLOCK_REALTIME, (long)now)) == 0 ? base : 0;
}

// Sleeps.

static int sleep_for(struct timespec span, struct timespec *left) {
	return await(CALL(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, (long)&span, (long)left));
}

REPLACE(int, nanosleep, const struct timespec *span, struct timespec *left) { return sleep_for(*span, left); }

REPLACE(int, usleep, useconds_t micros) {
	return sleep_for((struct timespec){micros / 1000000, micros % 1000000 * 1000}, NULL);
}

REPLACE(unsigned, sleep, unsigned seconds) {
	struct timespec left = {0};
	return sleep_for((struct timespec){seconds}, &left) == 0 ? 0 : left.tv_sec;
}

REPLACE(int, clock_nanosleep, clockid_t clock, int flags, const struct timespec *when, struct timespec *left) {
	return await(CALL(SYS_clock_nanosleep, clock, flags, (long)when, (long)left)) == 0 ? 0 : errno;
}

REPLACE(int, sched_yield, void) { return perform(CALL(SYS_sched_yield, 0)); }

// Descriptors. The kernel writes the time that is left, so it gets a copy.

enum { SIGNAL_SET_SIZE = 8 };

static int poll_for(struct pollfd *fds, nfds_t n, const struct timespec *span, const sigset_t *mask) {
	struct timespec left = span ? *span : (struct timespec){0};
	return await(CALL(SYS_ppoll, (long)fds, n, span ? (long)&left : 0, (long)mask, SIGNAL_SET_SIZE));
}

REPLACE(int, ppoll, struct pollfd *fds, nfds_t n, const struct timespec *span, const sigset_t *mask) {
	return poll_for(fds, n, span, mask);
}

REPLACE(int, poll, struct pollfd *fds, nfds_t n, int millis) {
	struct timespec span = {millis / 1000, millis % 1000 * 1000000L};
	return poll_for(fds, n, millis < 0 ? NULL : &span, NULL);
}

REPLACE(int, pselect, int n, fd_set *r, fd_set *w, fd_set *e, const struct timespec *span, const sigset_t *mask) {
	struct timespec left = span ? *span : (struct timespec){0};
	long signals[] = {(long)mask, SIGNAL_SET_SIZE};
	return await(CALL(SYS_pselect6, n, (long)r, (long)w, (long)e, span ? (long)&left : 0, (long)signals));
}

REPLACE(int, select, int n, fd_set *r, fd_set *w, fd_set *e, struct timeval *span) {
	struct timespec left = {0};
	int ready;
	if (span) {
		left = (struct timespec){span->tv_sec + span->tv_usec / 1000000, span->tv_usec % 1000000 * 1000};
	}
	ready = await(CALL(SYS_pselect6, n, (long)r, (long)w, (long)e, span ? (long)&left : 0));
	if (span) {
		*span = (struct timeval){left.tv_sec, left.tv_nsec / 1000};
	}
	return ready;
}

REPLACE(int, epoll_wait, int epoll, void *events, int room, int millis) {
	return await(CALL(SYS_epoll_pwait, epoll, (long)events, room, millis, 0, SIGNAL_SET_SIZE));
}

// Files.

// Only here is libc's struct stat known to be the kernel's.
#ifdef __x86_64__
#define REPLACE_STATS(suffix) \
	REPLACE(int, stat##suffix, const char *path, void *info) { \
		return perform(CALL(SYS_newfstatat, AT_FDCWD, (long)path, (long)info)); \
	} \
	REPLACE(int, lstat##suffix, const char *path, void *info) { \
		return perform(CALL(SYS_newfstatat, AT_FDCWD, (long)path, (long)info, AT_SYMLINK_NOFOLLOW)); \
	} \
	REPLACE(int, fstat##suffix, int fd, void *info) { return perform(CALL(SYS_fstat, fd, (long)info)); } \
	REPLACE(int, fstatat##suffix, int folder, const char *path, void *info, int flags) { \
		return perform(CALL(SYS_newfstatat, folder, (long)path, (long)info, flags)); \
	}

REPLACE_STATS()
REPLACE_STATS(64)
#endif

REPLACE(int, fsync, int fd) { return perform(CALL(SYS_fsync, fd)); }
REPLACE(int, fdatasync, int fd) { return perform(CALL(SYS_fdatasync, fd)); }
REPLACE(int, flock, int fd, int how) { return perform(CALL(SYS_flock, fd, how)); }

static int control(int fd, int command, va_list rest) {
	long argument = va_arg(rest, long);
	if (command == F_SETLKW || command == F_OFD_SETLK || command == F_OFD_SETLKW) {
		return await(CALL(SYS_fcntl, fd, command, argument));
	}
	return syscall(SYS_fcntl, fd, command, argument);
}

#define REPLACE_FCNTL(name) \
	REPLACE(int, name, int fd, int command, ...) { \
		va_list rest; \
		int result; \
		va_start(rest, command); \
		result = control(fd, command, rest); \
		va_end(rest); \
		return result; \
	}

REPLACE_FCNTL(fcntl)
REPLACE_FCNTL(fcntl64)

// Threads. These need the functions of glibc 2.30 that take a clock, to do the real thing.
#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 30)

static const struct timespec long_ago = {0}, never = {1L << 33};

// Its holder may be a goroutine that waits in C.
REPLACE(int, pthread_mutex_lock, pthread_mutex_t *mutex) {
	while (holds_baton()) {
		struct request change = CALL(AWAIT_CHANGE, (long)mutex, sizeof *mutex);
		int error = pthread_mutex_clocklock(mutex, CLOCK_REALTIME, &long_ago);
		if (error != ETIMEDOUT) {
			return error;
		}
		if (!served(&change)) {
			break;
		}
	}
	return pthread_mutex_clocklock(mutex, CLOCK_REALTIME, &never);
}

// The deadlines of the others are on the virtual clock, which the kernel does not have.
// So the baton's holder waits a moment for a thread of C's, and gives the schedule up if none comes.
static struct timespec really(clockid_t clock, const struct timespec *deadline) {
	struct timespec soon;
	if (!holds_baton()) {
		return *deadline;
	}
	syscall(SYS_clock_gettime, clock, &soon);
	soon.tv_nsec += 10000000;
	return (struct timespec){soon.tv_sec + soon.tv_nsec / 1000000000, soon.tv_nsec % 1000000000};
}

static int noting_timeout(int error) {
	struct request unseen = CALL(WAITED_UNSEEN, 0);
	if (error == ETIMEDOUT) {
		served(&unseen);
	}
	return error;
}

REPLACE(int, pthread_mutex_timedlock, pthread_mutex_t *mutex, const struct timespec *deadline) {
	struct timespec until = really(CLOCK_REALTIME, deadline);
	return noting_timeout(pthread_mutex_clocklock(mutex, CLOCK_REALTIME, &until));
}

REPLACE(int, sem_timedwait, sem_t *sem, const struct timespec *deadline) {
	struct timespec until = really(CLOCK_REALTIME, deadline);
	if (sem_clockwait(sem, CLOCK_REALTIME, &until) == 0) {
		return 0;
	}
	noting_timeout(errno);
	return -1;
}

REPLACE(int, pthread_cond_timedwait, pthread_cond_t *cond, pthread_mutex_t *mutex, const struct timespec *deadline) {
	enum { ON_MONOTONIC_CLOCK = 2 }; // no function tells a condition's clock
	clockid_t clock = cond->__data.__wrefs & ON_MONOTONIC_CLOCK ? CLOCK_MONOTONIC : CLOCK_REALTIME;
	struct timespec until = really(clock, deadline);
	return noting_timeout(pthread_cond_clockwait(cond, mutex, clock, &until));
}

#endif
