package search

import (
	"context"
	"errors"
)

type exhaustion struct{}

func (s *Search) exhaust(ctx context.Context, budget Budget) error {
	return errors.New("-strategy exhaustive is not built yet")
}
