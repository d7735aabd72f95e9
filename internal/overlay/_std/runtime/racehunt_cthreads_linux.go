package runtime

import "unsafe"

var rhStatPath = [...]byte{'/', 'p', 'r', 'o', 'c', '/', 's', 'e', 'l', 'f', '/', 's', 't', 'a', 't', 0}

// rhForeignThreads reports whether the process has threads that Go did not start.
func rhForeignThreads() bool {
	const threadsField = 18 // counted from the bracket that ends the process's name
	var stat [512]byte
	fd := open(&rhStatPath[0], 0, 0)
	if fd < 0 {
		return false
	}
	n := read(fd, noescape(unsafe.Pointer(&stat[0])), int32(len(stat)))
	closefd(fd)
	field, threads := 0, int32(0)
	for _, c := range stat[:max(n, 0)] {
		switch {
		case c == ')':
			field, threads = 0, 0
		case c == ' ':
			field++
		case field == threadsField:
			threads = 10*threads + int32(c-'0')
		}
	}
	return threads > mcount()-int32(extraMLength.Load()+extraMInUse.Load())
}
