package main

import (
	"context"
	"flag"
	"io"
	"os"
	"slices"

	"github.com/racehunt/racehunt/internal/campaign"
	"github.com/racehunt/racehunt/internal/finding/replay"
	"github.com/racehunt/racehunt/internal/rerun"
	"github.com/racehunt/racehunt/internal/runner/build"
)

const replayUsage = `usage: racehunt replay [flags] FILE [.go files] [the test's own flags]

Runs the schedule in a replay file again, and explains its failure. Run it
anywhere in the module that the test belongs to; a scenario's, anywhere at all.

  -short, -args, build flags   as in go test; a replay file never carries these
  -package P      the test's package, if it has moved or is outside this module
  -repeat-setup   let init and TestMain start subprocesses and reach real servers
  -timeout D      the longest that one run of the test may take (default 10m)
  -step N         wait for Delve to attach, then stop just before step N
  -prove 1        also try the failure under plain go test, with a patch of sleeps
  -out DIR        write summary.json, report.html and the finding's files
  -json           print summary.json, and nothing else, on standard output

Examples:
  racehunt replay results/RUN/findings/NAME/replay.json
  racehunt replay -step 14 cache/testdata/racehunt/TestCache-assert-5f0c21aa.json

Exit status: 0 the test passed, 1 it failed again, 2 racehunt could not do the job.
`

func runReplay(ctx context.Context, args []string) int {
	cfg := rerun.Config{Stdout: os.Stdout, Stderr: os.Stderr, Command: commandLine(append([]string{"replay"}, args...))}
	cfg.Flags.Timeout = campaign.DefaultTimeout
	flags := flag.NewFlagSet("replay", flag.ContinueOnError)
	flags.BoolVar(&cfg.Flags.Short, "short", false, "")
	flags.BoolVar(&cfg.Flags.RepeatSetup, "repeat-setup", false, "")
	flags.StringVar(&cfg.Package, "package", "", "")
	flags.Func("timeout", "", duration(&cfg.Flags.Timeout, 0))
	flags.Func("step", "", count(&cfg.Step, 1<<40))
	flags.StringVar(&cfg.Out, "out", "", "")
	var toProve int
	flags.Func("prove", "", proofs(&toProve, &cfg.Flags.RealProofs))
	asJSON := flags.Bool("json", false, "")
	files, err := newGoFlags(flags, &cfg.Flags).parse(ctx, args)
	if len(files) > 1 && slices.ContainsFunc(files[1:], isGoFile) {
		files, cfg.Flags.Files, cfg.Package = files[:1], files[1:], build.Loose
	}
	switch {
	case err != nil:
		return usageStatus(err, "replay", replayUsage)
	case len(files) != 1:
		return refuse("name one replay file, not %d; see racehunt replay -help", len(files))
	case *asJSON:
		cfg.Stdout = io.Discard
	}
	cfg.Path, cfg.Prove = files[0], toProve > 0
	if cfg.File, err = replay.Load(cfg.Path); err != nil {
		return refuse("%v", err)
	}
	if name := cfg.File.Scenario; name == "all" {
		return refuse("%s: a replay is of one scenario, not all", cfg.Path)
	} else if name != "" {
		if _, err := selectVariants(name, cfg.File.Variant); err != nil {
			return refuse("%s: %v", cfg.Path, err)
		}
	}
	result, err := rerun.Run(ctx, cfg)
	if ctx.Err() != nil {
		return refuse("interrupted")
	}
	if err != nil {
		return refuse("%v", err)
	}
	if *asJSON {
		if status := printJSON(result); status != 0 {
			return status
		}
	}
	return result.ExitStatus()
}
