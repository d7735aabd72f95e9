package plain

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/testlog"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A Matcher knows one finding of the plain run again in the hunt.
type Matcher struct {
	fault  wire.Fault
	output string
	log    *testlog.Matcher
}

// NewMatcher returns that of one of Failure.Findings.
func NewMatcher(f *judge.Finding, t *runner.Target) *Matcher {
	log := logged(f.Fault.Test, f.Output, t)
	log.Signs = slices.DeleteFunc(log.Signs, func(sign testlog.Sign) bool {
		return sign.Kind != f.Fault.Kind || len(sign.Race) > 0 && !faultOf(sign).Same(&f.Fault)
	})
	return &Matcher{f.Fault, f.Output, testlog.NewMatcher(log, t.Package)}
}

// Matches reports whether the hunt's finding is that very failure.
func (m *Matcher) Matches(f *judge.Finding) bool {
	if m.fault.Spec != "" || f.Fault.Spec != "" {
		return m.fault.Same(&f.Fault)
	}
	sameRow := m.fault.Test == f.Fault.Test || f.Fault.Kind != sched.Assert
	return f.First != nil && sameRow && (m.log.Matches(f.First) || m.cameAfter(&f.Fault))
}

// cameAfter reports whether a check failed in the plain run too, before its test panicked or hung there.
func (m *Matcher) cameAfter(check *wire.Fault) bool {
	fatal := m.fault.Kind == sched.Panic || m.fault.Kind == sched.Deadlock
	i := slices.IndexFunc(check.Where, func(at wire.Frame) bool { return strings.HasSuffix(at.File, "_test.go") })
	if !fatal || check.Kind != sched.Assert || i < 0 {
		return false
	}
	messages, _, _ := strings.Cut(m.output, "panic: ")
	place := fmt.Sprintf(`\b%s:%d\b`, regexp.QuoteMeta(path.Base(check.Where[i].File)), check.Where[i].Line)
	return regexp.MustCompile(place).MatchString(text.Uncoloured(messages))
}

// Suspects reports whether a step is in code that the failure points to.
func (m *Matcher) Suspects(stack []wire.Frame) bool { return m.log.Suspects(stack) }
