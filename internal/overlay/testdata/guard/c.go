// Package guard tries each kind of harm on the stage, aimed at a folder that the test itself makes.
package guard

// #include <stdlib.h>
// #include <sys/stat.h>
import "C"

func mkdirInC(path string) { C.mkdir(C.CString(path), 0o700) }
