package overlay

// waitHooks are the rows of the table for waits and clocks outside Go. Their proofs are in testdata/world.
var waitHooks = []Hook{
	{
		Name: "systemcalls", Why: "calls that wait, read the clock or name a simulated socket are served in the process", Proof: "TestKernelClocksAgree",
		Edits: []Edit{
			{File: "syscall/syscall_linux.go", In: "Syscall",
				First: `if rhServes(trap, a1, a2, a3) { return rhServe(trap, a1, a2, a3, 0, 0, 0) }`},
			{File: "syscall/syscall_linux.go", In: "(Raw)?Syscall6", Matches: 2,
				First: `if rhServes(trap, a1, a2, a3) { return rhServe(trap, a1, a2, a3, a4, a5, a6) }`},
		},
	},
	{
		Name: "timeofday", Why: "so is the one that amd64 makes in assembly", Proof: "TestKernelClocksAgree",
		Edits: []Edit{
			{File: "syscall/asm_linux_amd64.s", Find: `^TEXT ·gettimeofday\(SB\).*$`, Put: `TEXT ·gettimeofday(SB),NOSPLIT|NOFRAME,$$0-16; JMP ·rhTimeOfDay(SB)`},
		},
	},
	{
		Name: "libc", Why: "C's waits and clocks are served too", Proof: "TestSleepInC",
		Edits: []Edit{
			{File: "runtime/cgocall.go", In: "cgocall", Find: `errno := asmcgocall\(fn, arg\)`, Put: `rhEntersC(); $0; rhLeavesC()`},
			{File: "runtime/cgocall.go", In: "cgocall", Find: `KeepAlive\(mp\)`, Put: `RhReturned(rhAnyCalls); $0`},
			{File: "runtime/cgocall.go", In: "cgocallbackg", First: `rhLeavesC()`, Last: `rhEntersC();`},
			{File: "runtime/cgocall.go", In: "cgocallbackg1", Find: `^\tcb\(frame\)`, Put: `RhReturned(rhAnyCalls);$0`},
		},
	},
	{
		Name: "unseenwait", Why: "any other wait in the kernel gives the schedule up", Proof: "TestUnseenWait",
		Edits: []Edit{
			{File: "runtime/proc.go", In: "sysmon", Find: `if debug.schedtrace <= 0 &&`, Put: `rhSampleWait(); $0 rhCallingOut() == nil &&`},
		},
	},
	{
		Name: "alarm", Why: "go test's -timeout is on the virtual clock", Proof: "TestDeadlineIsGoTests",
		Edits: []Edit{
			{File: "testing/testing.go", In: "M.startAlarm", First: `if deadline, controlled := rhStartAlarm(); controlled { return deadline }`},
			{File: "testing/testing.go", In: "M.stopAlarm", First: `if m.rhStopAlarm() { return }`},
		},
	},
}
