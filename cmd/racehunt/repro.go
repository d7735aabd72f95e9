package main

import (
	"context"
	"os"

	"github.com/racehunt/racehunt/internal/campaign"
	"github.com/racehunt/racehunt/internal/campaign/repro"
)

const reproUsage = `usage: racehunt repro [flags] LOG [packages] [the tests' own flags]

Reads the failures in a log, and searches until each happens again with a replay
and its cause. The log may be go test's, a whole CI log or an issue's text, or a
program's panic, race report or dump of goroutines; - is standard input. Run it
in the module.

  -time D         for all the searches (default: a minute for each failure,
                  and at most five)
  -short, -tags, -args, build flags   as in go test; a log never supplies these
  -save           keep each match's replay in the package's testdata/racehunt/
  -prove N|all    try the first N matches under plain go test, with a patch of
                  sleeps that makes them fail nearly every time (default 0)
  -seed N, -runs N, -workers N, -strategy S, -slack D, -native, -out DIR, -json
                  as in racehunt test

Examples:
  racehunt repro ci.log
  gh run view --log-failed | racehunt repro -
  racehunt repro -time 10m -tags integration issue.md ./store

Exit status: 1 a reported failure happened again, 0 none did although its code was
searched, 2 the log holds none, or racehunt could not search the code that it names.
`

func runRepro(ctx context.Context, args []string) int {
	f := newSearchFlags("repro")
	g := f.addTestFlags()
	f.addProveFlag(campaign.ProveNone) // the log has shown that go test can fail
	operands, err := g.parse(ctx, args)
	switch {
	case err != nil:
		return usageStatus(err, "repro", reproUsage)
	case len(operands) == 0:
		return refuse("name a log, or - for standard input; see racehunt repro -help")
	case len(operands) > 1:
		f.Packages = g.packages(operands[1:])
	}
	for _, given := range g.among("shard", "resume", "leaks", "baseline", "update-baseline", "since", "warn", "plain") {
		return refuse("-%s is for racehunt test: repro seeks what the log reports, in one go", given.Name)
	}
	log := os.Stdin
	if operands[0] != "-" {
		if log, err = os.Open(operands[0]); err != nil {
			return refuse("%v", err)
		}
		defer log.Close()
	}
	if status := f.complete([]string{"repro"}, args); status != 0 {
		return status
	}
	result, err := repro.Run(ctx, f.Config, log)
	if err != nil {
		return refuse("%v", err)
	}
	if status := publish(result.Summary, f.json); status != 0 {
		return status
	}
	return result.ExitStatus()
}
