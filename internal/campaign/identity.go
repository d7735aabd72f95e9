package campaign

import (
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/racehunt/racehunt"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search"
)

// Strategies are the values of -strategy, apart from exhaustive.
var Strategies = map[string]sched.Strategy{
	"auto": sched.Scripted, "random": sched.Random, "pct": sched.PCT, "pos": sched.POS, "surw": sched.SURW,
}

// settings returns what was asked for that bears on the result, less the defaults.
func (r *run) settings() map[string]string {
	settings := map[string]string{}
	set := func(name string, value, usual any) {
		if text := fmt.Sprint(value); text != fmt.Sprint(usual) {
			settings[name] = text
		}
	}
	o := r.Search
	if len(r.Variants) > 0 {
		first := r.Variants[0]
		if set("-scenario", first.Scenario, ""); r.Matrix {
			set("-scenario", "all", "")
		}
		if !slices.ContainsFunc(r.Variants, func(v Variant) bool { return v.Name != first.Name }) {
			set("-variant", first.Name, "")
		}
		set("-iters", o.Workload.Iters, 0)
		set("-subagents", o.Workload.Subagents, 0)
	}
	for name, strategy := range Strategies {
		if strategy == o.Strategy {
			set("-strategy", name, "auto")
		}
	}
	if o.Exhaustive {
		set("-strategy", "exhaustive", "")
	}
	set("-bound", o.Bound-1, -1)
	set("-runs", o.Runs, 0)
	set("-time", r.Time, "0s")
	set("-slack", o.Slack, DefaultSlack)
	set("-leaks", o.Leaks, search.VaryingLeaks)
	set("-keep-going", o.KeepGoing, false)
	set("-native", r.Flags.Native, false)
	set("-run", r.Flags.Run, "")
	set("-skip", r.Flags.Skip, "")
	set("-short", r.Flags.Short, false)
	set("-v", r.Flags.Verbose, false)
	set("-tags", r.Flags.Tags, "")
	set("-args", fmt.Sprintf("%q", r.Flags.Args), "[]")
	set("packages", strings.Join(r.imports, " "), "")
	return settings
}

// sourceHash identifies the code under test. Unlike a worker's hash it is the
// same in any folder, as it must be for shards on different machines.
func (r *run) sourceHash(ctx context.Context) (string, error) {
	h := sha256.New()
	add := func(name string, text []byte) { fmt.Fprintf(h, "%q %d\n%s", name, len(text), text) }
	err := fs.WalkDir(racehunt.Source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := racehunt.Source.ReadFile(name)
		add(name, text)
		return err
	})
	if err != nil {
		return "", err
	}
	versions := map[string]bool{}
	for _, binary := range r.binaries() {
		info, err := buildinfo.ReadFile(binary)
		if err != nil {
			return "", err
		}
		versions[info.GoVersion] = true
	}
	fmt.Fprintln(h, slices.Sorted(maps.Keys(versions)))
	if len(r.imports) > 0 {
		err = r.toolchain.EachSource(ctx, r.Flags.Options, r.imports, add)
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:10]), err
}

// binaries returns the path of each package's worker.
func (r *run) binaries() map[string]string {
	binaries := map[string]string{}
	for _, j := range r.jobs {
		binaries[j.target.PackageName()] = j.target.Test.Binary
	}
	return binaries
}

// hashWorkers identifies each package's worker, into which a search's state holds offsets.
func (r *run) hashWorkers() (map[string]string, error) {
	hashes := map[string]string{}
	for pkg, binary := range r.binaries() {
		file, err := os.Open(binary)
		if err != nil {
			return nil, err
		}
		h := sha256.New()
		_, err = io.Copy(h, file)
		if file.Close(); err != nil {
			return nil, err
		}
		hashes[pkg] = fmt.Sprintf("%x", h.Sum(nil))
	}
	return hashes, nil
}
