#include "textflag.h"

// These two are jumped to. Here the return address is that of the access.
TEXT runtime·rhAccess(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ	(SP), BX
	JMP	reach<>(SB)

// A function's entry and exit come through a wrapper, whose frame has the address.
TEXT runtime·rhEdge(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ	8(BP), BX
	JMP	reach<>(SB)

TEXT reach<>(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ	BX, AX
	SHRQ	$2, AX
	ANDL	$0x3fffff, AX
	LEAQ	runtime·rhReached(SB), CX
	CMPB	(CX)(AX*1), $0
	JEQ	first
	RET
first:
	MOVB	$1, (CX)(AX*1)
	MOVQ	runtime·rhNewCount(SB), DX
	INCQ	runtime·rhNewCount(SB)
	ANDL	$0xffff, DX
	LEAQ	runtime·rhNewCode(SB), CX
	MOVQ	BX, (CX)(DX*8)
	RET
