package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/text"
)

// What needs no schedules is left to plain go test: -list, vet and coverage. A worker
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

// plainFlags returns those that the plain run takes, besides the build flags. -v only says what racehunt prints.
func (g *goFlags) plainFlags() []build.Flag {
	flags := slices.DeleteFunc(g.among(slices.Concat(testFlags, coverFlags)...), func(f build.Flag) bool { return f.Name == "v" })
	if g.wantsCoverage() {
		flags = append(flags, build.Flag{Name: "covermode", Value: "atomic"}) // the race detector allows no other
	}
	return flags
}

// listTests is -list.
func (g *goFlags) listTests(ctx context.Context, packages []string) int {
	toolchain, err := build.Find(ctx, "")
	var out []byte
	if err == nil {
		out, err = toolchain.GoTest(ctx, g.into.Options, append(g.among("list", "race"), build.Flag{Name: "vet", Value: "off"}), packages, g.into.Args)
	}
	fmt.Print(text.Text(string(out)))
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
