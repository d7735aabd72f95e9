package main

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"

	"github.com/racehunt/racehunt/internal/campaign"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/text"
)

// What needs no schedules is left to plain go test: -list, and coverage. A worker
// thus has no coverage counters, which would be steps and would hide data races.

var coverFlags = []string{"cover", "covermode", "coverpkg", "coverprofile", "outputdir"}

// addPlainFlags defines the flags whose work plain go test does.
func (g *goFlags) addPlainFlags() {
	g.set.Func("list", "", pattern(new(string)))
	g.set.Bool("cover", false, "")
	for _, name := range coverFlags[1:] {
		g.set.String(name, "", "")
	}
}

// goTest runs plain go test with the build flags, any -race, and those that are named.
func (g *goFlags) goTest(ctx context.Context, packages []string, names ...string) (string, error) {
	toolchain, err := build.Find(ctx, "")
	if err != nil {
		return "", err
	}
	flags := g.among(append(names, "race")...)
	flags = append(flags, build.Flag{Name: "vet", Value: "off"}) // any checks are part of the worker's build
	out, err := toolchain.GoTest(ctx, g.into.Options, flags, packages, g.into.Args)
	return string(out), err
}

// listTests is -list.
func (g *goFlags) listTests(ctx context.Context, packages []string) int {
	out, err := g.goTest(ctx, packages, "list")
	fmt.Print(text.Text(out))
	if err != nil {
		fmt.Fprint(os.Stderr, text.Indent(err.Error(), ""))
		return refuse("the tests could not be listed")
	}
	return 0
}

// wantsCoverage follows go test, where the other flags imply -cover.
func (g *goFlags) wantsCoverage() (wanted bool) {
	for _, f := range g.among("cover", "covermode", "coverpkg", "coverprofile") {
		if wanted = true; f.Name == "cover" {
			wanted, _ = strconv.ParseBool(f.Value) // it has been parsed once
		}
	}
	return wanted
}

var coverageLine = regexp.MustCompile(`(?m)^(?:ok  )?\t(\S+)\t.*?(coverage: .*)$`)

// measureCoverage prints each package's coverage and writes any profile. It
// returns why the run cannot be a pass, if the tests failed.
func (g *goFlags) measureCoverage(ctx context.Context, cfg *campaign.Config) (problems []string) {
	fmt.Fprintln(cfg.Stderr, "racehunt: measuring coverage, in one plain run of the tests")
	out, err := g.goTest(ctx, cfg.Packages, slices.Concat(testFlags, coverFlags)...)
	if err != nil && ctx.Err() == nil {
		fmt.Fprint(os.Stderr, text.Indent(out+err.Error(), "    "))
		return []string{"the plain run that measures coverage failed"}
	}
	for _, match := range coverageLine.FindAllStringSubmatch(out, -1) {
		if cfg.Events != nil {
			cfg.Events.Say(match[1], text.Line(match[2])+"\n")
		} else {
			fmt.Fprintf(cfg.Stdout, "cover\t%s\t%s\n", text.Line(match[1]), text.Line(match[2]))
		}
	}
	return nil
}
