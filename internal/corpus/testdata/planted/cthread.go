package planted

/*
#include <pthread.h>
#include <unistd.h>

extern void calledBack(void);

static void *later(void *unused) {
	usleep(20000);
	calledBack();
	return 0;
}

static void callBackLater(void) {
	pthread_t thread;
	pthread_create(&thread, 0, later, 0);
	pthread_detach(thread);
}
*/
import "C"

func callBackLater() { C.callBackLater() }
