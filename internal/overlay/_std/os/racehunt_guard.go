package os

import (
	"internal/filepathlite"
	"internal/stringslite"
	"runtime"
)

func rhHarm(why string) { runtime.RhHarm(why) }

// rhGuard stops an invented call that is about to change a file outside the
// worker's own folder. Such a call can make no symbolic link, so the name tells.
func rhGuard(names ...string) {
	if !runtime.RhGuarded() {
		return
	}
	for _, name := range names {
		if !rhInTemp(name) {
			rhHarm("changes " + name + ", outside its temporary folder")
		}
	}
}

func rhGuardOpen(name string, flag int) {
	if flag&(O_WRONLY|O_RDWR|O_CREATE|O_TRUNC|O_APPEND) != 0 && name != DevNull {
		rhGuard(name)
	}
}

func (f *File) rhGuard() {
	if f != nil && f.file != nil {
		rhGuard(f.name)
	}
}

func rhInTemp(name string) bool {
	// Past a link that is already there, ".." leads elsewhere than it seems to.
	if stringslite.Index("/"+filepathlite.ToSlash(name)+"/", "/../") >= 0 {
		return false
	}
	return stringslite.HasPrefix(rhAbs(name), rhTemp)
}
