package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/racehunt/racehunt/internal/methods"
	"github.com/racehunt/racehunt/internal/runfolder/summary"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/text"
)

// runsPerMethod is the default. It is more than a test gets, because the calls are searched too.
const runsPerMethod = 2000

// addMethods makes up tests for the packages' types.
func (r *run) addMethods(ctx context.Context, packages []build.Package) error {
	suites, failures := make([]*methods.Suite, len(packages)), make([]error, len(packages))
	options := *r.Methods
	if r.Time > 0 || r.defaultBudget { // the trial calls may take up to half of the time
		options.Budget = &methods.Budget{Total: cmp.Or(r.Time, DefaultTime) / 2}
	}
	var group errgroup.Group
	group.SetLimit(r.Workers)
	for i, pkg := range packages {
		if pkg.Error != nil {
			failures[i] = errors.New(pkg.Error.Err)
			continue
		}
		group.Go(func() error {
			suites[i], failures[i] = methods.Build(ctx, r.builder, r.toolchain, pkg, options)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	r.tookEarly = options.Budget.Spent() / time.Duration(max(min(r.Workers, len(packages)), 1))
	for i, pkg := range packages {
		switch suite := suites[i]; {
		case failures[i] != nil:
			r.buildFailed(r.addPackage(pkg), failures[i])
		case suite.Suite == nil:
			for _, note := range suite.Notes {
				r.say(pkg.ImportPath, text.Indent("note: "+note, ""))
			}
			r.say(pkg.ImportPath, fmt.Sprintf("?   \t%s\t[no type to check]\n", pkg.ImportPath))
			r.typeless = append(r.typeless, summary.Package{Name: pkg.ImportPath, Notes: suite.Notes})
		default:
			options := r.Search
			if options.Runs == 0 && r.Time == 0 {
				options.Runs = runsPerMethod * suite.Methods
			}
			g := r.addPackage(pkg)
			g.Notes = suite.Notes
			r.huntIn(g, suite.Suite, options)
		}
	}
	return nil
}
