package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/search"
)

const goTest = "gotest"

var strategies = map[string]sched.Strategy{
	"auto": sched.Scripted, "random": sched.Random, "pct": sched.PCT, "pos": sched.POS, "surw": sched.SURW,
}

// slack is racehunt test's default.
const slack = 50 * time.Millisecond

// A bug is a test that some schedule fails.
type bug struct {
	name     string
	test     runner.Test
	blocking bool   // only a leak or a deadlock counts
	firstUse bool   // go test needs a new process for each run
	native   string // the plain test binary
}

func (b *bug) counts(f *judge.Finding) bool {
	return f.Unreplayable == "" && (!b.blocking || f.Fault.Kind == sched.Leak || f.Fault.Kind == sched.Deadlock)
}

var errFound = errors.New("found")

// search does what racehunt test does, up to the point of explaining a finding.
func (b *bug) search(ctx context.Context, strategy sched.Strategy, seed uint64, runs int, until time.Time) (attempt, error) {
	s := &search.Search{Test: b.test, Unit: search.Unit{Root: b.test.Name}, Options: search.Options{Seed: seed, Strategy: strategy, Runs: runs,
		Slack: slack, Leaks: search.AllLeaks, KeepGoing: b.blocking}}
	defer s.Close()
	s.Advanced = func([]byte) error {
		if slices.ContainsFunc(s.Findings(), b.counts) {
			return errFound
		}
		return nil
	}
	started, before := time.Now(), cpuSoFar()
	err := s.Advance(ctx, search.Budget{Workers: 1, Until: until})
	a := attempt{runs: s.Next, took: time.Since(started)}
	s.Close()
	a.cpu = cpuSoFar() - before
	if i := slices.IndexFunc(s.Findings(), b.counts); i >= 0 {
		a.found, a.runs = true, s.Findings()[i].Number
		return a, nil
	}
	return a, err
}

// hangTime is how long one native run may take before it counts as a deadlock.
const hangTime = 5 * time.Second

// repeatNatively makes n attempts with go test. They overlap,
// since goleak and hangs spend most of their time waiting.
func (b *bug) repeatNatively(ctx context.Context, c config, n int) ([]attempt, error) {
	attempts := make([]attempt, n)
	var group errgroup.Group
	for i := range attempts {
		group.Go(func() (err error) {
			if b.firstUse {
				attempts[i], err = b.loopNatively(ctx, c)
			} else {
				attempts[i], err = b.runNatively(ctx, c)
			}
			return err
		})
	}
	return attempts, group.Wait()
}

// loopNatively gives each run a process, until they have taken c.patience of CPU time.
func (b *bug) loopNatively(ctx context.Context, c config) (sum attempt, err error) {
	once := c
	once.runs = 1
	for !sum.found && sum.runs < c.runs && sum.cpu < c.patience && err == nil {
		var a attempt
		a, err = b.runNatively(ctx, once)
		sum = attempt{a.found, sum.runs + 1, sum.took + a.took, sum.cpu + a.cpu}
	}
	return sum, err
}

func (b *bug) runNatively(ctx context.Context, c config) (a attempt, err error) {
	limited, stop := context.WithCancel(ctx)
	defer stop()
	name := b.test.Name + checkedSuffix
	cmd := exec.CommandContext(limited, b.native, "-test.v", "-test.run=^"+name+"$",
		fmt.Sprint("-test.count=", c.runs), fmt.Sprint("-test.failfast=", !b.blocking))
	cmd.Env = append(cmd.Environ(), "GORACE=atexit_sleep_ms=0")
	output, err := cmd.StdoutPipe()
	if err != nil {
		return a, err
	}
	cmd.Stderr = cmd.Stdout
	started := time.Now()
	if err := cmd.Start(); err != nil {
		return a, err
	}
	hang := time.AfterFunc(hangTime, stop)
	a, gaveUp, err := b.watch(output, name, func() bool {
		hang.Reset(hangTime)
		return time.Since(started) < c.patience
	})
	hung := !hang.Stop()
	if a.took = time.Since(started); gaveUp || a.found {
		stop()
	}
	failed := cmd.Wait() != nil
	a.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	if a.runs == 0 && err == nil {
		err = fmt.Errorf("go test never started %s", name)
	}
	a.found = a.found || !gaveUp && (hung || failed && !b.blocking)
	return a, errors.Join(err, ctx.Err())
}

// watch counts the runs in go test's output until one fails, or more says to stop.
func (b *bug) watch(output io.Reader, name string, more func() bool) (a attempt, gaveUp bool, err error) {
	lines := bufio.NewScanner(output)
	for lines.Scan() {
		switch line := lines.Text(); {
		case line == "=== RUN   "+name:
			if !more() && a.runs > 0 {
				return a, true, nil
			}
			a.runs++
		case strings.Contains(line, "found unexpected goroutines"), strings.Contains(line, "all goroutines are asleep"),
			!b.blocking && strings.HasPrefix(line, "--- FAIL"):
			a.found = true
			return a, false, nil
		}
	}
	return a, false, lines.Err()
}
