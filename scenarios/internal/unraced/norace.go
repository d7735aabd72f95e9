//go:build !race

package unraced

import "unsafe"

func read(unsafe.Pointer)           {}
func readRange(unsafe.Pointer, int) {}
func write(unsafe.Pointer)          {}
