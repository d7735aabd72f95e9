package overlay

// worldHooks are the rows of the table that deal with files, pipes, the
// network and whatever else lies outside the process. Their proofs are in
// testdata/world.
var worldHooks = []Hook{
	{
		Name: "fields", Why: "a descriptor knows what is behind it", Proof: "TestPipe",
		Edits: []Edit{
			{File: "internal/poll/fd_poll_runtime.go", Find: `^\truntimeCtx uintptr`, Put: `$0; rh rhDesc`},
			{File: "os/file_unix.go", Find: `^\tstdoutOrErr +bool`, Put: `$0; rh rhFile`},
		},
	},
	{
		Name: "descriptor", Why: "sockets and pipes take steps, and wait on the scheduler, not the network poller", Proof: "TestPipe",
		Edits: []Edit{
			{File: "internal/poll/fd_poll_runtime.go", In: "pollDesc.prepare", First: `if pd.rh.virtual() { return pd.rh.prepare(mode, isFile) }`},
			{File: "internal/poll/fd_poll_runtime.go", In: "pollDesc.wait", First: `if pd.rh.virtual() { return pd.rh.wait(mode, isFile) }; rhWaitsOutside()`},
			{File: "internal/poll/fd_poll_runtime.go", In: "pollDesc.evict", First: `pd.rh.evict()`},
			{File: "internal/poll/fd_poll_runtime.go", In: "pollDesc.pollable", First: `if pd.rh.socket != nil { return true }`},
			{File: "internal/poll/fd_unix.go", In: "FD.Read", First: `if fd.rhEnter(rhReads) { defer rhLeave() }`},
			{File: "internal/poll/fd_unix.go", In: "FD.Write|FD.Close", First: `if fd.rhEnter(rhWrites) { defer rhLeave() }`, Matches: 2},
			{File: "internal/poll/fd_unix.go", In: "FD.Read|FD.Write", Find: `ignoringEINTRIO\(syscall.(Read|Write), fd.Sysfd, `, Put: `fd.rh$1(`, Matches: 2},
			{File: "internal/poll/fd_unix.go", In: "FD.destroy", Find: `fd.SysFile.destroy\(fd.Sysfd\)`, Put: `fd.rhDestroy()`},
			{File: "os/file_unix.go", In: "newFile", Find: `^\treturn f$`, Put: `f.rhClassify(kind);$0`},
			{File: "os/file_windows.go", In: "Pipe", First: `rhOutside("makes a pipe, which is not simulated on Windows")`},
		},
	},
	{
		Name: "descriptorlock", Why: "waiting for a descriptor's lock passes the baton", Proof: "TestTwoReaders",
		Edits: []Edit{
			{File: "runtime/sema.go", In: "poll_runtime_Semacquire", Find: `waitReasonSemacquire`, Put: `rhDescriptorWait()`},
		},
	},
	{
		Name: "deadline", Why: "deadlines are on the virtual clock", Proof: "TestDeadline",
		Edits: []Edit{
			{File: "internal/poll/fd_poll_runtime.go", In: "setDeadlineImpl", First: `if fd.rhEnter(rhDeadline) { defer rhLeave() }`},
			{File: "internal/poll/fd_poll_runtime.go", In: "setDeadlineImpl", Find: `if fd.pd.runtimeCtx == 0`,
				Put: `if fd.pd.rh.virtual() && fd.pd.pollable() { fd.pd.rh.setDeadline(d, mode); return nil }; $0`},
		},
	},
	{
		Name: "syscallwakes", Why: "a system call wakes those who wait for its pipe", Proof: "TestBlockingPipe",
		Edits: []Edit{
			{File: "syscall/zsyscall_darwin_amd64.go", In: "Close", First: `defer rhChanged()`},
			{File: "syscall/zsyscall_darwin_arm64.go", In: "Close", First: `defer rhChanged()`},
			{File: "syscall/syscall_unix.go", In: "Read|Write", First: `defer rhChanged()`, Matches: 2},
			{File: "syscall/syscall_linux.go", In: "Syscall6?", Find: `runtime_exitsyscall\(\)`, Put: `$0; rhReturned(trap)`, Matches: 2},
		},
	},
	{
		Name: "fifo", Why: "opening a FIFO waits for its other end", Proof: "TestFIFO",
		Edits: []Edit{
			{File: "os/file_unix.go", In: "openFileNolog", Find: `= open\(`, Put: `= rhOpen(`},
		},
	},
	{
		Name: "tcp", Why: "loopback and Unix sockets run in memory", Proof: "TestHTTPWindow",
		Edits: []Edit{
			{File: "net/sock_posix.go", In: "socket", First: `if rhControlled() { return rhSocket(ctx, net, family, sotype, ipv6only, laddr, raddr, ctrlCtxFn) }; rhNoteAddresses(nil, raddr)`},
			{File: "net/fd_posix.go", In: "netFD.setAddr", First: `if raddr == nil { rhNoteAddresses(laddr, nil) }`},
			{File: "net/fd_unix.go", In: "netFD.accept", First: `if fd.pfd.RhSocket() != nil { return fd.rhAccept() }`},
			{File: "net/ipsock.go", In: `supportsIPv\w+`, First: `if rhControlled() { return true }`, Matches: 3},
			{File: "net/mptcpsock_linux.go", In: "supportsMultipathTCP", First: `if rhControlled() { return false }`},
			{File: "net/dial.go", In: "Dialer.dualStack", First: `if rhControlled() { return false }`},
			{File: "internal/poll/fd_posix.go", In: "FD.Shutdown", First: `if fd.rhEnter(rhWrites) { defer rhLeave() }`},
			{File: "internal/poll/fd_posix.go", In: "FD.Shutdown", Find: `syscall.Shutdown\(fd.Sysfd, `, Put: `fd.rhShutdown(`},
			{File: "internal/poll/sockopt.go", Find: `syscall.SetsockoptInt\(fd.Sysfd, `, Put: `fd.rhSetOption(`},
			{File: "internal/poll/sockopt.go", Find: `syscall.SetsockoptLinger\(fd.Sysfd, `, Put: `fd.rhSetLinger(`},
		},
	},
	{
		Name: "copy", Why: "the kernel does not copy between descriptors", Proof: "TestCopy",
		Edits: []Edit{
			{File: "net/tcpsock_posix.go", In: "TCPConn.readFrom", First: `if rhControlled() { return genericReadFrom(c, r) }`},
			{File: "net/tcpsock_posix.go", In: "TCPConn.writeTo", First: `if rhControlled() { return genericWriteTo(c, w) }`},
			{File: "internal/poll/writev.go", In: "FD.Writev", First: `if fd.RhSocket() != nil { return fd.rhWritev(v) }`},
			{File: "os/file.go", In: "File.ReadFrom", Find: `f.readFrom\(`, Put: `f.rhReadFrom(`},
			{File: "os/file.go", In: "File.WriteTo", Find: `f.writeTo\(`, Put: `f.rhWriteTo(`},
		},
	},
	{
		Name: "resolver", Why: "localhost needs no resolver, and other names are outside", Proof: "TestLookup",
		Edits: []Edit{
			{File: "net/lookup.go", In: "Resolver.lookupIPAddr", Find: `resolverFunc := r.lookupIP`, Put: `if rhControlled() { return rhResolve(host, trace), nil }; $0`},
			{File: "net/lookup.go", In: "Resolver.LookupHost", Find: `return r.lookupHost`, Put: `if rhControlled() { return rhResolveHost(host), nil }; $0`},
			{File: "net/lookup.go", In: "Resolver.Lookup(CNAME|SRV|MX|NS|TXT|Addr)", First: `rhRemote("makes a DNS query")`, Matches: 6},
		},
	},
	{
		Name: "idleconns", Why: "no schedule inherits an idle HTTP connection", Proof: "TestNoInheritedConnection",
		Edits: []Edit{
			{File: "net/http/transport.go", In: "Transport.dialConn", First: `t.rhDialing()`},
		},
	},
	{
		Name: "socketcalls", Why: "messages and raw calls on a simulated socket are steps", Proof: "TestUDP",
		Edits: []Edit{
			{File: "internal/poll/fd_unix.go", In: `FD.Read(From|Msg)\w*`, First: `if fd.rhEnter(rhReads) { defer rhLeave() }`, Matches: 6},
			{File: "internal/poll/fd_unix.go", In: `FD.Write(To|Msg)\w*`, First: `if fd.rhEnter(rhWrites) { defer rhLeave() }`, Matches: 6},
			{File: "internal/poll/fd_unix.go", In: "FD.RawRead", First: `f, rhEntered := fd.rhEnterRaw(rhReads, f); if rhEntered { defer rhLeave() }`},
			{File: "internal/poll/fd_unix.go", In: "FD.RawWrite", First: `f, rhEntered := fd.rhEnterRaw(rhWrites, f); if rhEntered { defer rhLeave() }`},
			{File: "internal/poll/fd_posix.go", In: "FD.RawControl", First: `fd.rhExpose()`},
			{File: "internal/poll/sockopt.go", In: "FD.GetsockoptInt", First: `fd.rhLend()`},
		},
	},
	{
		Name: "rawsocket", Why: "a simulated socket is no file, and a raw one is not simulated", Proof: "TestSocketFromFile",
		Edits: []Edit{
			{File: "internal/poll/fd_unix.go", In: "FD.(Dup|Accept)", First: `fd.rhNeedsReal()`, Matches: 2},
			{File: "net/file.go", In: "File(Conn|Listener|PacketConn)", First: `rhOutside("makes a socket from a file")`, Matches: 3},
			{File: "syscall/syscall_unix.go", In: "Socket", First: `rhSocket(domain)`},
		},
	},
	{
		Name: "path", Why: "each operation on a path is one step", Proof: "TestStatThenMkdir",
		Edits: []Edit{
			fileStep("file.go", "OpenFile", `rhOpening(name, flag)`, 1),
			fileStep("file.go", "ReadFile", `rhOpening(name, O_RDONLY)`, 1),
			fileStep("file.go", "Readlink", `rhLook()`, 1),
			fileStep("file.go", "Mkdir", `rhChange(name); rhMakesFolder(name)`, 1),
			fileStep("file.go", "Chmod", `rhChange(name)`, 1),
			fileStep("file.go", "Rename", `rhChange(oldpath, newpath); rhMakes(oldpath); rhMakes(newpath)`, 1),
			fileStep("file.go", "Chdir", `rhChange()`, 1),
			fileStep("file_posix.go", "Chown|Lchown", `rhChange(name)`, 2),
			fileStep("file_posix.go", "Chtimes", `rhChange(name); rhSetsTime(name, mtime)`, 1),
			fileStep("file_unix.go", "Remove", `rhChange(name); rhMakes(name)`, 1),
			fileStep("file_unix.go", "Truncate", `rhChange(name); rhTruncates(name)`, 1),
			fileStep("file_unix.go", "Link|Symlink", `rhChange(newname); rhMakes(newname)`, 2),
			fileStep("file_windows.go", "Remove|Truncate", `rhChange(name)`, 2),
			fileStep("file_windows.go", "Link|Symlink", `rhChange(newname)`, 2),
			fileStep("path.go", "RemoveAll", `rhChange(path)`, 1),
			fileStep("tempfile.go", "CreateTemp|MkdirTemp", `rhChange()`, 2),
			fileStep("stat.go", "Stat|Lstat", `rhLook()`, 2),
			fileStep("dir.go", "ReadDir", `rhLook()`, 1),
			fileStep("getwd.go", "Getwd", `rhLook()`, 1),
			fileStep("root.go", "Root.OpenFile", `rhOpening(joinPath(r.Name(), name), flag)`, 1),
			fileStep("root.go", "Root.(Stat|Lstat|Readlink|ReadFile)", `rhLook()`, 4),
			fileStep("root.go", "Root.(Chmod|Chown|Lchown|Chtimes|Mkdir|MkdirAll|Remove|RemoveAll)", `rhChange(joinPath(r.Name(), name))`, 8),
			fileStep("root.go", "Root.(Rename|Link|Symlink)", `rhChange(joinPath(r.Name(), newname))`, 3),
		},
	},
	{
		Name: "file", Why: "so is each operation on an open file", Proof: "TestTornWrite",
		Edits: []Edit{
			openFileStep("file.go", "Read|ReadAt", "rhReads", 2),
			openFileStep("file.go", "Write|WriteAt|Seek|Chmod", "rhWrites", 4),
			openFileStep("file_posix.go", "Close|Truncate|Sync", "rhWrites", 3),
			openFileStep("dir.go", "Readdir|Readdirnames|ReadDir", "rhReads", 3),
			openFileStep("stat_unix.go", "Stat", "rhReads", 1),
		},
	},
	{
		Name: "removeall", Why: "others can get in between the removals of a tree", Proof: "TestWriterOutlivesTempDir",
		Edits: []Edit{
			{File: "os/removeall_at.go", In: "removeAllFrom", Find: `\w+ := remove(file|dir)at\(`, Put: `rhMidway(); $0`, Matches: 2},
		},
	},
	{
		Name: "filetime", Why: "a changed file's time is on the virtual clock, and syncing takes time", Proof: "TestFileTimes",
		Edits: []Edit{
			{File: "os/stat_linux.go", In: "fillFileStatFromSys", Find: `fs.modTime = .*`, Put: `$0; fs.rhStamped(name)`},
			{File: "os/stat_darwin.go", In: "fillFileStatFromSys", Find: `fs.modTime = .*`, Put: `$0; fs.rhStamped(name)`},
			{File: "os/file_unix.go", In: "openFileNolog", Find: `return f, nil`, Put: `f.rhOpened(flag); $0`},
			{File: "os/file_posix.go", In: "File.(write|pwrite)", First: `f.rhModifies()`, Matches: 2},
			{File: "os/file_posix.go", In: "File.Truncate", Find: `if e := f.pfd.Ftruncate`, Put: `f.rhModifies(); $0`},
			{File: "os/file_posix.go", In: "File.Sync", Find: `if e := f.pfd.Fsync`, Put: `rhSyncs(); $0`},
		},
	},
	{
		Name: "environment", Why: "reading and changing the environment are steps", Proof: "TestSetenvClobbered",
		Edits: []Edit{
			{File: "syscall/env_unix.go", In: "Getenv|Environ", First: `rhReadsEnv(); defer rhLeave()`, Matches: 2},
			{File: "syscall/env_unix.go", In: "Setenv|Unsetenv|Clearenv", First: `rhWritesEnv(); defer rhLeave()`, Matches: 3},
			{File: "syscall/env_windows.go", In: "Getenv|Environ", First: `rhReadsEnv(); defer rhLeave()`, Matches: 2},
			{File: "syscall/env_windows.go", In: "Setenv|Unsetenv|Clearenv", First: `rhWritesEnv(); defer rhLeave()`, Matches: 3},
		},
	},
	{
		Name: "log", Why: "writing a line of a log is a step", Proof: "TestRecordAfterUnlock",
		Edits: []Edit{
			{File: "log/log.go", In: "Logger.output", Find: `l.outMu.Lock\(\)`, Put: `rhPrints(&l.outMu); $0`},
			{File: "log/slog/handler.go", In: "commonHandler.handle", Find: `h.mu.Lock\(\)`, Put: `rhPrints(h.mu); $0`},
		},
	},
	{
		Name: "hints", Why: "what differs between processes is named", Proof: "TestHinted",
		Edits: []Edit{
			{File: "os/exec.go", In: "Getpid|Getppid", First: `rhHint("reads a process id")`, Matches: 2},
			{File: "os/sys.go", In: "Hostname", First: `rhHint("reads the machine's name")`},
		},
	},
	{
		Name: "subprocess", Why: "a subprocess is outside", Proof: "TestSubprocess",
		Edits: []Edit{
			{File: "syscall/exec_unix.go", In: "forkExec", First: `rhSubprocess()`},
			{File: "syscall/exec_unix.go", In: "Exec", First: `rhExec()`},
			{File: "os/exec_posix.go", In: "startProcess", Find: `^\tif runtime.GOOS != "windows" \{`, Put: `rhStarted(pid);$0`},
			{File: "syscall/exec_windows.go", In: "StartProcess", First: `rhSubprocess()`},
			{File: "os/exec.go", In: "Process.Wait", First: `p.rhAwait()`},
		},
	},
	{
		Name: "notify", Why: "the goroutines that receive signals are not controlled", Proof: "TestNotify",
		Edits: []Edit{
			{File: "os/signal/signal.go", In: "Notify|Stop|cancel", First: `defer rhDetach()()`, Matches: 3},
		},
	},
	{
		Name: "profilers", Why: "nor are those that write a profile or an execution trace", Proof: "TestProfilers",
		Edits: []Edit{
			{File: "runtime/pprof/pprof.go", In: "(Start|Stop)CPUProfile", First: `defer rhDetach()()`, Matches: 2},
			{File: "runtime/trace/trace.go", In: "Start|Stop", First: `defer rhDetach()()`, Matches: 2},
		},
	},
	{
		Name: "signal", Why: "sending a signal is outside", Proof: "TestSignal",
		Edits: append(append(inSyscallStubs("Kill", `rhSignal(sig)`), inSyscallStubs("Tgkill", `rhSignal(sig)`)...),
			Edit{File: "syscall/syscall_darwin.go", In: "Kill", First: `rhSignal(signum)`},
			Edit{File: "os/exec.go", In: "Process.Signal", First: `rhSignal(sig)`},
			Edit{File: "os/exec.go", In: "Process.Kill", First: `rhSignal(Kill)`}),
	},
}

// fileStep makes each of the functions in a file of package os one step.
func fileStep(file, functions, step string, matches int) Edit {
	return Edit{File: "os/" + file, In: functions, First: step + `; defer rhLeave()`, Matches: matches}
}

// openFileStep is fileStep for methods of os.File.
func openFileStep(file, methods, op string, matches int) Edit {
	return Edit{File: "os/" + file, In: "File.(" + methods + ")", First: `if f.rhEnter(` + op + `) { defer rhLeave() }`, Matches: matches}
}

// inSyscallStubs edits a function that package syscall generates for each
// platform, on Linux wherever there is a race detector.
func inSyscallStubs(function, first string) (edits []Edit) {
	for _, platform := range []string{"linux_amd64", "linux_arm64", "linux_loong64", "linux_ppc64le", "linux_riscv64", "linux_s390x"} {
		edits = append(edits, Edit{File: "syscall/zsyscall_" + platform + ".go", In: function, First: first})
	}
	return edits
}
