package planted

/*
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int held;

// take waits as SQLite's busy handler does.
static int take(int unseen) {
	struct timespec nap = {0, 10000000};
	for (int i = 0; i < 100; i++) {
		if (!__sync_lock_test_and_set(&held, 1)) return 1;
		if (unseen) syscall(SYS_nanosleep, &nap, 0); else usleep(10000);
	}
	return 0;
}

static void give(void) { __sync_lock_release(&held); }

static int count_slowly(void) {
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static int count;
	pthread_mutex_lock(&mutex);
	int before = count;
	usleep(1000);
	count = before + 1;
	pthread_mutex_unlock(&mutex);
	return before;
}

static int readable(int fd, int millis, int by_select) {
	struct pollfd query = {fd, POLLIN};
	struct timeval span = {0, millis * 1000};
	fd_set set;
	FD_ZERO(&set);
	FD_SET(fd, &set);
	return by_select ? select(fd + 1, &set, 0, 0, &span) : poll(&query, 1, millis);
}

static time_t modified(int fd) {
	struct stat info;
	return fstat(fd, &info) == 0 ? info.st_mtime : 0;
}

static void wait_in_vain(void) {
	sem_t never;
	struct timespec deadline;
	sem_init(&never, 0, 0);
	clock_gettime(CLOCK_REALTIME, &deadline);
	sem_timedwait(&never, &deadline);
}
*/
import "C"

import "time"

func asInt(on bool) C.int {
	if on {
		return 1
	}
	return 0
}

func takeInC(unseen bool) bool { return C.take(asInt(unseen)) == 1 }
func giveInC()                 { C.give() }
func countSlowlyInC() int      { return int(C.count_slowly()) }
func waitInVainInC()           { C.wait_in_vain() }
func nowInC() time.Time        { return time.Unix(int64(C.time(nil)), 0) }
func sleepInC(d time.Duration) { C.usleep(C.useconds_t(d.Microseconds())) }

func modifiedInC(fd int) time.Time { return time.Unix(int64(C.modified(C.int(fd))), 0) }

func flockInC(fd, how int) error {
	if failed, err := C.flock(C.int(fd), C.int(how)); failed != 0 {
		return err
	}
	return nil
}

func readableInC(fd int, d time.Duration, bySelect bool) bool {
	return C.readable(C.int(fd), C.int(d.Milliseconds()), asInt(bySelect)) == 1
}
