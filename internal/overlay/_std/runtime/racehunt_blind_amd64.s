#include "textflag.h"

// It is jumped to, so the return address is that of the access.
TEXT runtime·rhAccess(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ	(SP), AX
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
	ANDL	$0x3ff, DX
	LEAQ	runtime·rhNewCode(SB), CX
	MOVL	AX, (CX)(DX*4)
	RET
