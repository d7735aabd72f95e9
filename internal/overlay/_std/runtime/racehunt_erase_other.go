//go:build !(race && linux && amd64)

package runtime

func rhEraseCall(uintptr) {}
