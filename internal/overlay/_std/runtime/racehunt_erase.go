//go:build race && linux && amd64

package runtime

import (
	"internal/abi"
	"unsafe"
)

// rhInstruments are what the compiler calls for the detector.
var rhInstruments = [...]any{raceread, racewrite, racereadrange, racewriterange, racefuncenter, racefuncexit}

// An rhBranch is amd64's direct call or jump.
type rhBranch struct {
	opcode   byte
	distance [4]byte
}

const rhCall, rhJump = 0xe8, 0xe9

// rhEraseCall removes the call of the detector that returns to pc, which has
// nothing more to tell. Only this process's copy of the code changes.
func rhEraseCall(pc uintptr) {
	from := pc - unsafe.Sizeof(rhBranch{})
	call := *(**rhBranch)(unsafe.Pointer(&from))
	if call.opcode != rhCall {
		return
	}
	target := pc + uintptr(int32(readUnaligned32(unsafe.Pointer(&call.distance))))
	for _, check := range rhInstruments {
		if target == abi.FuncPCABIInternal(check) && rhCanEditCode() {
			*call = rhBranch{0x0f, [4]byte{0x1f, 0x44}} // a NOP of that length
		}
	}
}

var rhCode struct{ asked, writable bool }

func rhCanEditCode() bool {
	if !rhCode.asked {
		rhCode.asked, rhCode.writable = true, rhProtect(firstmoduledata.text, firstmoduledata.etext, _PROT_WRITE)
	}
	return rhCode.writable
}

// rhProtect sets what else may be done with some code. Where a security policy
// forbids that, it reports false, and the worker is only slower.
func rhProtect(from, to uintptr, more int32) bool {
	from = alignDown(from, physPageSize)
	failed, _ := mprotect(*(*unsafe.Pointer)(unsafe.Pointer(&from)), to-from, _PROT_READ|_PROT_EXEC|more)
	return failed == 0
}
