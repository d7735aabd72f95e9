package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
)

// testFlags are go test's flags that say which tests run and how. A command
// defines those that it has, and then also takes them as -test.run and so on.
var testFlags = []string{"count", "cpu", "failfast", "fullpath", "list", "parallel", "run", "short", "shuffle", "skip", "timeout", "v"}

// pointless are go test's flags that make no sense here, by what to use instead.
var pointless = map[string][]string{
	"racehunt runs no benchmarks: use go test -bench":                          {"bench"},
	"racehunt runs only a fuzz test's seeds: use go test -fuzz to find more":   {"fuzz"},
	"racehunt's test binary runs only under racehunt: use go test for this":    {"c", "o", "exec", "n", "work"},
	"racehunt needs gc and its race detector: use go test for this":            {"asan", "msan", "compiler", "gccgoflags", "linkshared"},
	"a test runs many times here: use harness.Attach to keep a finding's file": {"artifacts"},
	"this would measure racehunt's scheduler: use go test for it":              {"blockprofile", "cpuprofile", "memprofile", "mutexprofile", "trace"},
}

// idle are go test's flags that do nothing without a pointless one, or whose work is done anyway.
var idle = []string{"a", "race", "benchmem", "benchtime", "fuzztime", "fuzzminimizetime", "blockprofilerate", "memprofilerate", "mutexprofilefraction"}

// switches are the pointless and idle flags that take no value.
var switches = []string{"a", "race", "benchmem", "c", "n", "work", "asan", "msan", "linkshared", "artifacts"}

// goFlags gives a command go test's flags, and go test's way of reading them.
type goFlags struct {
	set   *flag.FlagSet
	into  *runner.Flags
	given []build.Flag // all, in order, with GOFLAGS first
}

// newGoFlags adds the build flags to set.
func newGoFlags(set *flag.FlagSet, into *runner.Flags) *goFlags {
	g := &goFlags{set: set, into: into}
	for name, kind := range build.BuildFlags {
		g.define(name, kind.Bool, func(value string) error {
			into.GoFlags = append(into.GoFlags, build.Flag{Name: name, Value: value})
			return nil
		})
	}
	for _, name := range idle {
		g.define(name, slices.Contains(switches, name), func(string) error { return nil })
	}
	set.Func("C", "", g.chdir)
	set.BoolFunc("fullpath", "", func(value string) error {
		into.Args = append(into.Args, "-test.fullpath="+value)
		return nil
	})
	return g
}

func (g *goFlags) define(name string, isBool bool, set func(string) error) {
	if isBool {
		g.set.BoolFunc(name, "", set)
	} else {
		g.set.Func(name, "", set)
	}
}

// refusePointless makes the flags that cannot work here say so.
func (g *goFlags) refusePointless() {
	for advice, names := range pointless {
		for _, name := range names {
			g.define(name, slices.Contains(switches, name), func(value string) error {
				if value == "" || value == "false" || name == "compiler" && value == "gc" {
					return nil // the default, spelled out
				}
				return errors.New(advice)
			})
		}
	}
}

func (g *goFlags) chdir(dir string) error {
	if g.into.Chdir != "" {
		return errors.New("it may be given only once")
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	g.into.Chdir = dir
	return errors.Join(os.Chdir(dir), os.Setenv("PWD", absolute)) // PWD keeps a path's links as they were written
}

// parse reads GOFLAGS and then args, and returns the operands. As in go test, a
// flag that it does not know ends them, and goes to the test with what follows.
func (g *goFlags) parse(ctx context.Context, args []string) (operands []string, err error) {
	if err := g.parseGOFLAGS(ctx); err != nil {
		return nil, err
	}
	var own []string // the test's
	for len(args) > 0 {
		word := args[0]
		args = args[1:]
		f, hasValue := build.ParseFlag(word)
		isFlag, known := strings.HasPrefix(word, "-") && f.Name != "", g.lookup(f.Name)
		switch {
		case word == "--" && len(operands)+len(own) == 0:
			operands, args = args, nil
		case word == "--":
			own, args = slices.Concat(own, []string{word}, args), nil
		case !isFlag && len(own) == 0:
			operands = append(operands, word)
		case isFlag && f.Name == "args":
			own, args = append(own, args...), nil
		case isFlag && (f.Name == "h" || f.Name == "help"):
			return nil, flag.ErrHelp
		case !isFlag || known == nil:
			own = append(own, word)
		default:
			if !hasValue && !isBool(known) {
				if len(args) == 0 {
					return nil, fmt.Errorf("flag needs an argument: -%s", f.Name)
				}
				f.Value, args = args[0], args[1:]
			}
			if err := g.apply(known, f.Value); err != nil {
				return nil, err
			}
		}
	}
	g.into.Args = append(g.into.Args, own...)
	return operands, nil
}

func (g *goFlags) parseGOFLAGS(ctx context.Context) error {
	flags, err := build.GOFLAGS(ctx)
	for _, f := range flags {
		// Some flags there are for other go commands, and racehunt's -json is not go's.
		if known := g.lookup(f.Name); known != nil && f.Name != "json" && f.Name != "C" {
			if err := g.apply(known, f.Value); err != nil {
				return fmt.Errorf("GOFLAGS: %w", err)
			}
		}
	}
	return err
}

func (g *goFlags) lookup(name string) *flag.Flag {
	short := strings.TrimPrefix(name, "test.")
	if slices.Contains(slices.Concat(testFlags, idle, coverFlags, slices.Concat(slices.Collect(maps.Values(pointless))...)), short) {
		name = short
	}
	return g.set.Lookup(name)
}

func (g *goFlags) apply(f *flag.Flag, value string) error {
	if err := g.set.Set(f.Name, value); err != nil {
		return fmt.Errorf("invalid value %q for flag -%s: %w", value, f.Name, err)
	}
	g.given = append(g.given, build.Flag{Name: f.Name, Value: value})
	return nil
}

func isBool(f *flag.Flag) bool {
	b, ok := f.Value.(interface{ IsBoolFlag() bool })
	return ok && b.IsBoolFlag()
}

// among returns the flags that were given and have one of the names.
func (g *goFlags) among(names ...string) []build.Flag {
	return slices.DeleteFunc(slices.Clone(g.given), func(f build.Flag) bool { return !slices.Contains(names, f.Name) })
}

// last returns the value that a flag was given in the end, or "".
func (g *goFlags) last(name string) (value string) {
	for _, f := range g.among(name) {
		value = f.Value
	}
	return value
}

// programs returns how many of the cores -p lets test binaries use, or 0 without it.
func (g *goFlags) programs() int {
	n, _ := strconv.Atoi(g.last("p")) // the go command refuses anything else
	return min(max(n, 0), runtime.GOMAXPROCS(0))
}

// packages returns the patterns for the operands, which are packages or .go files.
func (g *goFlags) packages(operands []string) []string {
	switch {
	case len(operands) == 0:
		return []string{"."}
	case slices.ContainsFunc(operands, isGoFile):
		g.into.Files = operands
		return []string{build.Loose}
	}
	return operands
}

// isGoFile tells a file from a package whose name ends the same way, such as nats.go.
func isGoFile(name string) bool {
	info, err := os.Stat(name)
	return strings.HasSuffix(name, ".go") && err == nil && !info.IsDir()
}
