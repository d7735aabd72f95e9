package campaign

import (
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/finding"
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
)

// A failure that was seen stays in the summary until a search has ruled on it,
// however often the run is stopped and resumed before that.

const unconfirmed = "the run ended before this failure could be confirmed in a new process"

// unjudged returns the failures that j has seen, now or before -resume, and has yet to rule on.
func (r *run) unjudged(j *job) (sightings []sighting) {
	j.carried = slices.DeleteFunc(j.carried, func(f summary.Finding) bool {
		return j.search.Judged(f.Schedule) || slices.ContainsFunc(j.search.Findings, func(again *judge.Finding) bool { return again.Fault.Signature() == f.Signature })
	})
	findings := slices.Clone(j.carried)
	for _, f := range j.search.Unjudged() {
		if t := j.targetOf(f); !r.isAccepted(t, f) {
			s := finding.Summarize(t, f)
			s.Caveat = unconfirmed
			findings = append(findings, s)
		}
	}
	for _, f := range findings {
		sightings = append(sightings, sighting{Finding: f, text: ending(f.Message) + "\n" + f.Caveat + "\n"})
	}
	return sightings
}

// seen returns all the failures that j shows, for a checkpoint. The caller holds the lock.
func (j *job) seen() (findings []summary.Finding) {
	for _, s := range slices.Concat(j.shown.sightings, j.shown.unjudged) {
		if !s.accepted && !s.duplicate {
			findings = append(findings, s.Finding)
		}
	}
	return findings
}

// withUnjudged adds to findings the unjudged failures that they do not tell already.
func withUnjudged(findings []sighting, jobs []*job) []sighting {
	for _, j := range jobs {
		for _, s := range j.shown.unjudged {
			told := slices.ContainsFunc(findings, func(f sighting) bool {
				placeless := s.Signature == s.Kind // it may be any fault of its test
				return f.Test == s.Test && (placeless && f.Subtest == s.Subtest || !placeless && f.Signature == s.Signature)
			})
			if !told {
				findings = append(findings, s)
			}
		}
	}
	return findings
}

// ending returns the last lines of a message, which may be all that a test logged. The summary keeps the rest.
func ending(message string) string {
	const most = 10
	lines := strings.Split(message, "\n")
	if len(lines) <= most {
		return message
	}
	return "...\n" + strings.Join(lines[len(lines)-most:], "\n")
}
