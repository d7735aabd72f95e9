package os

import "time"

func (f *File) rhIsOutput() bool { return f.name == "/dev/stdout" || f.name == "/dev/stderr" }

// File times are real on Windows.

func (*File) rhModifies()          {}
func rhMakes(string)               {}
func rhMakesFolder(string)         {}
func rhSetsTime(string, time.Time) {}
