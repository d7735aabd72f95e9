package os

func (f *File) rhIsOutput() bool { return f.name == "/dev/stdout" || f.name == "/dev/stderr" }
