// Package internal holds the source of racehunt's engine, so that a run can record
// which engine it was made by. The binary would not do: it differs with the folder
// that it was built in.
package internal

import "embed"

// Source is this folder.
//
//go:embed all:*
var Source embed.FS
