//go:build race && linux && amd64

package runtime

import (
	"internal/abi"
	"internal/stringslite"
	"unsafe"
)

// A search starts several processes for each test, and page faults are most of
// what one costs. Most of those come as the detector starts, and clears 10 MB of
// tables that are zero already. So meanwhile, its memset passes over such a stretch.

//go:cgo_import_static __sanitizer_internal_memset
//go:linkname rhDetectorMemset __sanitizer_internal_memset
var rhDetectorMemset byte

// rhSparingMemset is called as C's memset is.
func rhSparingMemset()

// rhStartDetector is raceinit, which a blind worker spares itself.
func rhStartDetector() (gctx, pctx uintptr) {
	mode := rhEarlyMode()
	rhBlind = rhIsBlind(mode)
	memset := (*rhBranch)(unsafe.Pointer(&rhDetectorMemset))
	from := uintptr(unsafe.Pointer(memset))
	to := from + unsafe.Sizeof(*memset)
	if mode == "" || rhBlind || !rhProtect(from, to, _PROT_WRITE) {
		return raceinit()
	}
	original := *memset
	memset.opcode = rhJump
	*(*int32)(unsafe.Pointer(&memset.distance)) = int32(abi.FuncPCABI0(rhSparingMemset) - to)
	gctx, pctx = raceinit()
	*memset = original
	rhProtect(from, to, 0)
	return gctx, pctx
}

// rhEarlyMode reads the worker's settings before the runtime has its environment.
func rhEarlyMode() string {
	for i := argc + 1; argv_index(argv, i) != nil; i++ {
		if settings, ok := stringslite.CutPrefix(gostringnocopy(argv_index(argv, i)), rhEnvName+"="); ok {
			return settings
		}
	}
	return ""
}
