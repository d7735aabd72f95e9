package build

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

// Loose is the import path of a package that is named by its .go files.
const Loose = "command-line-arguments"

// Options are the user's say in a build.
type Options struct {
	GoFlags []Flag   // from among BuildFlags, in order; they follow those in GOFLAGS
	Files   []string // those of package Loose
	Chdir   string   // the folder that -C has moved racehunt to
	Debug   bool     // keep debugging information, and do not optimise the package

	// Added are files that racehunt adds to the build: where each really is, by where it seems to be.
	Added map[string]string
}

// A Flag is one of the go command's.
type Flag struct{ Name, Value string }

func (f Flag) String() string { return "-" + f.Name + "=" + f.Value }

// ParseFlag splits a word such as -name=value. A flag with no value gets "true".
func ParseFlag(word string) (f Flag, hasValue bool) {
	f.Name, f.Value, hasValue = strings.Cut(strings.TrimLeft(word, "-"), "=")
	if !hasValue {
		f.Value = "true"
	}
	return f, hasValue
}

func words(flags []Flag) (words []string) {
	for _, f := range flags {
		words = append(words, f.String())
	}
	return words
}

// A FlagKind says how a build flag is written, and what it bears on.
type FlagKind struct {
	Bool   bool
	shapes bool // what the tests do
	adds   bool // to its earlier values, because each may be for other packages
}

// BuildFlags are the flags that are passed on to the go command.
var BuildFlags = map[string]FlagKind{
	"tags": {shapes: true}, "mod": {shapes: true}, "modfile": {shapes: true}, "overlay": {shapes: true},
	"pgo": {shapes: true}, "toolexec": {shapes: true}, "buildmode": {shapes: true},
	"asmflags": {shapes: true, adds: true}, "gcflags": {shapes: true, adds: true}, "ldflags": {shapes: true, adds: true},
	"p": {}, "vet": {}, "installsuffix": {}, "pkgdir": {},
	"trimpath": {Bool: true}, "buildvcs": {Bool: true}, "modcacherw": {Bool: true}, "x": {Bool: true},
}

// Shaping returns the flags that a build needs to behave as this one does.
func (o Options) Shaping() (flags []Flag) {
	for _, f := range o.GoFlags {
		kind := BuildFlags[f.Name]
		if !kind.adds {
			flags = slices.DeleteFunc(flags, func(earlier Flag) bool { return earlier.Name == f.Name })
		}
		if kind.shapes && (f.Value != "" || kind.adds) {
			flags = append(flags, f)
		}
	}
	return flags
}

// operands returns the patterns as the go command takes them.
func (o Options) operands(patterns ...string) []string {
	if slices.Equal(patterns, []string{Loose}) && len(o.Files) > 0 {
		return o.Files
	}
	return patterns
}

// flag returns the value that a flag has in the end.
func (t *Toolchain) flag(opts Options, name string) (value string) {
	for _, f := range slices.Concat(t.goFlags, opts.GoFlags) {
		if f.Name == name {
			value = f.Value
		}
	}
	return value
}

// workerFlags returns the flags that select a worker's files. Coverage is turned
// off, whatever GOFLAGS says, since its counters would be steps.
func (t *Toolchain) workerFlags(opts Options) []string {
	tags := strings.FieldsFunc(t.flag(opts, "tags"), func(r rune) bool { return strings.ContainsRune(`, '"`, r) })
	return append(words(opts.GoFlags), "-race", "-covermode=atomic", "-cover=false", "-tags="+strings.Join(append(tags, Tag), ","))
}

// GOFLAGS returns the flags that the environment, or go env -w, gives every go command.
func GOFLAGS(ctx context.Context) ([]Flag, error) {
	cmd := exec.CommandContext(ctx, "go", "env", "-json=false", "GOFLAGS")
	cmd.Env = append(cmd.Environ(), "GOTOOLCHAIN=local") // any version knows, so none is fetched
	out, _ := cmd.Output()                               // Find says what is wrong with the go command
	return splitGOFLAGS(string(out))
}

// A word of GOFLAGS may be in quotes, which count only at its start.
var goFlagsWord = regexp.MustCompile(`"([^"]*)"|'([^']*)'|(\S+)`)

func splitGOFLAGS(text string) (flags []Flag, err error) {
	for _, match := range goFlagsWord.FindAllStringSubmatch(text, -1) {
		word := match[1] + match[2] + match[3]
		if !strings.HasPrefix(word, "-") {
			return nil, fmt.Errorf(`GOFLAGS holds %q, which is no flag; quote a flag with spaces whole, as in GOFLAGS="'-ldflags=-s -w'"`, word)
		}
		f, _ := ParseFlag(word)
		flags = append(flags, f)
	}
	return flags, nil
}
