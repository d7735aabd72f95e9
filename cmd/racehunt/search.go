package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/racehunt/racehunt/internal/text"

	"github.com/racehunt/racehunt/internal/campaign"
	"github.com/racehunt/racehunt/internal/runfolder/report"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search"
)

const searchUsage = `
Search flags:
  -seed N         fixes the whole run (default: random, and printed)
  -runs N         schedules per test
  -time D         stop after this long; alone, keep going until then
  -workers N      processes (default: one per core); the schedules stay the same
  -strategy S     auto, random, pct, pos, surw or exhaustive (default auto)
  -bound N        exhaustive: allow at most N preemptions
  -slack D        how long goroutines may be held up in all (default 50ms)
  -faults reads   let any read from a socket be short, as on a real network
  -date DAY       the clock's date, as 2026-06-01 or in RFC 3339 (default: today)
  -native         use Go's own scheduler, on all cores
  -keep-going     go on after a test's first finding, and count repeats
  -shard I/N      do part I of N, counted from 0; needs -seed
  -resume         continue the run in -out
  -out DIR        the run's folder (default results/<time>-<name>)
  -json           print summary.json, and nothing else, on standard output
`

// maxWorkers keeps a slip of the finger from exhausting the machine.
const maxWorkers = 1024

// searchFlags are the flags that scenarios and tests share.
type searchFlags struct {
	*flag.FlagSet
	campaign.Config
	json    bool
	goFlags *goFlags // nil without packages
}

func newSearchFlags(verb string) *searchFlags {
	f := &searchFlags{FlagSet: flag.NewFlagSet(verb, flag.ContinueOnError)}
	f.Search.Slack, f.Search.Leaks, f.Flags.Timeout = campaign.DefaultSlack, search.VaryingLeaks, campaign.DefaultTimeout
	f.Func("seed", "", func(text string) (err error) {
		if f.Search.Seed, err = strconv.ParseUint(text, 10, 64); err != nil {
			return errors.New("it must be a whole number, 0 or more")
		}
		f.Seeded = true
		return nil
	})
	f.Func("runs", "", count(&f.Search.Runs, 1<<40))
	f.Func("workers", "", count(&f.Workers, maxWorkers))
	f.Func("time", "", duration(&f.Time, 1))
	f.Func("slack", "", duration(&f.Search.Slack, 0))
	f.Var(&f.Flags.Date, "date", "")
	f.Func("faults", "", func(name string) error {
		if name != "reads" {
			return errors.New("the only fault is reads")
		}
		f.Search.ShortReads = true
		return nil
	})
	f.Func("strategy", "", func(name string) error {
		strategy, ok := campaign.Strategies[name]
		if f.Search.Strategy, f.Search.Exhaustive = strategy, name == "exhaustive"; !ok && !f.Search.Exhaustive {
			return errors.New("the strategies are auto, random, pct, pos, surw and exhaustive")
		}
		return nil
	})
	f.Func("bound", "", func(text string) error {
		bound, err := strconv.ParseUint(text, 10, 16)
		if f.Search.Bound = int(bound) + 1; err != nil {
			return errors.New("it must be a number of preemptions, 0 or more")
		}
		return nil
	})
	f.Func("shard", "", func(text string) error {
		o := &f.Search
		part, whole, _ := strings.Cut(text, "/")
		var err1, err2 error
		o.Shard, err1 = strconv.Atoi(part)
		o.Shards, err2 = strconv.Atoi(whole)
		if err1 != nil || err2 != nil || o.Shard < 0 || o.Shard >= o.Shards {
			return errors.New("it must be I/N with I from 0 to N-1, such as 0/4")
		}
		return nil
	})
	f.BoolVar(&f.Flags.Native, "native", false, "")
	f.BoolVar(&f.Search.KeepGoing, "keep-going", false, "")
	f.BoolVar(&f.Resume, "resume", false, "")
	f.StringVar(&f.Out, "out", "", "")
	f.BoolVar(&f.json, "json", false, "")
	return f
}

// complete checks the flags against each other, and fills in the rest. The words
// are the command line, for the summary to repeat. Its status is 0 if all is well.
func (f *searchFlags) complete(verb, words []string) int {
	switch {
	case f.Search.Shards > 0 && !f.Seeded:
		return refuse("-shard needs -seed, so that every shard has the same run in mind")
	case f.UpdateBaseline && (f.Search.Shards > 0 || f.Baseline == campaign.NoBaseline):
		return refuse("-update-baseline needs one whole run and a file: leave out -shard and -baseline off")
	case f.Since != "" && (f.UpdateBaseline || f.Flags.Native):
		return refuse("-since cannot be combined with -update-baseline or -native")
	case f.Resume && f.Out == "":
		return refuse("-resume needs -out, the folder of the run to continue")
	case f.Search.Bound > 0 && !f.Search.Exhaustive:
		return refuse("-bound is for -strategy exhaustive")
	case f.Search.Exhaustive && f.Search.Shards > 1:
		return refuse("-strategy exhaustive cannot be split with -shard")
	case f.Flags.Native && (f.Search.Strategy != sched.Scripted || f.Search.Exhaustive):
		return refuse("-native uses Go's own scheduler, so it takes no -strategy")
	case f.Flags.Native && (f.Search.ShortReads || f.Flags.Date != 0):
		return refuse("-native uses the real network and clock, so it takes neither -faults nor -date")
	case !f.Seeded:
		f.Search.Seed = uint64(rand.Uint32()) // short to type, and exact in any JSON reader
		words = append([]string{"-seed", fmt.Sprint(f.Search.Seed)}, words...)
	}
	f.Command = commandLine(append(verb, words...))
	f.Stdout, f.Stderr = os.Stdout, os.Stderr
	if f.json {
		f.Stdout = io.Discard
	} else if f.Events != nil { // gotestsum counts each line of standard error as an error
		f.Stdout, f.Stderr = f.Events, f.Events
	}
	if f.goFlags != nil {
		f.Workers = cmp.Or(f.Workers, f.goFlags.programs())
	}
	return 0
}

// hunt completes the flags and runs.
func (f *searchFlags) hunt(ctx context.Context, verb, words []string) int {
	if status := f.complete(verb, words); status != 0 {
		return status
	}
	if f.goFlags != nil {
		f.PlainFlags = f.goFlags.plainFlags()
		if !f.Plain && f.goFlags.wantsCoverage() {
			return refuse("coverage comes from the plain run, so leave out -plain=false")
		}
	}
	result, err := campaign.Run(ctx, f.Config)
	if err != nil {
		return refuse("%v", err)
	}
	if f.Events != nil {
		announce(result, os.Stderr)
		return result.ExitStatus()
	}
	return finish(result, f.json)
}

// finish publishes a run's result, and returns its exit status.
func finish(result *summary.Summary, asJSON bool) int {
	return cmp.Or(publish(result, asJSON), result.ExitStatus())
}

// publish hands a run's result to the machines that wait for it. Its status is 0 if it could.
func publish(result *summary.Summary, asJSON bool) int {
	if asJSON {
		announce(result, os.Stderr)
		return printJSON(result)
	}
	announce(result, os.Stdout)
	return 0
}

// announce says why a run is incomplete, and tells GitHub Actions of its result.
func announce(result *summary.Summary, annotations io.Writer) {
	if result.Reason != "" {
		fmt.Fprintln(os.Stderr, "racehunt:", text.Line(result.Reason))
	}
	if os.Getenv("GITHUB_ACTIONS") == "true" {
		fmt.Fprint(annotations, report.Annotations(result))
	}
	if file := os.Getenv("GITHUB_STEP_SUMMARY"); file != "" {
		if err := report.AppendStepSummary(file, result); err != nil {
			fmt.Fprintln(os.Stderr, "racehunt: no step summary:", err) // the verdict stands
		}
	}
}

var outFlag = regexp.MustCompile(`^--?(out|resume|json|events)(=|$)`)

// commandLine returns the command that repeats a run, into a new folder.
func commandLine(words []string) string {
	line := "racehunt"
	for i := 0; i < len(words); i++ {
		word := words[i]
		if m := outFlag.FindStringSubmatch(word); m != nil {
			if m[1] == "out" && m[2] == "" {
				i++
			}
			continue
		}
		line += " " + text.ShellWord(word)
	}
	return line
}

func printJSON(value any) int {
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", "  ")
	if err := out.Encode(value); err != nil {
		return refuse("%v", err)
	}
	return 0
}
