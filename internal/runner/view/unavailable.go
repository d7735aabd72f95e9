//go:build !linux || !(amd64 || arm64)

package view

import (
	"errors"
	"os"
)

// Available reports whether this system can give views.
func Available() bool { return false }

// A Snapshot holds nothing here.
type Snapshot struct{}

// Preserve has nothing to do here.
func Preserve(string, []string) (*Snapshot, error) { return nil, nil }

// SocketTables returns no folder.
func (*Snapshot) SocketTables() string { return "" }

// A View cannot be had here.
type View struct{}

// New fails.
func New(Options) (*View, error) { return nil, errors.ErrUnsupported }

func (*View) Socket() *os.File       { return nil }
func (*View) Serve(int)              {}
func (*View) Keep()                  {}
func (*View) AllowSubprocesses(bool) {}
func (*View) Stopped() string        { return "" }
func (*View) Unsure() string         { return "" }
func (*View) Close()                 {}
