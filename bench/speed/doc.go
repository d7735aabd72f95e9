// Package speed measures the racehunt command against its baselines, as ratios
// within one run, and holds the checks of it that are too slow for make test.
package speed
