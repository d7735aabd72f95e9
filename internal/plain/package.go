package plain

import (
	"regexp"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/sched"
)

// A Package is what go test said of one. It survives JSON.
type Package struct {
	Name     string
	Tests    []*Test // with subtests, in the order in which they began
	Ended    bool
	Failed   bool
	Cached   bool   // nothing that its tests were built from, or read, has changed since they passed
	Unbuilt  string `json:",omitempty"` // the complaint of the compiler or of vet
	Coverage string `json:",omitempty"`
	Seconds  float64

	byName map[string]*Test
	open   []*Test
	output output // that belongs to no test
	died   bool   // a test's failure has ended the process
	told   bool   // of some failure
}

// A Test is a test or subtest. If it ran more than once, its worst run stands.
type Test struct {
	Name  string
	State sched.TestState

	parent    *Test
	output    output
	paused    bool
	running   int  // how many of its subtests have begun and not ended
	explained bool // a subtest has failed in this run, which fails it too
	since     time.Time
	patience  time.Duration
}

// A Failure is a test that went wrong, with what go test printed for it. One of the package itself has no Test.
type Failure struct {
	Test   string
	Output string
	// Besides says that another failure is reason enough for go test's verdict, so this may be only words.
	Besides bool
}

// Test returns the test of that name, or nil if it did not begin. p may be nil.
func (p *Package) Test(name string) *Test {
	if p == nil {
		return nil
	}
	return p.byName[name]
}

// Index makes Test work on a package that has come from JSON.
func (p *Package) Index() {
	p.byName = map[string]*Test{}
	for _, t := range p.Tests {
		p.byName[t.Name] = t
	}
}

// Passed returns the verdict on a test, or for "" on the package, if there is one. p may be nil.
func (p *Package) Passed(name string) (passed, known bool) {
	if p != nil && name == "" {
		return !p.Failed, p.Ended
	}
	t := p.Test(name)
	for t == nil && strings.Contains(name, "/") { // a subtest may get another name in each run
		name = name[:strings.LastIndexByte(name, '/')]
		t = p.Test(name)
	}
	if t == nil || !t.State.Over() || t.State == sched.Skipped {
		return false, false
	}
	return t.State != sched.Failed, true
}

// keptOutput is how much is kept from each end of a flood.
const keptOutput = 256 << 10

// An output is what was printed, less the middle of a flood.
type output struct {
	head, tail []byte
	cut        bool
}

func (o *output) add(text string) {
	if len(o.head) < keptOutput {
		o.head = append(o.head, text...)
		return
	}
	o.tail = append(o.tail, text...)
	if len(o.tail) > 2*keptOutput {
		o.tail, o.cut = append(o.tail[:0], o.tail[len(o.tail)-keptOutput:]...), true
	}
}

func (o *output) String() string {
	if o.cut {
		return string(o.head) + "\n(some output is left out)\n" + string(o.tail)
	}
	return string(o.head) + string(o.tail)
}

var framing = regexp.MustCompile(`(?m)^(?: *(?:=== (?:RUN|PAUSE|CONT|NAME) .*|--- (?:FAIL|PASS|SKIP): .* \([\d.]+s\))|PASS|FAIL(?:\t.*)?|exit status \d+)\n`)

// Words returns the output without go test's own lines about which test runs and how it ends.
func (f Failure) Words() string { return framing.ReplaceAllString(f.Output, "") }
