//go:build linux && (amd64 || arm64)

package view

import (
	"cmp"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A fileCall describes a call with one name, which racehunt makes on the file that stands for it.
type fileCall struct {
	name
	flags    int  // the argument with AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH; 0 for none
	noFollow bool // whatever the flags say
	buffers  []buffer
}

// A buffer is an argument that points to something else than the name.
type buffer struct {
	arg     int
	size    int // if it is fixed
	sizeArg int // or else which argument has it; with neither it is a string
	out     bool
}

func in(arg, size int) []buffer  { return []buffer{{arg: arg, size: size}} }
func out(arg, size int) []buffer { return []buffer{{arg: arg, size: size, out: true}} }

func (f fileCall) has(c *call, flag int) bool { return f.flags > 0 && c.int(f.flags)&flag != 0 }

func (f fileCall) resolve(c *call) (place, error) {
	return c.exists(f.name, followIf(!f.noFollow && !f.has(c, unix.AT_SYMLINK_NOFOLLOW)))
}

// nameless reports whether the call is about its descriptor itself.
func (f fileCall) nameless(c *call) bool {
	if f.dir < 0 || c.args[f.path] == 0 {
		return f.dir >= 0
	}
	if !f.has(c, unix.AT_EMPTY_PATH) {
		return false
	}
	text, err := c.memory().text(c.args[f.path])
	return err == nil && text == ""
}

// looks is the rule for a call that changes nothing.
func (f fileCall) looks(c *call) (int, error) {
	if f.nameless(c) {
		return 0, errHarmless
	}
	p, err := f.resolve(c)
	if err != nil {
		return 0, err
	}
	real, err := c.readable(p)
	if err != nil {
		return 0, err
	}
	return f.repeat(c, real)
}

// changes is the rule for a call that changes a file that is there.
func (f fileCall) changes(c *call) (int, error) {
	if f.nameless(c) {
		return changesOpenFile(c)
	}
	p, err := f.resolve(c)
	if err != nil {
		return 0, err
	}
	return f.repeatOnCopy(c, p, "")
}

// removes is the rule for a call that takes a name out of its folder.
func (f fileCall) removes(c *call) (int, error) {
	p, err := c.exists(f.name, lookAlways)
	if err != nil {
		return 0, err
	}
	return f.repeatOnCopy(c, p, filepath.Dir(p.path))
}

// makes is the rule for a call that adds a name. Any mode is the argument after that.
func (f fileCall) makes(c *call) (int, error) {
	p, err := c.resolve(f.name, lookAlways)
	mode, hasMode := uint32(c.args[f.path+1]), len(f.buffers) == 0
	switch kind := mode & unix.S_IFMT; {
	case err != nil:
		return 0, err
	case p.kind != 0:
		return 0, unix.EEXIST
	case hasMode && (kind == unix.S_IFCHR || kind == unix.S_IFBLK):
		return 0, refuse("makes a device")
	case hasMode && kind == unix.S_IFIFO:
		c.madeFIFO()
	}
	if _, err = f.repeatOnCopy(c, p, filepath.Dir(p.path)); err == nil && hasMode {
		c.applyUmask(c.files.top+p.path, mode)
	}
	return 0, err
}

func (f fileCall) repeatOnCopy(c *call, p place, needed string) (int, error) {
	real, err := c.writable(p, needed)
	if err != nil {
		return 0, err
	}
	return f.repeat(c, real)
}

func (f fileCall) repeat(c *call, real string) (n int, err error) {
	const largest = 64 << 10 // of an extended attribute
	data := map[int][]byte{f.path: cString(real)}
	for _, b := range f.buffers {
		size := b.size
		if b.sizeArg > 0 {
			c.args[b.sizeArg] = min(c.args[b.sizeArg], largest)
			size = c.int(b.sizeArg)
		}
		switch {
		case c.args[b.arg] == 0:
		case b.out:
			data[b.arg] = make([]byte, size)
		case b.size > 0 || b.sizeArg > 0:
			data[b.arg], err = c.memory().read(c.args[b.arg], size)
		default:
			var text string
			text, err = c.memory().text(c.args[b.arg])
			data[b.arg] = cString(text)
		}
		if err != nil {
			return 0, err
		}
	}
	n, err = c.repeat(data)
	for _, b := range f.buffers {
		if b.out && err == nil {
			err = c.memory().write(c.args[b.arg], data[b.arg][:min(len(data[b.arg]), cmp.Or(b.size, n))])
		}
	}
	return n, err
}

// joins is the rule for rename and link. A link's flags are in the last argument.
func joins(from, to name, renames bool) rule {
	return func(c *call) (int, error) {
		source, err := c.resolve(from, lookAlways)
		needed := filepath.Dir(source.path)
		if !renames {
			source, err = c.exists(from, followIf(from.dir >= 0 && c.int(4)&unix.AT_SYMLINK_FOLLOW != 0))
			needed = ""
		}
		if err != nil {
			return 0, err
		}
		target, err := c.resolve(to, lookAlways)
		if err != nil {
			return 0, err
		}
		old, err := c.writable(source, needed)
		if err != nil {
			return 0, err
		}
		fresh, err := c.writable(target, filepath.Dir(target.path))
		if err != nil {
			return 0, err
		}
		_, err = c.repeat(map[int][]byte{from.path: cString(old), to.path: cString(fresh)})
		if cwd := c.cwd[c.pid]; err == nil && renames && within(cwd, source.path) {
			c.cwd[c.pid] = target.path + cwd[len(source.path):]
		}
		return 0, err
	}
}

func readsLink(n name) rule {
	return func(c *call) (int, error) {
		p, err := c.exists(n, look)
		switch {
		case err != nil:
			return 0, err
		case p.kind != unix.S_IFLNK || c.int(n.path+2) <= 0:
			return 0, unix.EINVAL
		}
		target, same, err := c.readLink(p.path)
		switch {
		case err != nil:
			return 0, err
		case same && p.direct:
			return 0, errHarmless
		}
		target = target[:min(len(target), c.int(n.path+2))]
		return len(target), c.memory().write(c.args[n.path+1], []byte(target))
	}
}

// changesOpenFile is the rule for a call that changes or locks a file through a
// descriptor. That works even on one that is open for reading, and so leads to the real file.
func changesOpenFile(c *call) (int, error) {
	real, err := leadsTo(int(c.tid), c.int(0))
	if err != nil {
		return 0, refuse("changes a file by a descriptor that is not open")
	}
	path := c.files.seenAs(real)
	if !hasName(real) || real == c.options.Output {
		return 0, errHarmless
	}
	if _, err := c.writable(place{path: path}, ""); err != nil {
		return 0, err
	}
	if now, _ := leadsTo(int(c.tid), c.int(0)); !within(now, c.files.top) {
		if err := c.reopen(c.int(0), c.files.top+path); err != nil {
			return 0, err
		}
	}
	return 0, errHarmless
}

// locks is for flock. With fcntl, such a descriptor only gets a lock for reading, which no other worker minds.
func locks(c *call) (int, error) {
	if real, err := leadsTo(int(c.tid), c.int(0)); err != nil || within(real, c.files.top) {
		return 0, errHarmless
	}
	return changesOpenFile(c)
}

// lists lets the kernel list a folder, once the descriptor leads to one with the right names.
func lists(c *call) (int, error) {
	real, err := leadsTo(int(c.tid), c.int(0))
	dir := c.files.seenAs(real)
	if err != nil || !hasName(real) || c.files.owns(dir) {
		return 0, errHarmless
	}
	if f, _ := onDisk(real); f.kind != unix.S_IFDIR {
		return 0, errHarmless
	}
	if _, offset := describe(int(c.tid), c.int(0)); offset != 0 {
		return 0, errHarmless
	}
	listing, err := c.files.listing(dir)
	if err == nil && listing != real {
		err = c.reopen(c.int(0), listing)
	}
	return 0, cmp.Or(err, errHarmless)
}

func changesFolder(c *call) (int, error) {
	p, err := c.resolve(first, follow)
	return 0, c.enter(p, err)
}

func changesFolderByDescriptor(c *call) (int, error) {
	p, err := c.resolveText(c.int(0), ".", follow)
	return 0, c.enter(p, err)
}

func (c *call) enter(p place, err error) error {
	if err != nil {
		return err
	}
	p.direct, p.ending = false, "/."
	real, err := c.readable(p)
	if err == nil {
		_, err = os.Stat(real)
	}
	if err == nil {
		c.cwd[c.process()] = p.path
		c.changed()
	}
	return err
}

func tellsFolder(c *call) (int, error) {
	p, err := c.resolveText(unix.AT_FDCWD, ".", follow)
	switch {
	case err != nil:
		return 0, unix.ENOENT
	case uint64(len(p.path)) >= c.args[1]:
		return 0, unix.ERANGE
	}
	return len(p.path) + 1, c.memory().write(c.args[0], cString(p.path))
}

func setsUmask(c *call) (int, error) {
	if c.process() == c.pid {
		c.umask = c.int(0) & 0o777
	}
	return 0, errHarmless
}
