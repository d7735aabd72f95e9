package main

import (
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/racehunt/racehunt/internal/campaign"
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runfolder/report"
	"github.com/racehunt/racehunt/internal/search"
)

const testUsage = `usage: racehunt test [flags] [packages or .go files] [the tests' own flags]

Runs go test -race once, as you would. Then hunts: it runs the same tests under
many schedules, and leaves no trace in your files or on your servers. With no
-runs or -time, a test or large subtest gets up to 1,000 schedules, and the hunt
two minutes.

  -run RE, -skip RE, -short, -v, -list RE, -args   as in go test
  -count N, -shuffle on, -parallel N, -cpu L, -failfast   as in go test
  -tags, -ldflags, -C, -p, -cover, ...   go test's build flags, and GOFLAGS too
  -timeout D      the longest that one run of a test may take (default 10m)
  -plain=false    leave out go test -race itself, if you run that already
  -repeat-setup   hunt even where init or TestMain starts a subprocess or reaches
                  a real server, which then happens many times
  -since REF      hunt only where the code differs from its merge base with that
                  Git revision, and fail only on what is new
  -warn NEEDS     report, but do not fail on, findings with these needs, as in
                  -warn stall,count
  -leaks L        which goroutine leaks are findings: varying, all or none
                  (default varying: those that only some schedules have)
  -update-baseline  accept all that is found, and write it to racehunt.baseline
                  in the module's root; later runs fail only on new findings
  -baseline FILE  use that file instead, or none with -baseline off
  -events         print go test -json's events, for gotestsum and IDEs
  -save           keep each replay in the package's testdata/racehunt/, where
                  later runs try it first
  -prove N|all    try the first N findings that need no stall under plain go test,
                  with a patch that only adds sleeps (default 5); all tries every one
` + searchUsage + `
Examples:
  racehunt test ./...
  racehunt test -run TestCache/evict -runs 100k ./cache
  racehunt test -time 10m -save ./...

Exit status: 0 nothing found, 1 a finding, 2 racehunt could not do the job.
`

// maxCount is far more runs than go test could make of anything.
const maxCount = 1_000_000

func runTest(ctx context.Context, args []string) int {
	f := newSearchFlags("test")
	g := f.addTestFlags()
	f.addProveFlag(campaign.DefaultProve)
	events := f.Bool("events", false, "")
	operands, err := g.parse(ctx, args)
	if err != nil {
		return usageStatus(err, "test", testUsage)
	}
	f.Packages = g.packages(operands)
	switch listing := g.last("list") != ""; {
	case *events && (f.json || listing):
		return refuse("-events needs standard output to itself, so leave out -json and -list")
	case listing:
		return g.listTests(ctx, f.Packages)
	case !*events:
		return f.hunt(ctx, []string{"test"}, args)
	}
	f.Events = report.NewEvents(os.Stdout)
	status := f.hunt(ctx, []string{"test"}, args)
	if err := f.Events.Close(status == 0); err != nil {
		return refuse("%v", err)
	}
	return status
}

// addTestFlags defines the flags that only packages have.
func (f *searchFlags) addTestFlags() *goFlags {
	f.Func("run", "", pattern(&f.Flags.Run))
	f.Func("skip", "", pattern(&f.Flags.Skip))
	f.BoolVar(&f.Flags.Short, "short", false, "")
	f.BoolVar(&f.Flags.Verbose, "v", false, "")
	f.Func("timeout", "", duration(&f.Flags.Timeout, 0))
	f.BoolVar(&f.Save, "save", false, "")
	f.Func("leaks", "", func(name string) error {
		f.Search.Leaks = search.LeakPolicy(name)
		if !slices.Contains([]search.LeakPolicy{search.VaryingLeaks, search.AllLeaks, search.NoLeaks}, f.Search.Leaks) {
			return errors.New("it must be varying, all or none")
		}
		return nil
	})
	f.Func("count", "", count(&f.Flags.Count, maxCount))
	f.Func("parallel", "", count(&f.Flags.Parallel, maxCount))
	f.Func("cpu", "", func(list string) error {
		for n := range strings.SplitSeq(list, ",") {
			if n = strings.TrimSpace(n); n != "" && count(new(int), maxWorkers)(n) != nil {
				return errors.New("it must be a list of numbers of processors, such as 1,2,4")
			}
		}
		f.Flags.CPU = list
		return nil
	})
	f.Func("shuffle", "", func(value string) error {
		if _, err := strconv.ParseInt(value, 10, 64); err != nil && value != "on" && value != "off" {
			return errors.New("it must be off, on or a seed")
		}
		f.Flags.Shuffle = strings.TrimSuffix(value, "off")
		return nil
	})
	f.BoolVar(&f.Plain, "plain", true, "")
	f.BoolVar(&f.Flags.RepeatSetup, "repeat-setup", false, "")
	f.StringVar(&f.Since, "since", "", "")
	f.Func("warn", "", needs(&f.Warn))
	f.BoolVar(&f.FailFast, "failfast", false, "")
	f.StringVar(&f.Baseline, "baseline", "", "")
	f.BoolVar(&f.UpdateBaseline, "update-baseline", false, "")
	f.goFlags = newGoFlags(f.FlagSet, &f.Flags)
	f.goFlags.addPlainFlags()
	f.goFlags.refusePointless()
	return f.goFlags
}

func (f *searchFlags) addProveFlag(usual int) {
	f.Prove = usual
	f.Func("prove", "", proofs(&f.Prove, &f.Flags.RealProofs))
}

func needs(list *[]string) func(string) error {
	return func(names string) error {
		*list = strings.FieldsFunc(names, func(r rune) bool { return r == ',' || r == ' ' })
		if slices.ContainsFunc(*list, func(name string) bool { return !slices.Contains(judge.Needs, judge.Need(name)) }) {
			return errors.New("it must be a list of needs, from stall, others, count, shuffle and processors")
		}
		return nil
	}
}

func proofs(n *int, given *bool) func(string) error {
	return func(text string) error {
		*given = true
		parsed, err := strconv.ParseUint(text, 10, 31)
		if *n = int(parsed); text == "all" {
			*n = campaign.ProveAll
		} else if err != nil {
			return errors.New("it must be a number of findings, 0 or more, or all")
		}
		return nil
	}
}

// pattern refuses a bad -run before anything is built. Whether slashes split
// it into levels makes no difference to that.
func pattern(p *string) func(string) error {
	return func(text string) error {
		*p = text
		_, err := regexp.Compile(strings.ReplaceAll(text, "/", "|"))
		return err
	}
}
