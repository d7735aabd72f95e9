// Package published requires the libraries whose tests the benchmarks run.
package published

import (
	_ "github.com/go-chi/chi/v5/middleware"
	_ "github.com/hashicorp/golang-lru/v2/expirable"
	_ "github.com/sourcegraph/conc/pool"
	_ "golang.org/x/sync/errgroup"
	_ "golang.org/x/time/rate"
)
