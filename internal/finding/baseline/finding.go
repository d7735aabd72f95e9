package baseline

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"

	"github.com/racehunt/racehunt/internal/finding/identity"
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// Of returns the entry for a finding of the hunt, or with plain for one of the plain run.
func Of(t *runner.Target, f *judge.Finding, plain bool, conflict []string) Entry {
	test := cmp.Or(f.Fault.Test, t.Name())
	// A race is known by its two lines, and is the same bug however often it shows.
	if plain && !KnownByPlace(&f.Fault) {
		return OfPlainRun(t.PackageName(), test, f.Fault.Kind, plainSigns(t.Package, &f.Fault))
	}
	return EntryOf(t.PackageName(), test, &f.Fault, identity.Place(t.Package, &f.Fault), f.Stall > 0, conflict)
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
