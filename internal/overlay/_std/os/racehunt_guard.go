package os

import (
	"internal/filepathlite"
	"internal/stringslite"
	"runtime"
)

// rhTemp is the worker's temporary folder, read before a test can change TMPDIR. One with invented calls, or with no view, has its own.
var rhTemp = filepathlite.Clean(TempDir()) + string(PathSeparator)

// rhTestTemp is where t.TempDir makes its folders, if that is elsewhere.
var rhTestTemp = Getenv("GOTMPDIR")

func rhHarm(why string) { runtime.RhHarm(why) }

// rhPrivate reports whether a change to the named file is this worker's own affair.
func rhPrivate(name string) bool { return runtime.RhViewed() || rhInTemp(name) }

// rhConfined reports whether the caller may change nothing but the temporary folder. That holds
// for invented calls even in a view, since a fixed path would be shared by values that count as new.
func rhConfined() bool { return runtime.RhGuardsAlone() || runtime.RhInvented() }

func rhInTemp(name string) bool {
	if name == DevNull || name == "/dev/stdout" || name == "/dev/stderr" {
		return true
	}
	// No link leads out of the folder. But past one that lies outside it, ".." leads elsewhere than it seems to.
	if stringslite.Index("/"+filepathlite.ToSlash(name)+"/", "/../") >= 0 {
		return false
	}
	path := rhAbs(name) + string(PathSeparator)
	return stringslite.HasPrefix(path, rhTemp) ||
		rhTestTemp != "" && stringslite.HasPrefix(path, filepathlite.Clean(rhTestTemp)+string(PathSeparator))
}

// rhGuard stops a worker that is about to change somebody else's file.
func rhGuard(name string) {
	if rhConfined() && !rhInTemp(name) {
		runtime.RhForbid("changes " + name + ", outside its temporary folder")
	}
}

func (f *File) rhGuard() {
	if f != nil && f.file != nil {
		rhGuard(f.name)
	}
}

func rhGuardLink(target, link string) {
	if !filepathlite.IsAbs(target) {
		target = joinPath(filepathlite.Dir(link), target)
	}
	if rhConfined() && !rhInTemp(target) {
		runtime.RhForbid("makes a link that leads out of its temporary folder")
	}
}
