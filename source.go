// Package racehunt holds the source that the racehunt command compiles on the
// user's machine: the built-in scenarios and the worker's side of the engine.
//
// To use racehunt from a test, see package harness.
package racehunt

import "embed"

// Module is this module's path.
const Module = "github.com/racehunt/racehunt"

// Source is the part of the module that a worker is built from.
//
//go:embed go.mod go.sum harness pairing registry scenarios
//go:embed internal/methods/calls internal/probe internal/sched internal/text internal/worker
var Source embed.FS
