package runtime

import (
	"internal/stringslite"
	"unsafe"
)

// A search starts several processes for each test, and page faults are most of what one costs.

// rhPrelude runs before the race detector starts, which a blind worker then spares itself.
func rhPrelude() {
	for i := argc + 1; argv_index(argv, i) != nil; i++ {
		if mode, ok := stringslite.CutPrefix(gostringnocopy(argv_index(argv, i)), rhEnvName+"="); ok {
			if rhBlind = rhIsBlind(mode); !rhBlind {
				rhWantHugePages(firstmoduledata.noptrbss, firstmoduledata.enoptrbss) // the detector clears 10 MB there
			}
		}
	}
}

func rhWantHugePages(from, to uintptr) {
	from = alignUp(from, physPageSize)
	madvise(*(*unsafe.Pointer)(unsafe.Pointer(&from)), to-from, _MADV_HUGEPAGE)
}
