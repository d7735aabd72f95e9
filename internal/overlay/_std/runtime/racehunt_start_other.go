//go:build !(race && linux && amd64)

package runtime

func rhStartDetector() (gctx, pctx uintptr) { return raceinit() }
