// Package waits serves the system calls in which a goroutine would wait, or would meet
// the real clock. A wait becomes the same call without waiting, which is tried again
// whenever the program has called the kernel or C. Meanwhile the others run.
//
// Like package loopback, it is built without race instrumentation.
package waits
