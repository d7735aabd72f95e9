package overlay

// ifBlind goes after the head of an assembly function, and takes the instruction that follows only in a blind worker.
const ifBlind = `$0; CMPB runtime·rhBlind(SB), $$0; JEQ 2(PC); `

// blindHook turns every way into the race detector aside. The detector also
// performs the atomic operations, so those go to the runtime's plain ones.
func blindHook() Hook {
	edit := func(functions, instead string, matches int) Edit {
		return Edit{File: "runtime/race_amd64.s", Find: `^TEXT\s+(?:` + functions + `)\(SB\).*\$0-\d+$`, Put: ifBlind + instead, Matches: matches}
	}
	edits := []Edit{
		edit("racecalladdr<>", "JMP runtime·rhAccess(SB)", 1),
		edit("runtime·racefuncenter|runtime·racefuncexit", "JMP runtime·rhEdge(SB)", 2),
		edit("racefuncenter<>|runtime·racecall", "RET", 2),
		{File: "runtime/proc.go", In: "schedinit", Find: `raceinit\(\)`, Put: `rhStartDetector()`},
		{File: "runtime/checkptr.go", In: "checkptrAlignment", First: `if rhBlind && rhTrusts(getfp()) { return }`},
	}
	for _, op := range [][3]string{
		{"Load", "Load", "Load64"}, {"Store", "Store", "Store64"}, {"Swap", "Xchg", "Xchg64"}, {"Add", "Xadd", "Xadd64"},
		{"And", "And32", "And64"}, {"Or", "Or32", "Or64"}, {"CompareAndSwap", "Cas", "Cas64"},
	} {
		edits = append(edits,
			edit("sync∕atomic·"+op[0]+"Int32", "JMP internal∕runtime∕atomic·"+op[1]+"(SB)", 1),
			edit("sync∕atomic·"+op[0]+"Int64", "JMP internal∕runtime∕atomic·"+op[2]+"(SB)", 1))
	}
	return Hook{Name: "blind", Why: "a worker can run without the detector", Proof: "TestBlind", Edits: edits}
}
