package proof

import (
	"context"
	"errors"
	"os/exec"
)

// A proof runs in a private view. If the test cannot, only the user can have it really run.

func (b *bench) needsReal() bool { return b.stopped != "" && !b.real }

// runGuarded says what the test was stopped for, if it was. That completes "the test ...".
func (b *bench) runGuarded(cmd *exec.Cmd) (stopped string, err error) {
	switch {
	case b.real:
		return "", cmd.Run()
	case !b.target.Test.HasView():
		return "cannot be guarded on this system", nil
	}
	return b.target.Test.RunInView(cmd)
}

// withoutDeadline returns a context that only an interrupt ends, so that a real run gets to clean up.
func withoutDeadline(ctx context.Context) context.Context {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.Canceled) {
			cancel()
		}
	})
	return lasting
}

// untried returns the plainest patch, for the user to run.
func (b *bench) untried(ctx context.Context) Result {
	sentence := "the test " + b.stopped + ", so it was not run; -prove 1 really runs it, 20 times or more."
	result := Result{Sentence: "Not confirmed under go test: " + sentence}
	if patches, _ := b.patches(ctx); len(patches) > 0 && patches[0].finish() == nil { // the sentence holds with no patch too
		result.Patch = append(b.preface(sentence, patches[0]), patches[0].diff()...)
	}
	return result
}
