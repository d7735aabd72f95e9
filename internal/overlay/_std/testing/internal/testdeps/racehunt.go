package testdeps

import (
	"internal/race"
	"internal/runtime/racehunt/sched"
	"internal/runtime/racehunt/worker"
	"os"
	"runtime"
	"testing"
)

func init() { testing.RacehuntServe = rhServe }

// rhServe connects package worker, which is plain Go, to the hooked runtime.
func rhServe(suite testing.RacehuntSuite) (goOn bool) {
	config := runtime.RhWorker()
	varies, draws := runtime.RhBootVaries()
	strays := runtime.RhDrive()
	host := worker.Host{
		Tests:    suite.Tests,
		HasMain:  suite.HasMain,
		Strays:   strays,
		Varies:   varies,
		Draws:    draws,
		Rewind:   runtime.RhRewindFiles,
		Seeds:    runtime.RhSeeds(),
		Requests: os.NewFile(config.Requests, "requests"),
		Replies:  os.NewFile(config.Replies, "replies"),
		Exchange: runtime.RhExchange(),
		Text:     runtime.RhText(),
		Std:      runtime.RhStd(),
		Inspect:  runtime.RhInspect,
		InBubble: runtime.RhInBubble,
		Races:    race.Errors,
		Heap:     runtime.RhHeap,
		Select:   suite.Select,
		RunTests: suite.Run,
	}
	if runtime.RhBlind() {
		host.EraseChecks = runtime.RhEraseChecks
	}
	if config.Mode != "native" {
		host.Control = func(plan *sched.Plan, tests func()) *sched.Scheduler {
			return runtime.RhRun(plan, func() {
				defer runtime.RhTestEnds()
				tests()
			})
		}
		host.ControlRest = func(plan *sched.Plan, report func(*sched.Scheduler)) {
			runtime.RhRunOn(plan, report, suite.Abandon)
		}
	}
	if worker.Serve(host) {
		return true
	}
	runtime.RhResume()
	return false
}
