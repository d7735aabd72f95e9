//go:build race

package unraced

import (
	"runtime"
	"unsafe"
)

func read(p unsafe.Pointer)                { runtime.RaceRead(p) }
func readRange(p unsafe.Pointer, size int) { runtime.RaceReadRange(p, size) }
func write(p unsafe.Pointer)               { runtime.RaceWrite(p) }
