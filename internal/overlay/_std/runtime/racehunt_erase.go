//go:build race && linux && amd64

package runtime

import (
	"internal/abi"
	"unsafe"
)

// rhInstruments are what the compiler calls for the detector.
var rhInstruments = [...]any{raceread, racewrite, racereadrange, racewriterange, racefuncenter, racefuncexit}

// An rhCall is amd64's direct call.
type rhCall struct {
	opcode   byte
	distance [4]byte
}

// rhEraseCall removes the call of the detector that returns to pc, which has
// nothing more to tell. Only this process's copy of the code changes.
func rhEraseCall(pc uintptr) {
	const direct = 0xe8
	from := pc - unsafe.Sizeof(rhCall{})
	call := *(**rhCall)(unsafe.Pointer(&from))
	if call.opcode != direct {
		return
	}
	target := pc + uintptr(int32(readUnaligned32(unsafe.Pointer(&call.distance))))
	for _, check := range rhInstruments {
		if target == abi.FuncPCABIInternal(check) && rhCanEditCode() {
			*call = rhCall{0x0f, [4]byte{0x1f, 0x44}} // a NOP of that length
		}
	}
}

var rhCode struct{ asked, writable bool }

// rhCanEditCode is false where a security policy forbids it. The calls then stay.
func rhCanEditCode() bool {
	if !rhCode.asked {
		start := alignDown(firstmoduledata.text, physPageSize)
		failed, _ := mprotect(*(*unsafe.Pointer)(unsafe.Pointer(&start)), firstmoduledata.etext-start, _PROT_READ|_PROT_WRITE|_PROT_EXEC)
		rhCode.asked, rhCode.writable = true, failed == 0
	}
	return rhCode.writable
}
