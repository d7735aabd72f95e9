//go:build !linux || !(amd64 || arm64)

package runtime

func rhCPUTime() int64 { return 0 }
