package app

import "sync/atomic"

// Hits gives racehunt methods a type to check.
type Hits struct{ n atomic.Int64 }

func (h *Hits) Add() int64 { return h.n.Add(1) }
