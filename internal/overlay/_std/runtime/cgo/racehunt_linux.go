package cgo

import _ "unsafe" // for go:linkname

// This gives the runtime the variable of that name in racehunt_linux.c.

//go:cgo_import_static x_racehunt_gate
//go:linkname x_racehunt_gate x_racehunt_gate
var x_racehunt_gate byte

//go:linkname rhGate runtime.rhGate
var rhGate = &x_racehunt_gate
