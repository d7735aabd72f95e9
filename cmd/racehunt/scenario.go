package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/racehunt/racehunt/internal/campaign"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/scenarios"
)

// maxSubagents keeps a conversation well within the race detector's means.
const maxSubagents = 1000

func runScenario(ctx context.Context, args []string) int {
	f := newSearchFlags("")
	workload := &search.Workload{Subagents: 4}
	name, variant := f.String("scenario", "", ""), f.String("variant", "", "")
	f.Func("iters", "", count(&workload.Iters, 1e15))
	f.Func("subagents", "", count(&workload.Subagents, maxSubagents))
	f.addProveFlag(campaign.DefaultProve)
	packages, err := parseAmongOperands(f.FlagSet, args)
	switch {
	case err != nil:
		return usageStatus(err, "", usage)
	case *name == "":
		return refuse("name a scenario with -scenario, or put the command first, as in racehunt test -run X; see racehunt -help")
	case len(packages) > 0 && *name != "all":
		return refuse("unexpected %q: only -scenario all takes packages as well", packages[0])
	}
	if f.Variants, err = selectVariants(*name, *variant); err != nil {
		return refuse("%v", err)
	}
	if len(packages) > 0 {
		if err := f.addTestFlags().parseGOFLAGS(ctx); err != nil {
			return refuse("%v", err)
		}
	}
	f.Search.Workload, f.Matrix, f.Packages = workload, *name == "all", packages
	return f.hunt(ctx, nil, args)
}

// selectVariants returns one variant, by default fixed, or for "all" every one so named.
func selectVariants(scenario, variant string) (selected []campaign.Variant, err error) {
	if scenario != "all" && variant == "" {
		variant = "fixed"
	}
	var names, variants []string
	for _, s := range scenarios.All() {
		if names = append(names, s.Name); scenario != s.Name && scenario != "all" {
			continue
		}
		for _, v := range s.Variants {
			if !slices.Contains(variants, v.Name) {
				variants = append(variants, v.Name)
			}
			if variant == v.Name || variant == "" {
				selected = append(selected, campaign.Variant{Scenario: s.Name, Name: v.Name, Fails: v.Fails})
			}
		}
	}
	switch {
	case len(variants) == 0:
		return nil, fmt.Errorf("unknown scenario %q; use all or one of %s", scenario, joinNames(names))
	case len(selected) == 0:
		return nil, fmt.Errorf("unknown variant %q of %s; use one of %s", variant, scenario, joinNames(variants))
	}
	return selected, nil
}

const listUsage = `usage: racehunt list [-json]

Shows the built-in scenarios, their variants, and whether each should pass or fail.

Examples:
  racehunt list
  racehunt list -json | jq -r '.scenarios[].name'
`

func runList(_ context.Context, args []string) int {
	flags := flag.NewFlagSet("list", flag.ContinueOnError)
	asJSON := flags.Bool("json", false, "")
	if extra, err := parseAmongOperands(flags, args); err != nil {
		return usageStatus(err, "list", listUsage)
	} else if len(extra) > 0 {
		return refuse("unexpected %q: list takes no arguments", extra[0])
	}
	type entry struct {
		Name     string  `json:"name"`
		Summary  string  `json:"summary"`
		Expect   string  `json:"expect,omitempty"`
		Variants []entry `json:"variants,omitempty"`
	}
	var all []entry
	for _, s := range scenarios.All() {
		e := entry{Name: s.Name, Summary: s.Summary}
		for _, v := range s.Variants {
			e.Variants = append(e.Variants, entry{Name: v.Name, Summary: v.Summary, Expect: string(summary.Expectation(v.Fails))})
		}
		all = append(all, e)
	}
	if *asJSON {
		return printJSON(map[string]any{"scenarios": all})
	}
	table := tabwriter.NewWriter(os.Stdout, 16, 0, 2, ' ', 0)
	for _, s := range all {
		fmt.Fprintf(table, "%s: %s\n", s.Name, s.Summary)
		for _, v := range s.Variants {
			fmt.Fprintf(table, "  %s\t%s  %s\n", v.Name, v.Expect, v.Summary)
		}
	}
	if err := table.Flush(); err != nil {
		return refuse("%v", err)
	}
	return 0
}
