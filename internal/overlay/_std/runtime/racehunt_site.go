package runtime

import (
	rhsched "internal/runtime/racehunt/sched"
	"internal/stringslite"
	"unsafe"
)

// Whether an operation is a step depends on who performs it. Most of the
// standard library synchronises only to guard caches of its own. Switching
// there would find nothing, and would make a schedule depend on which caches
// earlier schedules had filled.

type rhRole uint8

const (
	rhUnjudged rhRole = iota
	rhProgram         // its operations are steps
	rhConduit         // acts for its caller, who decides
	rhContext         // acts for its caller, and is a step whoever that is
	rhLibrary         // its operations are no steps
	rhRuntime         // like rhLibrary, even when it yields
	rhBorder          // like rhRuntime; past it, frame pointers may lead into C
)

// rhRoles lists paths under GOROOT/src by prefix; the first match counts.
var rhRoles = [...]struct {
	prefix string
	role   rhRole
}{
	{"runtime/racehunt_", rhConduit},
	{"runtime/chan.go", rhConduit},
	{"runtime/select.go", rhConduit},
	{"runtime/proc.go", rhConduit},
	{"runtime/time.go", rhConduit},
	{"runtime/panic.go", rhConduit},
	{"runtime/asm_", rhConduit},
	{"runtime/cgocall.go", rhBorder},
	{"runtime/", rhRuntime},
	{"sync/", rhConduit},
	{"internal/sync/hashtriemap.go", rhConduit},
	{"internal/sync/racehunt", rhConduit},
	{"expvar/", rhConduit},
	{"time/sleep.go", rhConduit},
	{"time/tick.go", rhConduit},
	{"reflect/value.go", rhConduit},
	{"context/", rhContext},
	{"io/pipe.go", rhContext},
	{"net/pipe.go", rhContext},
	{"net/http/", rhProgram},
	{"net/rpc/", rhProgram},
	{"database/sql/", rhProgram},
}

// rhOutlets are how a program reaches the clock, the environment and its log.
// They are conduits for those operations, and for no others.
var rhOutlets = [...]string{"time/time.go", "os/env.go", "syscall/env_", "syscall/racehunt", "log/"}

// An rhView is one of the ways to give a file its role.
type rhView uint8

const (
	rhForSteps    rhView = iota // rhRoleOf
	rhForOwnSteps               // rhOwnRoleOf
	rhForBooks                  // rhBooksRoleOf
	rhForChance                 // rhChanceRoleOf
)

var rhSites struct {
	std   string // GOROOT/src/, as file names have it
	cache [1 << 14]rhJudged
	// ousted keeps those that have lost their place there. To judge one again takes long in a large function.
	ousted [1 << 16]rhJudged
}

// rhJudged holds a frame's roles, as far as they have been asked for.
type rhJudged struct {
	site  uint32
	roles [4]rhRole // by view
}

func rhCacheFor(pc uintptr) *rhJudged { return &rhSites.cache[pc*0x9e3779b97f4a7c15>>50] }

func (j *rhJudged) makeRoomFor(site uint32) {
	old := *j
	if old.site == site {
		return
	}
	*j = rhJudged{site: site}
	if old.site != 0 {
		if kept := rhSites.ousted[uint16(site)]; kept.site == site {
			*j = kept
		}
		rhSites.ousted[uint16(old.site)] = old
	}
}

// rhKnownRole is rhFrameRole as far as the cache goes. It is small enough to be inlined.
func rhKnownRole(pc uintptr, view rhView) rhRole {
	if j := rhCacheFor(pc); j.site == rhOffset(pc) {
		return j.roles[view]
	}
	return rhUnjudged
}

// rhFrameRole returns the role of the frame that returns to pc.
func rhFrameRole(pc uintptr, view rhView) rhRole {
	role := rhKnownRole(pc, view)
	if role == rhUnjudged {
		systemstack(func() {
			j := rhCacheFor(pc)
			j.makeRoomFor(rhOffset(pc))
			if j.roles[view] == rhUnjudged {
				j.roles[view] = rhRoleAt(pc, [...]func(string) rhRole{rhRoleOf, rhOwnRoleOf, rhBooksRoleOf, rhChanceRoleOf}[view])
			}
			role = j.roles[view]
		})
	}
	return role
}

// rhFrame is what a frame pointer points to.
type rhFrame struct {
	caller   *rhFrame
	returnTo uintptr
}

//go:nosplit
func rhOwnFrame(fp uintptr) *rhFrame { return *(**rhFrame)(unsafe.Pointer(&fp)) }

// rhSite finds who is performing op, and whether that makes it a step.
//
//go:noinline
func rhSite(op rhsched.Op) (site uint32, visible bool) {
	// These affect the world outside, whoever performs them.
	always := op >= rhsched.OpFileRead || op == rhsched.OpReturn
	visible = always
	throughOutlet, faint := op >= rhsched.OpEnvRead && op <= rhsched.OpNow, op.Faint()
	view := rhForSteps
	if throughOutlet {
		view = rhForOwnSteps
	}
	var outermost uintptr
	for frame := rhOwnFrame(getfp()); frame.caller != nil; frame = frame.caller {
		pc := frame.returnTo
		outermost = pc
		role := rhKnownRole(pc, view)
		if role == rhUnjudged {
			role = rhFrameRole(pc, view)
		}
		if faint && !throughOutlet && role != rhLibrary {
			role = rhFrameRole(pc, rhForOwnSteps)
		}
		switch {
		case role == rhProgram:
			return rhOffset(pc), true
		case role == rhContext:
			visible = true
		case role == rhBorder:
			return rhSiteOfC(), visible
		case role != rhConduit && !always:
			return rhOffset(pc), visible || role == rhLibrary && op == rhsched.OpYield
		}
	}
	return rhOffset(outermost), true
}

// rhSiteOfC finds who has called C, past the wrapper that cgo wrote.
func rhSiteOfC() uint32 {
	var pcs [16]uintptr
	n := callers(1, pcs[:])
	for i, pc := range pcs[:n-1] {
		if rhFrameRole(pc, rhForSteps) == rhProgram {
			return rhOffset(pcs[i+1])
		}
	}
	return rhOffset(pcs[n-1])
}

func rhOffset(pc uintptr) uint32 { return uint32(pc - firstmoduledata.text) }

// RhText returns the address that sites are counted from.
func RhText() uintptr { return firstmoduledata.text }

// rhRoleAt judges one frame, which may hold several inlined functions.
func rhRoleAt(pc uintptr, roleOf func(file string) rhRole) rhRole {
	f := findfunc(pc - 1)
	if !f.valid() {
		return rhConduit
	}
	role := rhConduit
	for u, frame := newInlineUnwinder(f, pc-1); frame.valid(); frame = u.next(frame) {
		file, _ := u.fileLine(frame)
		switch r := roleOf(file); {
		case r == rhContext:
			role = r
		case r == rhProgram, r != rhConduit && role != rhContext:
			return r
		}
	}
	return role
}

func rhRoleOf(file string) rhRole {
	if file == "<autogenerated>" {
		return rhConduit
	}
	path, inStd := stringslite.CutPrefix(file, RhStd())
	if !inStd || stringslite.HasSuffix(path, "_test.go") {
		return rhProgram
	}
	for _, r := range rhRoles {
		if stringslite.HasPrefix(path, r.prefix) {
			return r.role
		}
	}
	if name, ok := stringslite.CutPrefix(path, rhDriver.tested); ok && stringslite.IndexByte(name, '/') == 0 {
		return rhProgram
	}
	return rhLibrary
}

// rhOwnRoleOf is rhRoleOf with no part of the standard library counted as the program.
func rhOwnRoleOf(file string) rhRole {
	role := rhRoleOf(file)
	path, inStd := stringslite.CutPrefix(file, RhStd())
	if !inStd || role == rhConduit || stringslite.HasSuffix(path, "_test.go") {
		return role
	}
	for _, outlet := range rhOutlets {
		if stringslite.HasPrefix(path, outlet) {
			return rhConduit
		}
	}
	return rhLibrary
}

// RhStd returns the prefix of the standard library's file names.
func RhStd() string { return rhSites.std }

func rhFindStd() {
	_, file, _, _ := Caller(0)
	rhSites.std = stringslite.TrimSuffix(file, "runtime/racehunt_site.go")
}

// rhDepth bounds a recorded stack.
const rhDepth = 48

// rhStack records the stack from skip frames above the caller's caller.
func rhStack(skip int) uint32 {
	var pcs [rhDepth]uintptr
	n := callers(skip+2, pcs[:])
	mp := acquirem()
	id := rh.sched.AddStack(pcs[:n])
	releasem(mp)
	return id
}

// RhInspect returns where a goroutine that is not running stands, and what it waits for.
func RhInspect(t *rhsched.Task) (stack []uintptr, waitsFor string) {
	gp, pcs, n := rhGoroutine(t), make([]uintptr, rhDepth), 0
	if gp == getg() {
		return nil, ""
	}
	systemstack(func() { n = gcallers(gp, 0, pcs) })
	if readgstatus(gp)&^_Gscan == _Gwaiting {
		waitsFor = gp.waitreason.String()
	}
	return pcs[:n], waitsFor
}

// RhInBubble reports whether a goroutine belongs to a synctest bubble.
func RhInBubble(t *rhsched.Task) bool { return rhGoroutine(t).bubble != nil }
