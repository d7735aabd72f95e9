package overlay

import "slices"

// hooks is every change that racehunt makes to Go's own source. Each edit goes
// on an existing line, so line numbers in stack traces still hold. The code
// that the edits call is in _std.
var hooks = slices.Concat(guardHooks, engineHooks, worldHooks, waitHooks)

var engineHooks = []Hook{
	{
		Name: "fields", Why: "the added files keep some state in Go's own types", Proof: "TestBaton",
		Edits: []Edit{
			{File: "runtime/runtime2.go", Find: `^\tbubble +\*synctestBubble`, Put: `$0; rh rhTask`},
			{File: "runtime/time.go", Find: `^\tisFake +bool`, Put: `$0; rh rhTimer`},
			{File: "math/rand/rng.go", Find: `^\tvec +\[rngLen\]int64`, Put: `$0; rhLoose bool`},
			{File: "sync/pool.go", Find: `^\tNew func\(\) any`, Put: `$0; rh rhPool`},
			{File: "testing/testing.go", Find: `^\tcancelCtx +context.CancelFunc`, Put: `$0; rh rhTest`},
		},
	},
	{
		Name: "baton", Why: "one goroutine runs at a time, from before init", Proof: "TestBaton",
		Edits: []Edit{
			{File: "runtime/proc.go", In: "schedinit", Find: `if procresize\(procs\)`, Put: `procs = rhConfigure(procs); $0`},
			{File: "runtime/proc.go", In: "main", Find: `^\tlast := lastmoduledatap`, Put: `rhBoot();$0`},
			{File: "runtime/proc.go", In: "newproc1", Find: `newg.bubble = callergp.bubble`, Put: `$0; if !parked { rhAdopt(newg) }`},
			{File: "runtime/proc.go", In: "runqput", First: `if rhEnqueue(gp) { return }`},
			{File: "runtime/proc.go", In: "park_m", Find: `^\tschedule\(\)`, Put: `rhParked(gp);$0`},
			{File: "runtime/proc.go", In: "goexit1", First: `rhBeforeExit()`},
			{File: "runtime/proc.go", In: "gdestroy", Find: `^\tgp.m = nil`, Put: `rhExited(gp);$0`},
			{File: "runtime/proc.go", In: "schedule", First: `rhShortcut()`},
			{File: "runtime/proc.go", In: "wakep", First: `if rhDriver.oneP && getg().m.p != 0 { return }`},
			{File: "runtime/proc.go", In: "casgstatus", Find: `gp.trackingSeq%gTrackingPeriod == 0`, Put: `$0 && gp.rh == nil`},
			{File: "runtime/proc.go", In: "casgstatus", Find: `gp.atomicstatus.CompareAndSwap\(`, Put: `rhSwapStatus(gp, `},
			{File: "runtime/proc.go", In: "sysmon", Find: `usleep\(delay\)`, Put: `usleep(rhMonitorDelay(delay))`},
			{File: "runtime/proc.go", In: "checkdead", First: `if rhDriver.oneP { return }`},
			{File: "testing/testing.go", In: "M.Run", Find: `if \*shuffle != "off"`, Put: `if m.rhServe() { m.exitCode = 0; return }; $0`},
		},
	},
	{
		Name: "go", Why: "a new goroutine may run before its parent goes on", Proof: "TestGo",
		Edits: []Edit{
			{File: "runtime/proc.go", In: "newproc", First: `rhStep := rhBeforeGo()`, Last: `rhAfterGo(rhStep)`},
		},
	},
	{
		Name: "gosched", Why: "Gosched offers the baton", Proof: "TestGosched",
		Edits: []Edit{
			{File: "runtime/proc.go", In: "Gosched", First: `if rhGosched() { return }`},
		},
	},
	{
		Name: "coroutine", Why: "an iter.Pull iterator runs as part of its caller", Proof: "TestCoroutine",
		Edits: []Edit{
			{File: "runtime/coro.go", In: "coroswitch_m", First: `rhTask := rhLend(gp)`},
			{File: "runtime/coro.go", In: "coroswitch_m", Find: `setGNoWB\(&mp.curg, gnext\)`, Put: `rhBorrow(gnext, rhTask); $0`},
		},
	},
	{
		Name: "channel", Why: "channel operations are steps", Proof: "TestChannel",
		Edits: []Edit{
			{File: "runtime/chan.go", In: "chansend", First: `rhSend(c, block)`},
			{File: "runtime/chan.go", In: "chanrecv", First: `rhReceive(c, block)`},
			{File: "runtime/chan.go", In: "closechan", First: `rhClose(c)`},
			{File: "runtime/chan.go", In: "chanlen", First: `rhLen(c)`},
			{File: "runtime/select.go", In: "block", First: `rhBlockForever()`},
		},
	},
	{
		Name: "select", Why: "select is a step, and its case a choice", Proof: "TestSelect",
		Edits: []Edit{
			{File: "runtime/select.go", In: "selectgo", First: `rhStepped := rhBeforeSelect(block)`},
			{File: "runtime/select.go", In: "selectgo", Find: `cheaprandn\(`, Put: `rhShuffle(`},
			{File: "runtime/select.go", In: "selectgo", Find: `waitReason := waitReasonSelect`, Put: `rhSelect(rhStepped, scases, pollorder, nsends); $0`},
		},
	},
	{
		Name: "mutex", Why: "locking is one step; code that runs aside only looks", Proof: "TestMutex",
		Edits: []Edit{
			{File: "sync/mutex.go", In: "Mutex.Lock", First: `if rhAside() { rhNeedFree(m.rhFree()); return }; rhEnter(rhLock, m); defer rhLeave()`},
			{File: "sync/mutex.go", In: "Mutex.TryLock", First: `if rhAside() { return m.rhFree() }; rhEnter(rhTryLock, m); defer rhLeave()`},
			{File: "sync/mutex.go", In: "Mutex.Unlock", First: `if rhAside() { return }; rhEnter(rhUnlock, m); defer rhLeave()`},
		},
	},
	{
		Name: "rwmutex", Why: "the same for RWMutex", Proof: "TestRWMutex",
		Edits: []Edit{
			{File: "sync/rwmutex.go", In: "RWMutex.Lock", First: `if rhAside() { rhNeedFree(rw.rhFree()); return }; rhEnter(rhLock, rw); defer rhLeave()`},
			{File: "sync/rwmutex.go", In: "RWMutex.RLock", First: `if rhAside() { rhNeedFree(rw.rhReadable()); return }; rhEnter(rhRLock, rw); defer rhLeave()`},
			{File: "sync/rwmutex.go", In: "RWMutex.TryLock", First: `if rhAside() { return rw.rhFree() }; rhEnter(rhTryLock, rw); defer rhLeave()`},
			{File: "sync/rwmutex.go", In: "RWMutex.TryRLock", First: `if rhAside() { return rw.rhReadable() }; rhEnter(rhTryRLock, rw); defer rhLeave()`},
			{File: "sync/rwmutex.go", In: "RWMutex.Unlock", First: `if rhAside() { return }; rhEnter(rhUnlock, rw); defer rhLeave()`},
			{File: "sync/rwmutex.go", In: "RWMutex.RUnlock", First: `if rhAside() { return }; rhEnter(rhRUnlock, rw); defer rhLeave()`},
		},
	},
	{
		Name: "starvation", Why: "a mutex judges starvation by the virtual clock", Proof: "TestStarvation",
		Edits: []Edit{
			{File: "runtime/sema.go", In: "internal_sync_nanotime", First: `if RhControlled() { return rhMutexClock() }`},
		},
	},
	{
		Name: "waitgroup", Why: "Add, Done and Wait are one step each", Proof: "TestWaitGroup",
		Edits: []Edit{
			{File: "sync/waitgroup.go", In: "WaitGroup.Add", First: `rhEnter(rhGroupOp(delta), wg); defer rhLeave()`},
			{File: "sync/waitgroup.go", In: "WaitGroup.Wait", First: `rhEnter(rhGroupWait, wg); defer rhLeave()`},
		},
	},
	{
		Name: "cond", Why: "waiting and signalling are steps", Proof: "TestCond",
		Edits: []Edit{
			{File: "sync/cond.go", In: "Cond.Wait", First: `rhStep(rhCondWait, c)`},
			{File: "sync/cond.go", In: "Cond.Signal|Cond.Broadcast", First: `rhStep(rhSignal, c)`, Matches: 2},
			{File: "sync/cond.go", In: "copyChecker.check", First: `rhQuiet(); defer rhLeave()`},
		},
	},
	{
		Name: "once", Why: "a global Once takes the same steps whether or not it has run", Proof: "TestOnce",
		Edits: []Edit{
			{File: "sync/once.go", In: "Once.Do", First: `if global, whole := o.rhBeginDo(); global { defer rhEndDo(whole) }`},
		},
	},
	{
		Name: "syncmap", Why: "each sync.Map operation is one step, and Range one for each entry", Proof: "TestSyncMapStoreIsOneStep",
		Edits: []Edit{
			{File: "sync/map.go", In: "Map.Load|Map.Range", First: `rhEnter(rhMapRead, m); defer rhLeave()`, Matches: 2},
			{File: "sync/map.go", In: `Map.(Store|Clear|Delete|Swap|LoadOr\w+|LoadAnd\w+|CompareAnd\w+)`, First: `rhEnter(rhMapWrite, m); defer rhLeave()`, Matches: 8},
			{File: "sync/map.go", In: "Map.Range", Find: `Range\(f\)`, Put: `Range(func(k, v any) bool { return m.rhVisit(f, k, v) })`},
			{File: "internal/sync/hashtriemap.go", Find: `(for j := range i.children \{\s+n := )i.children\[j\].Load\(\)`, Put: `${1}ht.rhChild(i, j)`},
		},
	},
	{
		Name: "pool", Why: "a Pool's content depends on the schedule alone", Proof: "TestPool",
		Edits: []Edit{
			{File: "sync/pool.go", In: "Pool.Put", First: `if rhControlled() { p.rh.Put(x); return }`},
			{File: "sync/pool.go", In: "Pool.Get", First: `if rhControlled() { return p.rhGet() }`},
		},
	},
	{
		Name: "atomic", Why: "atomic functions, and so the typed atomics, are steps", Proof: "TestAtomic",
		Edits: []Edit{
			wrapAtomics("sync/atomic/doc.go", "Load|Swap|CompareAndSwap|Add|And|Or", "return ", 21),
			wrapAtomics("sync/atomic/doc.go", "Store", "", 4),
			wrapAtomics("sync/atomic/doc_64.go", "Load|Swap|CompareAndSwap|Add|And|Or", "return ", 12),
			wrapAtomics("sync/atomic/doc_64.go", "Store", "", 2),
		},
	},
	{
		Name: "value", Why: "each atomic.Value operation is one step", Proof: "TestValue",
		Edits: []Edit{
			{File: "sync/atomic/value.go", Find: `^func \(v \*Value\) (\w+)\(.*\{$`, Put: `$0 v.rhEnter(rh$1); defer rhLeave();`, Matches: 4},
		},
	},
	{
		Name: "clock", Why: "time and timers are virtual", Proof: "TestClock",
		Edits: []Edit{
			{File: "runtime/time.go", In: "time_runtimeNow", First: `if rhVirtualTime() { return rhNow() }`},
			{File: "runtime/time.go", In: "time_runtimeNano", First: `if rhVirtualTime() { return rh.sched.Now() }`},
			{File: "runtime/time.go", In: "time_runtimeIsBubbled", First: `if RhControlled() { return true }`},
			{File: "runtime/time.go", In: "timeSleep", First: `if rhSleep(ns) { return }`},
			{File: "runtime/time.go", In: "newTimer", Find: `t.modify\(when, period, f, arg, 0\)`, Put: `if !rhStartTimer(&t.timer, when, period, f, arg) { $0 }`},
			{File: "runtime/time.go", In: "stopTimer", Find: `t.stop\(\)`, Put: `rhStopTimer(&t.timer)`},
			{File: "runtime/time.go", In: "resetTimer", Find: `t.reset\(`, Put: `rhResetTimer(&t.timer, `},
			{File: "runtime/time.go", In: "timer.maybeRunChan", First: `rhTimerWatched(t)`},
		},
	},
	linkedClockHook(),
	{
		Name: "synctest", Why: "ties between a bubble's timers follow the schedule", Proof: "TestSynctest",
		Edits: []Edit{
			{File: "runtime/time.go", In: "timer.maybeAdd", Find: `cheaprand\(\)`, Put: `rhTie(t)`},
		},
	},
	{
		Name: "rand", Why: "math/rand and map order follow the schedule", Proof: "TestRand",
		Edits: []Edit{
			{File: "runtime/rand.go", In: "rand", First: `if bits, ok := rhRand(); ok { return bits }`},
			{File: "runtime/alg.go", Find: `bootstrapRand\(\)`, Put: `rhHashKey(i)`, Matches: 2, Until: 26},
			{File: "internal/runtime/maps/runtime_alg.go", Find: `bootstrapRand\(\)`, Put: `rhHashKey(i)`, Matches: 2, Since: 27,
				Declare: "//go:linkname rhHashKey\nfunc rhHashKey(int) uint64"},
		},
	},
	{
		Name: "chance", Why: "a test that draws random numbers is searched, even with one goroutine", Proof: "TestChance",
		Edits: []Edit{
			{File: "math/rand/rand.go", In: `runtimeSource.\w+`, Find: `runtime_rand\(\)`, Put: `rhDraw()`, Matches: 2},
			{File: "math/rand/v2/rand.go", In: "runtimeSource.Uint64", Find: `runtime_rand\(\)`, Put: `rhDraw()`},
		},
	},
	{
		Name: "otherchance", Why: "so is one that meets chance through reflect, maphash or a temporary file's name", Proof: "TestReflectedOrder",
		Edits: []Edit{
			{File: "reflect/map.go", In: "mapIterStart", First: `rhRangeMap(m)`},
			{File: "hash/maphash/maphash.go", In: `MakeSeed`, First: `rhChance()`},
			{File: "os/tempfile.go", In: "CreateTemp|MkdirTemp", First: `rhChance()`, Matches: 2},
		},
	},
	{
		Name: "seeds", Why: "a generator that init seeds by chance follows the schedule too", Proof: "TestSeeds",
		Edits: []Edit{
			{File: "math/rand/rng.go", In: "rngSource.Seed", First: `rng.rhLoose = rhSeeded(seed)`},
			{File: "math/rand/rng.go", In: "rngSource.Uint64", Find: `uint64\(x\)`, Put: `rng.rhOr($0)`},
		},
	},
	{
		Name: "cryptorand", Why: "as does crypto/rand", Proof: "TestCryptoRand",
		Edits: []Edit{
			{File: "crypto/internal/sysrand/rand.go", In: "Read", First: `if rhFill(b) { return }`},
		},
	},
	{
		Name: "maporder", Why: "a map's order follows the schedule, even if its keys are pointers", Proof: "TestPointerMap",
		Edits: []Edit{
			{File: "runtime/map.go", In: "mapIterStart", First: `rhRangeMap(m)`},
			{File: "internal/runtime/maps/runtime.go", In: "runtime_mapassign", First: `rhStoring(typ, key)`},
			{File: "internal/runtime/maps/runtime_fast64.go", In: "runtime_mapassign_fast64ptr", First: `rhTag(typ, unsafe.Pointer(&key))`},
			{File: "internal/runtime/maps/table.go", In: "Iter.Init", Last: `it.rhList()`},
			{File: "internal/runtime/maps/table.go", In: "Iter.Next", First: `if it.dirIdx == rhListed { it.rhNext(); return }`},
			{File: "internal/sync/hashtriemap.go", Find: `mapType.Hasher`, Put: `rhHasher(mapType)`},
		},
	},
	{
		Name: "processors", Why: "the program sees the same processors everywhere, and the worker keeps one", Proof: "TestProcessors",
		Edits: []Edit{
			{File: "runtime/debug.go", In: "GOMAXPROCS", First: `if rhDriver.oneP { return rhSetProcs(n) }`},
			{File: "runtime/debug.go", In: "SetDefaultGOMAXPROCS", First: `if rhDriver.oneP { rhSetProcs(rhCPUs); return }`},
			{File: "runtime/debug.go", In: "NumCPU", First: `if rhDriver.oneP { return rhCPUs }`},
		},
	},
	{
		Name: "cthread", Why: "a thread that C code has started is outside", Proof: "TestCThread",
		Edits: []Edit{
			{File: "runtime/cgocall.go", In: "cgocall", First: `rhCallsC()`},
		},
	},
	{
		Name: "gc", Why: "GC takes no steps, and finalizers have run when it returns", Proof: "TestGC",
		Edits: []Edit{
			{File: "runtime/mgc.go", In: "GC", First: `if rhDriver.oneP { defer rhCollected(rhCollecting()) }`},
		},
	},
	{
		Name: "allocations", Why: "a test that counts allocations sees only its own", Proof: "TestAllocations",
		Edits: []Edit{
			{File: "runtime/mstats.go", In: "ReadMemStats", First: `rhCountingAllocations()`, Last: `rhDiscount(m)`},
			{File: "runtime/malloc.go", In: "mallocgc", Find: `racemalloc\(x, size-asanRZ\)`, Put: `$0; rhAllocated(size)`},
			{File: "testing/allocs.go", In: "AllocsPerRun", First: `runtime.RhQuiet(1); defer runtime.RhQuiet(-1)`},
		},
	},
	{
		Name: "goleak", Why: "leak checkers see neither the driver nor other schedules", Proof: "TestGoleak",
		Edits: []Edit{
			{File: "runtime/traceback.go", In: "tracebacksomeothers", Find: `gp == me \|\| gp == curgp`, Put: `$0 || rhHidden(gp)`},
			{File: "runtime/debug.go", In: "NumGoroutine", Find: `return .*`, Put: `$0 - rhHiddenCount()`},
		},
	},
	{
		Name: "crash", Why: "a panic, fatal error or exit ends the schedule, not the worker", Proof: "TestCrash",
		Edits: []Edit{
			{File: "runtime/panic.go", In: "gopanic", Find: `^\tpreprintpanics\(&p\)`, Put: `rhPanic(e);$0`},
			{File: "runtime/panic.go", In: "fatal", First: `rhFatal(s)`},
			{File: "runtime/proc.go", In: "os_beforeExit", First: `rhExit(exitCode)`},
			{File: "testing/testing.go", In: "tRunner", Find: `doPanic := func\(err any\) \{`, Put: `$0 runtime.RhPanicked(err);`},
		},
	},
	{
		Name: "race", Why: "a data race is tied to its step", Proof: "TestRace",
		Edits: []Edit{
			{File: "runtime/race.go", In: "raceSymbolizeData", First: `rhRaced()`},
		},
	},
	blindHook(),
	{
		Name: "testing", Why: "a test's start, end and failure are seen, and a scope selects it", Proof: "TestTesting",
		Edits: []Edit{
			{File: "testing/testing_other.go", In: "highPrecisionTime(Now|Since)", First: `rhQuiet(1); defer rhQuiet(-1)`, Matches: 2},
			{File: "testing/testing.go", In: "tRunner", Find: `^\tfn\(t\)`, Put: `t.rhStarts();$0; t.rhReturned()`},
			{File: "testing/testing.go", In: "tRunner", Find: `callerName\(0\)`, Put: `rhRunner()`},
			{File: "testing/internal/testdeps/deps.go", In: "TestDeps.MatchString", First: `if known, ok := rhMatches[rhMatch{pat, str}]; ok { return known, nil }; defer rhMatch{pat, str}.keep(&result, &err)`},
			{File: "testing/testing.go", In: "T.report", First: `if t.rhSilent() { return }`},
			{File: "testing/testing.go", In: "tRunner", Find: `t.done = true`, Put: `t.done = t.rhEnds()`},
			{File: "testing/testing.go", In: "T.Run", Find: `!ok \|\| shouldFailFast\(\)`, Put: `$0 || !t.rhSelects(testName)`},
			{File: "testing/testing.go", In: "T.Run", Find: `go tRunner`, Put: `t.rhSpawns(); $0`},
			{File: "testing/testing.go", In: "T.Parallel", Find: `t.signal <- true`, Put: `t.rhSet(rhPaused); defer t.rhSet(rhStarted); $0`},
			{File: "testing/testing.go", In: "M.Run", Find: `time.Now\(\).UnixNano\(\)`, Put: `rhShuffleSeed($0)`},
			{File: "testing/testing.go", In: "M.Run", Find: `deadline := m.startAlarm\(\)`, Put: `$0; defer m.rhNarrow()()`},
			{File: "testing/fuzz.go", In: "runFuzzTests", Find: `go fRunner`, Put: `root.rhAdopts(); f.rhSpawns(); $0`},
			{File: "testing/fuzz.go", In: "F.Fuzz", Find: `go tRunner`, Put: `t.rhSpawns(); $0`},
			{File: "testing/fuzz.go", In: "fRunner", Find: `f.done = true`, Put: `f.done = f.rhEnds()`},
			{File: "testing/run_example.go", In: "runExample", First: `defer rhExample(eg.Name)(&ok)`},
			{File: "testing/testing.go", In: "common.log", First: `c.rhLogs(s)`},
			{File: "testing/testing.go", In: "common.Fail", First: `c.rhFailing()`},
			{File: "testing/testing.go", In: "common.Context", First: `c.rhWatch()`},
			{File: "testing/testing.go", In: "common.runCleanup", Find: `c.cancelCtx\(\)`, Put: `c.rhCancel()`},
		},
	},
}

// wrapAtomics gives each function that starts with one of the words a body
// that takes a step and calls the assembly. The two swap symbols, so that the
// runtime, which links to the original names, keeps calling the assembly.
func wrapAtomics(file, words, result string, matches int) Edit {
	const params = `(?P<params>addr \*[\w.]+(?:(?P<args>(?:, \w+)+) [\w.]+)?)`
	return Edit{
		File: file, Matches: matches,
		Find: `(?P<pragma>//go:noescape)?(?:(?P<line>\n)//go:linknamestd \w+)?\nfunc (?P<name>(?P<op>` + words + `)\w+)\(` + params + `\)(?P<results>[^{\n]*)$`,
		Put:  "${line}\nfunc ${name}(${params})${results} { rhStep(rh${op}, addr); " + result + "raw${name}(addr${args}) }",
		Declare: "//go:linkname ${name} sync/atomic.hooked${name}\n" +
			"//go:linkname raw${name} sync/atomic.${name}\n" +
			"${pragma}\nfunc raw${name}(${params})${results}",
	}
}
