package runtime

import "unsafe"

// RhForeignThreads reports whether the process has threads that Go did not start.
func RhForeignThreads() bool {
	const threadsField = 18
	var buffer [512]byte
	threads, _ := rhNumber(rhStatField(rhReadProc(&buffer, 0, "stat"), threadsField))
	return int32(threads) > mcount()-int32(extraMLength.Load()+extraMInUse.Load())
}

// rhThreadSleeps reports whether a thread waits for time or for another thread, as opposed to the disk or the guard.
func rhThreadSleeps(thread uint64) bool {
	var buffer [512]byte
	trap, blocked := rhNumber(rhReadProc(&buffer, thread, "syscall"))
	if !blocked || trap >= len(RhKernel.Traps) || RhKernel.Traps[trap]&RhSleeps == 0 {
		return false
	}
	state := rhStatField(rhReadProc(&buffer, thread, "stat"), 1)
	return len(state) > 0 && state[0] == 'S'
}

// rhReadProc returns the start of a file about a thread, or with 0 about the process.
func rhReadProc(buffer *[512]byte, thread uint64, name string) []byte {
	path := rhAppend(buffer[:0], "/proc/self/")
	if thread != 0 {
		var room [20]byte
		digits := itoa(room[:], thread)
		path = rhAppend(rhAppend(rhAppend(path, "task/"), slicebytetostringtmp(&digits[0], len(digits))), "/")
	}
	rhAppend(rhAppend(path, name), "\x00")
	fd := open(&buffer[0], _O_CLOEXEC, 0)
	if fd < 0 {
		return nil
	}
	n := read(fd, noescape(unsafe.Pointer(&buffer[0])), int32(len(buffer)))
	closefd(fd)
	return buffer[:max(n, 0)]
}

// rhAppend is append within the capacity, for a thread that must not allocate.
func rhAppend(to []byte, text string) []byte {
	for i := range len(text) {
		to = to[:len(to)+1]
		to[len(to)-1] = text[i]
	}
	return to
}

// rhStatField returns the text from a field on. They are counted from the bracket that ends the name.
func rhStatField(stat []byte, wanted int) (rest []byte) {
	field := 0
	for i, c := range stat {
		switch c {
		case ')':
			field = 0
		case ' ':
			if field++; field == wanted {
				rest = stat[i+1:]
			}
		}
	}
	return rest
}

// rhNumber returns the number that text starts with.
func rhNumber(text []byte) (n int, ok bool) {
	for _, c := range text {
		if c < '0' || c > '9' {
			break
		}
		n, ok = 10*n+int(c-'0'), true
	}
	return n, ok
}
