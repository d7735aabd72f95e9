package campaign

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/racehunt/racehunt/internal/finding/baseline"
	"github.com/racehunt/racehunt/internal/finding/identity"
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// NoBaseline is the value of Config.Baseline that accepts nothing.
const NoBaseline = "off"

// loadBaseline reads the file that the user has named, or else the one in the first package's module.
func (r *run) loadBaseline(first build.Package) (err error) {
	r.baselinePath = r.Baseline
	switch {
	case r.Baseline == NoBaseline:
		return nil
	case r.Baseline == "" && first.Module.Dir == "" && r.UpdateBaseline:
		return fmt.Errorf("%s is in no module, so name the file to write with -baseline", first.ImportPath)
	case r.Baseline == "" && first.Module.Dir == "":
		return nil
	case r.Baseline == "":
		r.baselinePath = filepath.Join(first.Module.Dir, baseline.Name)
	}
	r.baseline, err = baseline.Load(r.baselinePath, r.Baseline == "" || r.UpdateBaseline)
	return err
}

// accepting returns the line by which the baseline accepts an entry, or "". Until the
// entry has been explained, only lines that do not name a conflict can. The caller holds the lock.
func (r *run) accepting(g *group, e *judge.Entry, explained bool, conflict []string) string {
	if g.isScenarios() || e.IsAdvice() || len(r.baseline.Entries) == 0 && !r.UpdateBaseline {
		return ""
	}
	t := g.targetOf(e)
	found := baseline.EntryOf(t.PackageName(), cmp.Or(e.Fault.Test, t.Name()), &e.Fault, identity.Place(t.Package, &e.Fault), e.Stall > 0, conflict)
	// A race is known by its two lines, and is the same bug however often it shows.
	if e.Search == plainSearch && (e.Fault.Kind != sched.Race || len(e.Fault.Where) == 0) {
		found = baseline.OfPlainRun(t.PackageName(), cmp.Or(e.Fault.Test, t.Name()), e.Fault.Kind, plainSigns(t.Package, &e.Fault))
	}
	known := explained || e.Status == judge.Open || !hasConflict(e)
	updates := r.UpdateBaseline && known && e.Status != judge.Open
	if updates || slices.ContainsFunc(r.baseline.Entries, func(line baseline.Entry) bool { return (known || line.Conflict == "") && line.Accepts(found) }) {
		return found.String()
	}
	return ""
}

var digits = regexp.MustCompile(`\d+`)

// maxWords is how much of a failure's output stands for it, if nothing else does.
const maxWords = 300

// plainSigns returns what tells a failure of the plain run from others of its test:
// its spec and the lines that printed. Failing those, it is what was printed, but for numbers.
func plainSigns(pkg build.Package, fault *wire.Fault) []string {
	signs := identity.Lines(pkg, fault)
	if fault.Spec != "" {
		signs = append(signs, strconv.Quote(fault.Spec))
	}
	if len(signs) > 0 || fault.Kind != sched.Assert {
		return signs
	}
	words := digits.ReplaceAllString(text.Squeeze(text.Uncoloured(fault.Message)), "0")
	if len(words) > maxWords {
		words = fmt.Sprintf("%s %.4x", text.Clip(words, maxWords), sha256.Sum256([]byte(words)))
	}
	return []string{words}
}

// hasConflict reports whether an explanation may tell more of an entry's cause than its fault does.
func hasConflict(e *judge.Entry) bool { return e.Search != plainSearch && e.Fault.Kind != sched.Race }

// mayAccept reports whether the baseline may accept an entry once its conflict is known.
func (r *run) mayAccept(g *group, e *judge.Entry) bool {
	if g.isScenarios() || e.IsAdvice() || !hasConflict(e) {
		return false
	}
	return r.UpdateBaseline || slices.ContainsFunc(r.baseline.Entries, func(line baseline.Entry) bool {
		return line.Conflict != "" && line.Package == g.target.PackageName() && line.Kind == e.Fault.Kind && (!line.Stall || e.Stall > 0)
	})
}

// baselineSetting stands for the accepted findings in a run's identity.
func (r *run) baselineSetting() string {
	if len(r.baseline.Entries) == 0 || r.UpdateBaseline {
		return ""
	}
	return fmt.Sprintf("%.4x", sha256.Sum256(baseline.File{Entries: r.baseline.Entries}.Bytes()))
}

// stale returns the entries that this run has looked for and not met.
func (r *run) stale(s *summary.Summary) (stale []baseline.Entry) {
	met := r.met(s)
	searched, unfinished := map[[2]string]bool{}, map[string]bool{}
	for _, t := range s.Tests {
		searched[[2]string{t.Package, t.Name}] = t.Reason == summary.Elsewhere ||
			(t.Verdict == summary.Pass || t.Verdict == summary.Uncontrolled) && t.Checked != summary.Unsearched
		unfinished[t.Package] = unfinished[t.Package] || t.Verdict == summary.Incomplete || t.Verdict == summary.Fail || t.Checked == summary.Unsearched
	}
	unaffected := map[string]bool{}
	for _, pkg := range s.Packages {
		unaffected[pkg.Name] = pkg.Unaffected
	}
	for _, e := range r.baseline.Entries {
		// An entry whose test is gone, or that has none, is known to be stale only after all of its package.
		all := r.Flags.Run+r.Flags.Skip == "" && slices.Contains(r.imports, e.Package) && !unfinished[e.Package] && s.Reason == ""
		searchedFor, listed := searched[[2]string{e.Package, wire.TopLevel(e.Test)}]
		if (searchedFor || all && !listed) && !unaffected[e.Package] && r.couldShow(e) && !slices.ContainsFunc(met, e.Accepts) {
			stale = append(stale, e)
		}
	}
	return stale
}

// couldShow reports whether the flags left e a chance, given that its test has run.
func (r *run) couldShow(e baseline.Entry) bool {
	switch {
	case r.Flags.Native, strings.Contains(r.Flags.Run+r.Flags.Skip, "/"): // only a part of the test, or of its schedules
		return false
	case e.Plain && !r.Plain:
		return false
	case e.Kind == sched.Leak && r.Search.Leaks == search.NoLeaks:
		return false
	}
	return !e.Stall || r.Search.Slack > 0
}

func (r *run) met(s *summary.Summary) []baseline.Entry {
	var met []baseline.Entry
	for _, line := range s.Accepted {
		if e, err := baseline.Parse(line); err == nil { // racehunt wrote it
			met = append(met, e)
		}
	}
	return met
}

// updateBaseline writes what this run has found, and keeps the entries that it did not look for.
func (r *run) updateBaseline(s *summary.Summary) error {
	stale, met := r.stale(s), r.met(s)
	entries := slices.DeleteFunc(slices.Clone(r.baseline.Entries), func(e baseline.Entry) bool { return slices.Contains(stale, e) })
	// One that needs no stall comes first, since it covers the one that does.
	for _, found := range met {
		if !slices.ContainsFunc(entries, func(e baseline.Entry) bool { return e.Accepts(found) }) {
			entries = append(entries, found)
			fmt.Fprintf(r.Stdout, "racehunt: accepting %s\n", text.Line(found.String()))
		}
	}
	r.baseline.Entries = entries
	dir, name := filepath.Split(r.baselinePath)
	if err := (&runfolder.Folder{Dir: filepath.Clean(dir)}).Write(name, r.baseline.Bytes()); err != nil {
		return fmt.Errorf("cannot write the baseline: %w", err)
	}
	fmt.Fprintf(r.Stdout, "racehunt: %s now accepts %s; commit it\n", text.Line(r.baselinePath), text.Counted(len(entries), "finding"))
	return nil
}
