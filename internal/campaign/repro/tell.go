package repro

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/finding"
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runfolder/report"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/testlog"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// This file turns hunts into words and files.

// longStall is the need of a match that took a stall beyond -slack.
const longStall judge.Need = "long-stall"

// maxOthers is how many other faults are told. A broken package can have hundreds.
const maxOthers = 10

// An explanation gets half as long as the search, or else this long.
const leastExplainTime = 15 * time.Second

// tell prints what became of a hunt, and adds it to the summary.
func (r *run) tell(ctx context.Context, f located, h *hunt, took time.Duration) error {
	schedules, _ := h.runs()
	test := summary.Test{Package: f.pkg.ImportPath, Name: cmp.Or(h.Test, runner.MainName), Schedules: schedules, Seconds: took.Seconds(), Notes: h.notes}
	var explanations []string
	if h.match == nil {
		if why := h.unsearched(ctx); why != "" || ctx.Err() != nil {
			r.unchecked(ctx, f, why)
			return nil
		}
	}
	switch {
	case h.match != nil:
		explained, err := r.explain(ctx, *h.match, true)
		if err != nil {
			return err
		}
		r.Reproduced++
		if h.match.replayable() { // a schedule that there was no time to judge has not been counted
			test.Schedules = max(schedules, h.match.Number)
		}
		test.Name, test.Verdict, test.Reason = cmp.Or(explained.Summary.Subtest, explained.Summary.Test), summary.Fail, "reproduced: this is the failure that the log reports"
		if stall := time.Duration(explained.Summary.StallNS); stall > r.Search.Slack {
			test.Reason = fmt.Sprintf("reproduced, but only with a stall of %s, which is beyond -slack. So long a stall can break any time limit, so this does not show the cause.", text.Duration(stall))
		}
		if logged := h.Moved(&h.match.Fault); logged != "" {
			test.Reason += fmt.Sprintf(", if the code at %s has moved to %s", logged, runner.Place(h.match.Fault.Where))
		}
		explanations = []string{"\n" + explained.Text}
	case h.partlyUncontrolled() != "":
		test.Verdict, test.Reason = summary.Uncontrolled, "not reproduced; "+h.partlyUncontrolled()+". Tried:"+h.tried()
	default:
		test.Verdict, test.Reason = summary.Pass, "not reproduced. Tried:"+h.tried()
	}
	fmt.Fprint(r.Stdout, report.TestResult(test, explanations, false))
	r.addTest(test)
	return nil
}

// unchecked records that nothing can be said of a failure.
func (r *run) unchecked(ctx context.Context, f located, why string) {
	test := summary.Test{Package: f.pkg.ImportPath, Name: cmp.Or(f.Test, runner.MainName), Verdict: summary.Incomplete, Reason: why}
	if ctx.Err() != nil {
		test.Reason, r.Reason = "interrupted", "interrupted"
	} else {
		fmt.Fprint(r.Stdout, report.TestResult(test, nil, false))
	}
	r.Unchecked++
	r.addTest(test)
}

// addTest keeps one entry for each top-level test, however many of its failures the log has.
func (r *run) addTest(test summary.Test) {
	test.Name = wire.TopLevel(test.Name)
	r.Schedules += test.Schedules
	at := slices.IndexFunc(r.Tests, func(t summary.Test) bool { return t.Package == test.Package && t.Name == test.Name })
	if at < 0 {
		r.Tests = append(r.Tests, test)
		return
	}
	known := &r.Tests[at]
	known.Schedules, known.Seconds = known.Schedules+test.Schedules, known.Seconds+test.Seconds
	if known.Verdict != summary.Fail && test.Verdict != summary.Pass {
		known.Verdict, known.Reason = test.Verdict, test.Reason
	}
}

// explain writes a finding's files, proves it if that is wanted, and adds it to the summary unless it is there.
func (r *run) explain(ctx context.Context, s sighting, matches bool) (_ *finding.Explained, err error) {
	if r.folder == nil {
		if r.folder, err = runfolder.ClaimNew(cmp.Or(r.Results, "results"), "repro"); err != nil {
			return nil, err
		}
	}
	limited, cancel := context.WithTimeout(ctx, max(cmp.Or(r.Time, defaultTime)/2, leastExplainTime))
	defer cancel()
	explained, err := finding.Explain(limited, s.target, s.Finding, r.folder, r.Save && matches)
	if err != nil {
		return nil, err
	}
	if matches && r.Reproduced < r.Prove && explained.Case != nil && !s.strayed {
		lines, err := explained.Prove(ctx, s.target, r.folder)
		if err != nil {
			return nil, err
		}
		explained.Text += lines
	}
	f := &explained.Summary
	f.Matches = &matches
	if time.Duration(f.StallNS) > r.Search.Slack {
		f.Needs = append(f.Needs, string(longStall))
	}
	r.Findings = append(slices.DeleteFunc(r.Findings, s.is), *f)
	return explained, nil
}

func (s sighting) is(f summary.Finding) bool {
	return f.Package == s.target.PackageName() && f.Test == s.target.Name() && f.Signature == s.Fault.Signature()
}

// tellOthers lists the faults that were met on the way. They get replay files, but no time for shrinking.
func (r *run) tellOthers(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	told := 0
	for _, h := range r.hunts {
		for _, other := range h.others {
			if told == maxOthers || slices.ContainsFunc(r.Findings, other.is) {
				continue
			}
			explained, err := r.explain(ctx, other, false)
			if err != nil {
				return err
			}
			if told++; told == 1 {
				fmt.Fprintln(r.Stdout, "racehunt: other faults, which the log does not report; racehunt test explains them")
			}
			f := explained.Summary
			line := fmt.Sprintf("%s: %s%s: %s", cmp.Or(f.Subtest, f.Test), f.Kind, at(other.Fault.Where), testlog.Gist(f.Message))
			if len(f.Needs) > 0 {
				line += " (needs " + text.List(f.Needs, len(f.Needs)) + ")"
			}
			fmt.Fprint(r.Stdout, text.Indent(text.Line(line), "    "))
			r.addTest(summary.Test{Package: f.Package, Name: f.Test, Verdict: summary.Fail, Reason: "it has a fault that the log does not report"})
		}
	}
	return nil
}

func at(stack []wire.Frame) string {
	return strings.TrimSuffix(" at "+runner.Place(stack), " at ")
}

func (r *run) conclude(ctx context.Context, reported int) error {
	if err := r.tellOthers(ctx); err != nil {
		return err
	}
	r.Digest = fmt.Sprintf("%016x", 0) // the clock decides which schedules run, so there is nothing to compare
	r.Conclude()
	fmt.Fprintf(r.Stdout, "racehunt: reproduced %d of %s, seed %d\n", r.Reproduced, text.Counted(reported, "failure"), r.Seed)
	if r.folder == nil {
		return nil
	}
	fmt.Fprintf(r.Stdout, "racehunt: files are in %s\n", text.Line(r.folder.Dir))
	return report.WriteFiles(r.folder, r.Summary)
}
