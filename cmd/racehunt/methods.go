package main

import (
	"context"
	"regexp"
	"runtime"

	"github.com/racehunt/racehunt/internal/methods"
	"github.com/racehunt/racehunt/internal/search"
)

const methodsUsage = `usage: racehunt methods [flags] [packages]

Finds concurrency bugs with no test. For each type that is built for concurrent
use, it invents calls on two or three goroutines, and reports a data race, or a
panic, deadlock, leak or results that no serial order of the same calls has. One
that breaks no promise, as a race of a setter may not, is only listed. A
package may be your own or a dependency. The calls cannot start a process, reach
a real socket, or change a file outside a temporary folder. With no -runs or
-time, a type gets up to 2,000 schedules for each method of its package's largest
type, and all of them about two minutes.

  -type RE        check only the types whose names match
  -skip RE        do not call the methods whose names match
  -tags, -C, ...  go test's build flags
` + searchUsage + `
Of these, -native, -slack and -strategy exhaustive do not apply, and -keep-going
is on unless you give -keep-going=false.

Examples:
  racehunt methods ./...
  racehunt methods -type '^Pool$' -time 1m github.com/panjf2000/ants/v2

Exit status: 0 no promise is broken, 1 one is, 2 racehunt could not do the job.
`

func runMethods(ctx context.Context, args []string) int {
	f := newSearchFlags("methods")
	f.Methods = &methods.Options{}
	// A timer that fires early would be a difference from the serial orders. They judge leaks too.
	f.Search.Slack, f.Search.Leaks = 0, search.NoLeaks
	f.Search.KeepGoing = true // a type is no one test, and may well have several bugs
	f.Func("type", "", expression(&f.Methods.Type))
	f.Func("skip", "", expression(&f.Methods.Skip))
	g := newGoFlags(f.FlagSet, &f.Flags)
	operands, err := g.parse(ctx, args)
	if err != nil {
		return usageStatus(err, "methods", methodsUsage)
	}
	f.Packages = g.packages(operands)
	switch {
	case runtime.GOOS != "linux":
		return refuse("racehunt can keep invented calls harmless only on Linux")
	case f.Flags.Native:
		return refuse("invented calls never run on Go's own scheduler, where nothing guards them; run a finding's plain test instead")
	case f.Search.Slack > 0 || f.Search.Exhaustive:
		return refuse("racehunt methods takes neither -slack nor -strategy exhaustive")
	case len(f.Flags.Files) > 0:
		return refuse("racehunt methods takes packages, not .go files")
	case len(f.Flags.Args) > 0:
		return refuse("racehunt methods has no flag %s; see racehunt methods -help", f.Flags.Args[0])
	}
	return f.hunt(ctx, []string{"methods"}, args)
}

func expression(p *string) func(string) error {
	return func(text string) error {
		*p = text
		_, err := regexp.Compile(text)
		return err
	}
}
