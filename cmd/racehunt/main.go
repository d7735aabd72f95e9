// Command racehunt finds concurrency faults in Go code, deterministically.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/racehunt/racehunt/internal/runner/build"
)

const usage = `racehunt runs Go code under a seeded scheduler, with the race detector on, to
find the bugs that depend on the order of goroutines.

usage:
  racehunt -scenario NAME [flags]     hunt in a built-in agent-loop scenario
  racehunt list [-json]               show the scenarios
  racehunt test [flags] [packages]    hunt in your own Go tests
  racehunt methods [flags] [packages] hunt in your types, with no test
  racehunt repro LOG [packages]       reproduce the failures in a log of go test
  racehunt replay FILE                make a finding happen again
  racehunt check FILE...              find broken tool-call pairing in transcripts
  racehunt serve                      run a model API that rejects broken pairing
  racehunt merge -out DIR DIR...      join the folders of a sharded run
  racehunt -version

Each command has its own -help.

Scenario flags:
  -scenario NAME  a name from racehunt list, or all to check every variant
  -variant V      which version of it (default fixed)
  -iters N        tool calls, as 40M or 40_000_000 (default 1M; 200k each for all)
  -subagents N    (default 4)
` + searchUsage + `
Examples:
  racehunt -scenario subagent -iters 40M
  racehunt -scenario subagent -variant faulty -seed 7
  racehunt -scenario all

Exit status: 0 nothing found, 1 a finding, 2 racehunt could not do the job.
`

var verbs = map[string]func(context.Context, []string) int{
	"list":    runList,
	"test":    runTest,
	"methods": runMethods,
	"repro":   runRepro,
	"replay":  runReplay,
	"merge":   runMerge,
	"check":   runCheck,
	"serve":   runServe,
}

// signalEcho is how long a signal counts as the first one again. Under go tool, Ctrl-C
// comes twice: from the terminal, and passed on by the go command.
const signalEcho = 500 * time.Millisecond

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, func() { time.AfterFunc(signalEcho, stop) }) // a second Ctrl-C ends the process at once
	switch {
	case len(args) == 0:
		fmt.Fprint(os.Stderr, usage)
		return 2
	case args[0] == "help":
		return run(append(args[1:], "-help"))
	case strings.TrimLeft(args[0], "-") == "version":
		fmt.Println(versionLine())
		return 0
	case args[0] == "-C" && len(args) > 2 && verbs[args[2]] != nil: // where the go command has it
		return verbs[args[2]](ctx, slices.Concat(args[:2], args[3:]))
	case strings.HasPrefix(args[0], "-C=") && len(args) > 1 && verbs[args[1]] != nil:
		return verbs[args[1]](ctx, slices.Concat(args[:1], args[2:]))
	case strings.HasPrefix(args[0], "-"):
		return runScenario(ctx, args)
	case verbs[args[0]] == nil:
		return refuse("unknown command %q; see racehunt -help", args[0])
	}
	return verbs[args[0]](ctx, args[1:])
}

// version is set by make dist.
var version string

func versionLine() string {
	name := version
	if info, ok := debug.ReadBuildInfo(); ok && name == "" {
		name = info.Main.Version
	}
	return fmt.Sprintf("racehunt %s (built with %s for %s/%s); hunts with %s",
		name, runtime.Version(), runtime.GOOS, runtime.GOARCH, build.Supported)
}
