// Package sched decides which goroutine runs next, and what time it is.
//
// It is plain Go, but the overlay also compiles it into the worker's runtime,
// where it runs on the system stack and out of the race detector's sight. So it
// imports nothing, has no package initialisation, and avoids maps and copy,
// which report to the detector whatever the build flags say.
//
// Terms: a goroutine stops just before each visible operation, its pending op.
// Running that op and the code up to the next one is a step. A decision is a
// point between steps with more than one way to go on. A preemption leaves a
// goroutine that could have continued and did not offer to yield.
//
// Every schedule is the usual policy (see usual.go) plus a list of departures
// from it, the [Choice] values. Strategies make departures; a replay reads them.
package sched
