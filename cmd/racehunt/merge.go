package main

import (
	"context"
	"flag"
	"fmt"

	"github.com/racehunt/racehunt/internal/runfolder/merge"
	"github.com/racehunt/racehunt/internal/runfolder/report"
)

const mergeUsage = `usage: racehunt merge [-json] -out DIR DIR...

Joins the folders of a run that was split with -shard. Counts add up, repeats of
a fault become one finding, and its smallest replay is kept. A shard that is
missing, repeated, unfinished or from another run is named, and the result is
then never a pass.

  -out DIR   the new folder; it must not hold a run already
  -json      print summary.json, and nothing else, on standard output

Examples:
  racehunt test -seed 7 -runs 10k -shard 0/2 -out shards/0 ./...
  racehunt test -seed 7 -runs 10k -shard 1/2 -out shards/1 ./...
  racehunt merge -out merged shards/*

Exit status: 0 nothing found, 1 a finding, 2 incomplete, or nothing to merge.
`

func runMerge(ctx context.Context, args []string) int {
	flags := flag.NewFlagSet("merge", flag.ContinueOnError)
	out, asJSON := flags.String("out", "", ""), flags.Bool("json", false, "")
	dirs, err := parseAmongOperands(flags, args)
	switch {
	case err != nil:
		return usageStatus(err, "merge", mergeUsage)
	case *out == "":
		return refuse("merge needs -out, a new folder for the result")
	case len(dirs) == 0:
		return refuse("name the shards' folders, as in racehunt merge -out merged shards/*")
	}
	result, err := merge.Folders(ctx, *out, dirs)
	if err != nil {
		return refuse("%v", err)
	}
	if !*asJSON {
		fmt.Print(report.Recap(result, *out))
	}
	return finish(result, *asJSON)
}
