package proof

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/text"
)

const (
	runs     = 10
	reliable = 9 // of those, after which no other patch is tried
	enough   = 7 // for a patch to be kept
	usually  = 3 // failures without a patch, at most, of a test that usually passes

	// usualSleep outlasts what a busy machine does to the other goroutines.
	usualSleep = 20 * time.Millisecond
	// maxPauses is how many sleeps can still be kept in order by their lengths.
	maxPauses = 6
	// A test that sleeps for longer than this is too slow to run some tens of times.
	longestTest = 15 * time.Second
	// maxTime is for one proof, with its builds.
	maxTime = 2 * time.Minute
)

// A Result is what came of a proof.
type Result struct {
	Confirmed bool
	Sentence  string
	Patch     []byte // nil if none was needed, or none worked
}

// Prove tries to make plain go test -race fail as the case says.
func Prove(ctx context.Context, t *runner.Target, c *Case) Result {
	limited, cancel := context.WithTimeout(ctx, maxTime)
	defer cancel()
	result, err := prove(limited, t, c)
	switch {
	case err == nil || result.Confirmed:
		return result
	case errors.Is(limited.Err(), context.Canceled):
		err = errors.New("the run was interrupted")
	case limited.Err() != nil:
		err = errors.New("the time ran out")
	}
	why, _, _ := strings.Cut(err.Error(), "\n")
	return Result{Sentence: "Not confirmed under go test: " + why + "."}
}

func prove(ctx context.Context, t *runner.Target, c *Case) (best Result, err error) {
	switch {
	case c.Obstacle != "":
		return best, errors.New(c.Obstacle)
	case t.Package.Module.Dir == "":
		return best, errors.New("the package is in no module")
	case slices.ContainsFunc(t.Flags.GoFlags, func(f build.Flag) bool { return f.Name == "overlay" }):
		return best, errors.New("a patch cannot change the files of an -overlay")
	case c.Elapsed > longestTest:
		return best, errors.New("the test sleeps for " + text.Duration(c.Elapsed) + ", which is too long to run it often")
	}
	b := &bench{Case: c, target: t}
	if b.dir, err = os.MkdirTemp(t.Test.Scratch, "proof"); err != nil {
		return best, err
	}
	defer os.RemoveAll(b.dir)
	if err := b.locate(ctx); err != nil {
		return best, err
	}
	defer func() {
		if best.Confirmed && !b.isUsersCommand() {
			best.Sentence += " The command: " + b.command()
		} else if b.needsReal() && !best.Confirmed {
			best, err = b.untried(ctx), nil
		}
	}()
	plain, err := b.measure(ctx, &patch{})
	switch {
	case err != nil:
		return best, err
	case plain.same <= usually && plain.failed > usually:
		return best, fmt.Errorf("with no patch it already fails %s of %d, mostly in another way", text.Counted(plain.failed, "run"), runs)
	case plain.same < reliable:
		b.longest = plain.longest
		best, err = b.bestPatch(ctx, plain)
	}
	if !best.Confirmed && plain.same > usually {
		flags := ""
		if order := c.Schedule.Scope.Shuffle; order != "" {
			flags = "-shuffle=" + order
		}
		best = unpatched(plain, flags)
	}
	// Many runs that take long would pass for a hang.
	if !best.Confirmed && c.Lucky && !c.Symptom.Hangs && c.Elapsed < sleepy && ctx.Err() == nil {
		return b.tryLuck(ctx)
	}
	return best, err
}

// locate finds the go command for the package, and the folders that a patch may change.
func (b *bench) locate(ctx context.Context) (err error) {
	pkg := b.target.Package
	dir := pkg.Dir
	b.blank = patch{root: pkg.Module.Dir, bubble: b.Bubble}
	if len(b.target.Flags.Files) > 0 { // they are named from here
		dir = ""
	} else if strings.Contains(filepath.Base(pkg.Module.Dir), "@v") { // go refuses an overlay in the module cache
		b.blank.origin, b.blank.root = pkg.Module.Dir, filepath.Join(b.dir, "module")
		if err := os.CopyFS(b.blank.root, os.DirFS(pkg.Module.Dir)); err != nil {
			return err
		}
		dir = b.blank.root
	}
	if b.toolchain, err = build.Find(ctx, dir); err != nil {
		return err
	}
	modules, _ := b.toolchain.MainModules(ctx, b.target.Flags.Options) // the build will say what is wrong
	for _, module := range modules {
		if module.Dir != "" {
			b.blank.beside = append(b.blank.beside, module.Dir)
		}
	}
	return nil
}

// luckyCount is enough for odds of one in a few thousand.
const luckyCount = 10_000

// tryLuck repeats the unpatched test, since no sleep changes a random number.
func (b *bench) tryLuck(ctx context.Context) (Result, error) {
	b.repeated = true
	t, err := b.measure(ctx, &patch{})
	if err == nil && t.same < enough {
		err = errors.New("it depends on chance, which no sleep changes, and repeating the test did not often show it")
	}
	if err != nil {
		return Result{}, err
	}
	return unpatched(t, fmt.Sprint("-count=", luckyCount, " -failfast")), nil
}

// unpatched returns the result for a test that fails under those flags alone.
func unpatched(t tally, flags string) Result {
	if flags != "" {
		flags += " and "
	}
	return Result{Confirmed: true, Sentence: fmt.Sprintf("Confirmed under go test: with %sno patch it fails %s of %d.", flags, text.Counted(t.same, "run"), runs)}
}

// bestPatch tries patches until one is reliable.
func (b *bench) bestPatch(ctx context.Context, plain tally) (best Result, err error) {
	patches, err := b.patches(ctx)
	most := plain.same
	for _, p := range patches {
		var patched tally
		if err = p.finish(); err == nil {
			patched, err = b.measure(ctx, p)
		}
		if err != nil && ctx.Err() == nil {
			err = fmt.Errorf("the patch could not be built: %s", text.Squeeze(err.Error()))
		}
		if err != nil || patched.same <= most {
			continue
		}
		most = patched.same
		if most >= enough {
			sentence := fmt.Sprintf("with %s it fails %s of %d, and %d without.", text.List(p.deeds, maxPauses), text.Counted(most, "run"), runs, plain.same)
			best = Result{Confirmed: true, Sentence: "Confirmed under go test: " + sentence, Patch: append(b.preface(sentence, p), p.diff()...)}
		}
		if most >= reliable {
			break
		}
	}
	if err == nil && !best.Confirmed {
		err = fmt.Errorf("it did not often fail in this way with the %s tried", strings.Replace(text.Counted(len(patches), "patch"), "patchs", "patches", 1))
	}
	return best, err
}

// isUsersCommand reports whether the proof ran the very tests that the user asked for, in the same way.
func (b *bench) isUsersCommand() bool {
	scope, given := b.Schedule.Scope, b.target.Flags
	return b.Run == given.Run && b.Skip == given.Skip && !b.repeated && max(scope.Count, 1) == max(given.Count, 1) &&
		scope.CPU == given.CPU && scope.Parallel == given.Parallel && scope.Shuffle == given.Shuffle && scope.Specs == ""
}

// command returns the go test command of the proof, for the module's root.
func (b *bench) command() string {
	dir, err := filepath.Rel(b.target.Package.Module.Dir, b.target.Package.Dir)
	if err != nil {
		dir = "..."
	}
	words := []string{"go", "test", "-race", strings.TrimSuffix("./"+filepath.ToSlash(dir), "/.")}
	for _, f := range slices.Concat(b.target.Flags.Shaping(), b.testFlags()) {
		words = append(words, text.ShellWord(f.String()))
	}
	for i, arg := range b.args() {
		if i == 0 {
			words = append(words, "-args")
		}
		words = append(words, text.ShellWord(arg))
	}
	return text.Line(strings.Join(words, " "))
}

// preface returns the words above a diff, which patch and git apply skip.
func (b *bench) preface(sentence string, p *patch) []byte {
	apply, root := "patch -p1", "the module's root"
	if p.above() != "" {
		apply += " -d " + p.above()
	}
	if p.origin != "" {
		root = "the root of a copy of " + text.Line(filepath.Base(p.origin))
	}
	return fmt.Appendf(nil, "This patch only makes likely what a busy machine can do by itself.\n%s: %s\nApply it with %s in %s, and run:\n\n\t%s\n\n",
		text.Line(b.target.Name()), text.Line(sentence), apply, root, b.command())
}

// TooManyPauses says why no patch is tried for a failure that needs so many.
func TooManyPauses(n int) error {
	return fmt.Errorf("it takes %d pauses, which is too many to keep in order with sleeps", n)
}

// patches returns those worth trying, the plainest first.
func (b *bench) patches(ctx context.Context) (all []*patch, err error) {
	allowance, err := b.allowance(ctx)
	if err != nil {
		return nil, err
	}
	needed := slices.DeleteFunc(slices.Clone(b.Pauses), func(p Pause) bool { return p.Optional })
	if len(needed) == 0 && len(b.Choices) == 0 {
		needed = b.Pauses[max(len(b.Pauses)-1, 0):]
	}
	deciding := slices.DeleteFunc(slices.Clone(b.Pauses), func(p Pause) bool { return !p.Decides })
	add := func(pauses []Pause, stall time.Duration, once bool) {
		if !once {
			pauses = oneForEachSpot(pauses)
		}
		if len(pauses) > maxPauses {
			return
		}
		p := b.patch(pauses, stall, allowance, once)
		if len(p.deeds) > 0 && !slices.ContainsFunc(all, func(other *patch) bool { return slices.Equal(other.deeds, p.deeds) }) {
			all = append(all, p)
		}
	}
	for _, once := range []bool{false, true} {
		for _, pauses := range [][]Pause{needed, b.Pauses, deciding} {
			add(pauses, b.Stall, once)
		}
	}
	if b.Stall > 0 {
		add(needed, max(b.Stall, lucklessStall), true)
	}
	switch {
	case len(all) > 0:
	case len(b.Pauses) > maxPauses:
		err = TooManyPauses(len(b.Pauses))
	case len(b.Pauses) > 0 && allowance == 0:
		err = errors.New("any sleep would make a timer fire that the finding does not need")
	default:
		err = errors.New("there is no line of the program at which a sleep would bring it about")
	}
	return all, err
}

// oneForEachSpot keeps the last of the pauses that one sleep would serve, such as those of a pool's workers.
func oneForEachSpot(pauses []Pause) (kept []Pause) {
	for _, p := range pauses {
		if len(p.Spots) > 0 {
			alike := func(other Pause) bool {
				return other.Spots[0].Line == p.Spots[0].Line && other.Spots[0].Side == p.Spots[0].Side
			}
			kept = append(slices.DeleteFunc(kept, alike), p)
		}
	}
	return kept
}

// patch gives each pause a longer sleep than the one before, so that they end in order.
func (b *bench) patch(pauses []Pause, stall, allowance time.Duration, once bool) *patch {
	p := new(b.blank)
	for i, pause := range pauses {
		// One goroutine's sleeps add up, so all together get no more than the allowance.
		share := allowance * time.Duration(2*(i+1)) / time.Duration(len(pauses)*(len(pauses)+1))
		length := usualSleep * time.Duration(i+1)
		if stall > 0 {
			length = stall*5/4 + stallMargin*time.Duration(i+1)
		}
		p.pause(pause, length, share, once)
	}
	for _, c := range b.Choices {
		p.prefer(c)
	}
	return p
}

// lucklessStall is for a failure whose short stall was enough only with luck, as with a
// random timeout. With its margins it comes to the 50 ms that -slack allows by default.
const lucklessStall = 36 * time.Millisecond

// stallMargin is for a timer that itself fires late.
const stallMargin = 5 * time.Millisecond

// allowances are the lengths of time that are looked at for timers.
var allowances = []time.Duration{2 * time.Second, 180 * time.Millisecond, 45 * time.Millisecond, 9 * time.Millisecond, 900 * time.Microsecond}

// allowance returns how long the pauses may last in all, without a timer firing
// meanwhile that did not in the failing run. A long enough sleep fails any test.
func (b *bench) allowance(ctx context.Context) (time.Duration, error) {
	if b.Stall > 0 || len(b.Pauses) == 0 {
		return allowances[0], nil
	}
	lab := &runner.Runner{Test: b.target.Test}
	defer lab.Close()
	for _, allowance := range allowances {
		schedule := b.Schedule
		schedule.Plan.Slack = int64(allowance) // the records then say wherever a timer is that near
		r, err := lab.Run(ctx, schedule, runner.Steps)
		if err != nil {
			return 0, err
		}
		step, near := 0, false
		for _, at := range r.Records {
			if !at.Op.IsMark() {
				step++
			}
			near = near || at.Flags&sched.TimerReady != 0 && slices.ContainsFunc(b.Pauses, func(p Pause) bool { return p.From <= step && step <= p.To })
		}
		if !near {
			return allowance, nil
		}
	}
	return 0, nil
}
