//go:build !linux || !(amd64 || arm64)

package runtime

import rhsched "internal/runtime/racehunt/sched"

// No worker is given a view here.

func rhEnterView(*rhsched.GuardNotice) {}
func rhAskView(byte)                   {}
func rhLaunch()                        {}
