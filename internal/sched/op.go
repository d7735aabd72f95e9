package sched

// Op is the kind of a trace record: an operation, or a mark on the step before.
type Op uint8

// Operations. Each is one step of a goroutine, or of the clock.
const (
	OpStart  Op = iota // a new goroutine's first step
	OpResume           // the first step after blocking; the object is the one it waited for
	OpGo               // the step just after a go statement
	OpYield
	OpReturn // a test function has returned
	OpLock
	OpTryLock
	OpUnlock
	OpRLock
	OpTryRLock
	OpRUnlock
	OpSend
	OpTrySend
	OpRecv
	OpTryRecv
	OpClose
	OpLen
	OpSelect    // its channels follow as MarkTouch
	OpTrySelect // a select with a default
	OpLoad
	OpStore
	OpUpdate // atomic add, swap, and, or
	OpCAS
	OpGroupAdd
	OpGroupDone
	OpGroupWait
	OpCondWait
	OpSignal
	OpOnce
	OpMapRead
	OpMapWrite
	OpMapScan // a Range is about to reach an entry
	OpPoolGet
	OpPoolPut
	OpEnvRead
	OpEnvWrite
	OpPrint // a line of package log or slog
	OpNow   // a reading of the clock
	OpSleep
	OpTimerNew
	OpTimerReset
	OpTimerStop
	OpFileRead
	OpFileWrite
	OpNetRead
	OpNetWrite
	OpClock  // the clock moves to the next timer; the site is where that was set
	OpChoose // harness.Choose: Arg is the value, Object the number of options

	MarkSpawn // Arg is the new goroutine's index
	MarkWake  // the goroutine with index Arg can run
	MarkBlock
	MarkExit
	MarkTouch  // the step also involves Object
	MarkCase   // select took case Arg; Object has a bit for each ready case below 64
	MarkEvent  // Arg indexes the schedule's events
	MarkFail   // the schedule's failure happened here
	MarkSettle // nothing after this is explored
	MarkOption // the step's outcome was Arg, one of Record.Options
	MarkNow    // the program read the clock
	MarkDraw   // it drew its first random number at Site; only traces with stacks say so
)

type traits uint8

const (
	reads  traits = 1 << iota // leaves its object unchanged
	polls                     // repeating it may mean waiting for another goroutine
	waits                     // may block
	smooth                    // switching just before it shows nothing new
	faint                     // switching just before it seldom does, so most schedules do not
)

var ops = [...]struct {
	name string
	traits
}{
	OpStart:      {"start", 0},
	OpResume:     {"resume", 0},
	OpGo:         {"go", 0},
	OpYield:      {"yield", polls},
	OpReturn:     {"return", 0},
	OpLock:       {"lock", polls | waits},
	OpTryLock:    {"try-lock", polls},
	OpUnlock:     {"unlock", polls | smooth},
	OpRLock:      {"read-lock", reads | polls | waits},
	OpTryRLock:   {"try-read-lock", reads | polls},
	OpRUnlock:    {"read-unlock", reads | polls | smooth},
	OpSend:       {"send", waits},
	OpTrySend:    {"try-send", polls},
	OpRecv:       {"receive", waits},
	OpTryRecv:    {"try-receive", polls},
	OpClose:      {"close", 0},
	OpLen:        {"len", reads | polls},
	OpSelect:     {"select", waits},
	OpTrySelect:  {"try-select", polls},
	OpLoad:       {"load", reads | polls},
	OpStore:      {"store", 0},
	OpUpdate:     {"update", 0},
	OpCAS:        {"compare-and-swap", polls},
	OpGroupAdd:   {"group-add", 0},
	OpGroupDone:  {"group-done", 0},
	OpGroupWait:  {"group-wait", waits},
	OpCondWait:   {"cond-wait", waits},
	OpSignal:     {"signal", 0},
	OpOnce:       {"once", 0},
	OpMapRead:    {"map-read", reads | polls},
	OpMapWrite:   {"map-write", 0},
	OpMapScan:    {"map-scan", reads | polls | faint},
	OpPoolGet:    {"pool-get", polls | faint},
	OpPoolPut:    {"pool-put", polls | faint},
	OpEnvRead:    {"env-read", reads | polls | faint},
	OpEnvWrite:   {"env-write", 0},
	OpPrint:      {"print", polls | faint},
	OpNow:        {"now", polls | faint},
	OpSleep:      {"sleep", waits | smooth},
	OpTimerNew:   {"new-timer", smooth},
	OpTimerReset: {"reset-timer", 0},
	OpTimerStop:  {"stop-timer", 0},
	OpFileRead:   {"file-read", reads | polls},
	OpFileWrite:  {"file-write", 0},
	OpNetRead:    {"net-read", waits},
	OpNetWrite:   {"net-write", waits},
	OpClock:      {"timer", 0},
	OpChoose:     {"choose", smooth},
	MarkSpawn:    {"spawn", 0},
	MarkWake:     {"wake", 0},
	MarkBlock:    {"block", 0},
	MarkExit:     {"exit", 0},
	MarkTouch:    {"touch", 0},
	MarkCase:     {"case", 0},
	MarkEvent:    {"event", 0},
	MarkFail:     {"fail", 0},
	MarkSettle:   {"settle", 0},
	MarkOption:   {"option", 0},
	MarkNow:      {"reading", 0},
	MarkDraw:     {"draw", 0},
}

// String returns the name used in traces and replay files.
func (op Op) String() string { return ops[op].name }

// IsMark reports whether the record annotates the step before it.
func (op Op) IsMark() bool { return op >= MarkSpawn }

// Reads reports whether op leaves its object unchanged.
func (op Op) Reads() bool { return ops[op].traits&reads != 0 }

// Waits reports whether op may block.
func (op Op) Waits() bool { return ops[op].traits&waits != 0 }

// Smooth reports whether strategies let op follow the step before it without
// a decision. Only TryLock can tell a late Unlock from a prompt one, so in
// programs that call it, unlocking is a decision after all.
func (op Op) Smooth(tryLocks bool) bool {
	return ops[op].traits&smooth != 0 && (!tryLocks || op != OpUnlock && op != OpRUnlock)
}

// Faint reports whether op is so common, and so seldom matters, that only some
// schedules of a strategy switch just before it.
func (op Op) Faint() bool { return ops[op].traits&faint != 0 }

// HasObject reports whether a record's Object is an address.
func (op Op) HasObject() bool { return op != OpChoose && op != MarkCase && op != MarkOption }

func (op Op) polls() bool { return ops[op].traits&polls != 0 }

func (op Op) selects() bool { return op == OpSelect || op == OpTrySelect }

func (op Op) onChannel() bool { return op >= OpSend && op <= OpTrySelect }
