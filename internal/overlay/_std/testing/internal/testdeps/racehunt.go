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
func rhServe(tests []string, run func(name string) (ran, ok, skipped bool)) {
	config := runtime.RhWorker()
	strays, solo := runtime.RhDrive()
	host := worker.Host{
		Tests:    tests,
		Strays:   strays,
		Solo:     solo,
		Requests: os.NewFile(config.Requests, "requests"),
		Replies:  os.NewFile(config.Replies, "replies"),
		Exchange: runtime.RhExchange(),
		Text:     runtime.RhText(),
		Std:      runtime.RhStd(),
		Inspect:  runtime.RhInspect,
		Races:    race.Errors,
		RunTest:  run,
	}
	if config.Mode != "native" {
		host.Control = func(plan *sched.Plan, test func()) *sched.Scheduler {
			return runtime.RhRun(plan, func() {
				defer runtime.RhTestEnds()
				test()
			})
		}
	}
	worker.Serve(host)
	runtime.RhResume()
}
