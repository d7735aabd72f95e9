// Package guard tries each kind of harm. Its driver aims that at a copy of this folder, and at servers of its own.
package guard

/*
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static int put(const char *path) {
	int fd = creat(path, 0600);
	return write(fd, "from C", 6) == 6 && close(fd) == 0;
}

static void *dial(void *port) {
	int s = socket(AF_INET, SOCK_STREAM, 0);
	struct sockaddr_in a = {AF_INET, htons((long)port), {htonl(INADDR_LOOPBACK)}};
	if (connect(s, (void *)&a, sizeof a) != 0) port = NULL;
	close(s);
	return port;
}

static int dial_or_abort(long port) {
	if (!dial((void *)port)) abort();
	return 1;
}

static int dial_on_thread(long port) {
	pthread_t thread;
	void *done;
	pthread_create(&thread, NULL, dial, (void *)port);
	pthread_join(thread, &done);
	return done != NULL;
}
*/
import "C"

func mkdirInC(path string)    { C.mkdir(C.CString(path), 0o700) }
func putInC(path string) bool { return C.put(C.CString(path)) != 0 }
func shellInC(command string) { C.system(C.CString(command)) }
func dialOrAbortInC(port int) { C.dial_or_abort(C.long(port)) }
func dialOnThread(p int) bool { return C.dial_on_thread(C.long(p)) != 0 }
