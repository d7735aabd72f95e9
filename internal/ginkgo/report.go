// Package ginkgo tells apart the specs of a Ginkgo suite, which all run as one test.
package ginkgo

import (
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A suite fails its test from one line. Only its output says which specs have failed.

var (
	specSummary = regexp.MustCompile(`(?m)^Summarizing \d+ Failures?:\n`)
	failedSpec  = regexp.MustCompile(`(?m)^ *\[(?:FAIL|Fail|PANICKED!|Panic!|TIMEDOUT|Timeout\.\.\.|ABORTED)\] (.*)\n *(.*\.go):(\d+)$`)
)

// Faults returns a fault for each spec that a test's output says has failed.
func Faults(test, output string) (faults []*wire.Fault) {
	output = text.Uncoloured(output)
	at := specSummary.FindStringIndex(output)
	if at == nil {
		return nil
	}
	for _, m := range failedSpec.FindAllStringSubmatch(output[at[1]:], -1) {
		name, file := text.Squeeze(strings.Replace(m[1], "[It] ", "", 1)), m[2]
		line, _ := strconv.Atoi(m[3]) // it is digits
		faults = append(faults, &wire.Fault{Kind: sched.Assert, Test: test, Spec: name,
			Where:   []wire.Frame{{Func: path.Base(file), File: file, Line: line}},
			Message: strings.TrimSpace("the spec \"" + name + "\" failed\n" + complaintOf(output[:at[0]], m[1]))})
	}
	return faults
}

var complaint = regexp.MustCompile(`(?s)\n  \[[A-Z]+\] (.*?)\n  In \[`)

// complaintOf returns what the report of a failed spec says.
func complaintOf(output, heading string) string {
	_, report, _ := strings.Cut(output, "\n"+heading+"\n")
	if m := complaint.FindStringSubmatch(report); m != nil {
		return m[1]
	}
	return ""
}

// BySpec returns the faults with a suite's one failure replaced by those of its specs.
func BySpec(faults []*wire.Fault, output string) (all []*wire.Fault) {
	for _, f := range faults {
		var specs []*wire.Fault
		if f.Kind == sched.Assert && f.Test != "" && strings.TrimSpace(f.Message) == "" {
			specs = Faults(f.Test, output)
		}
		if len(specs) == 0 {
			all = append(all, f)
			continue
		}
		for _, spec := range specs {
			spec.Stack, spec.Record = f.Stack, f.Record
		}
		all, output = append(all, specs...), "" // a process has only one suite
	}
	return all
}
