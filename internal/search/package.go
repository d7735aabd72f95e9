package search

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/racehunt/racehunt/internal/census"
	"github.com/racehunt/racehunt/internal/judge"
	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// A Package is what the searches of one package's tests share. It implements judge.Package.
type Package struct {
	census.Census
	Suite  *runner.Suite
	Ledger *judge.Ledger
	// Plain, if set, gives the plain run's verdict on a test, or for "" on the package.
	Plain func(test string) (passed, known bool)
	// PlainCached says that go test took that verdict from its cache.
	PlainCached bool
	// Saved holds schedules to try first, by top-level test; those of the whole package are under "".
	Saved map[string][]runner.Schedule

	timeAfter    map[string]time.Duration // set by Searches
	subprocesses sync.Map                 // the lines whose subprocess has been let through
}

// TakeCensus runs the census's next piece, in a run that has until end, unless that is zero.
// Its failures go into the ledger, for the search of their test to have judged.
func (p *Package) TakeCensus(ctx context.Context, options Options, end time.Time) error {
	if p.Suite.Uncontrolled != "" || p.Suite.Flags.Native {
		p.Done = true
		return nil
	}
	piece, err := p.RunPiece(ctx, p.Suite, end)
	if err == nil {
		p.enterFailures(piece, options)
	}
	return err
}

func (p *Package) enterFailures(piece *runner.Result, options Options) {
	for _, fault := range piece.Faults {
		owner := Unit{Role: OwnTest, Root: wire.TopLevel(fault.Test)}
		if !slices.Contains(p.Suite.Tests, owner.Root) {
			owner = Unit{Role: WholePackage}
		}
		p.Ledger.EnterOne(owner.Name(), judge.Case{Result: piece.About(fault), Number: 1, Usual: true, Foreign: options.Shard > 0})
	}
}

// PassedPlainly implements judge.Package.
func (p *Package) PassedPlainly(test string) (passed, known bool) {
	if p.Plain == nil {
		return false, false
	}
	return p.Plain(test)
}

// PlainIsFresh implements judge.Package.
func (p *Package) PlainIsFresh() bool { return !p.PlainCached }

// BootVaries implements judge.Package. Without a package, init and TestMain go their usual way.
func (p *Package) BootVaries() bool { return p != nil && p.Suite.BootVaries }
