//go:build race && linux

#include "textflag.h"

// The arguments are in DI, SI and DX, and the result in AX.
TEXT runtime·rhSparingMemset(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ	DI, R8
	MOVL	SI, AX
	MOVQ	DX, CX
	CMPQ	CX, $(1<<20)
	JLO	fill
	TESTB	AX, AX
	JEQ	done
fill:
	REP
	STOSB
done:
	MOVQ	R8, AX
	RET
