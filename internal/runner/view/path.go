//go:build linux && (amd64 || arm64)

package view

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A name says which of a call's arguments hold a path, and the folder that it starts from.
type name struct{ dir, path int }

var (
	first  = name{-1, 0}
	second = name{-1, 1}
	at     = name{0, 1}
)

// A place is where a name leads in the view.
type place struct {
	path   string // absolute, with no link in it
	kind   uint32 // 0 if nothing is there
	ending string // "/" or "/.", if the name ends so
	// direct says that the name leads the kernel to the same path.
	direct bool
}

// A link says what to do with one that ends a path.
type link int

const (
	follow     link = iota
	look            // at the link itself, unless a slash comes after it
	lookAlways      // for a call that is about the name
	create          // what it leads to, unless a slash comes after it
)

func followIf(condition bool) link {
	if condition {
		return follow
	}
	return look
}

func (c *call) resolve(n name, last link) (place, error) {
	text, err := c.memory().text(c.args[n.path])
	if err != nil {
		return place{}, err
	}
	dir := unix.AT_FDCWD
	if n.dir >= 0 {
		dir = c.int(n.dir)
	}
	return c.resolveText(dir, text, last)
}

func (c *call) resolveText(dir int, text string, last link) (place, error) {
	from, real := "", ""
	switch {
	case text == "":
		return place{}, unix.ENOENT
	case text[0] == '/':
	case dir == unix.AT_FDCWD:
		from, real = c.workingFolder(c.process()), c.start
	default:
		var err error
		if real, err = leadsTo(int(c.tid), dir); err != nil {
			return place{}, err
		}
		if from = c.files.seenAs(real); !strings.HasPrefix(from, "/") {
			return place{}, unix.ENOTDIR
		}
	}
	slash := strings.HasSuffix(text, "/")
	p, err := c.walk(from+"/"+text, last == follow || last == look && slash || last == create && !slash)
	p.direct = p.direct && from == real
	switch base := filepath.Base(text); {
	case base == "." || base == "..":
		p.ending = "/."
	case slash:
		p.ending = "/"
	}
	return p, err
}

// exists is resolve for a file that must be there.
func (c *call) exists(n name, last link) (place, error) {
	p, err := c.resolve(n, last)
	switch {
	case err == nil && p.kind == 0:
		err = unix.ENOENT
	case err == nil && p.ending != "" && p.kind != unix.S_IFDIR && last != lookAlways:
		err = unix.ENOTDIR
	}
	return p, err
}

// workingFolder is kept here, since the kernel can only go to a folder that is really there.
func (c *call) workingFolder(process int) string {
	if _, known := c.cwd[process]; !known {
		parent := status(process, "PPid")
		if parent <= 1 {
			parent = c.pid
		}
		c.cwd[process] = c.workingFolder(parent)
	}
	return c.cwd[process]
}

// walk follows a path as the kernel would.
func (c *call) walk(rest string, followLast bool) (place, error) {
	const maxLinks = 40
	p := place{path: "/", kind: unix.S_IFDIR, direct: true}
	for links := 0; ; {
		var part string
		if part, rest, _ = strings.Cut(strings.TrimLeft(rest, "/"), "/"); part == "" {
			return p, nil
		}
		switch {
		case p.kind == 0:
			return p, unix.ENOENT
		case p.kind != unix.S_IFDIR:
			return p, unix.ENOTDIR
		}
		next, last := filepath.Join(p.path, part), strings.Trim(rest, "/") == ""
		f, err := c.files.find(next)
		if err != nil {
			return p, err
		}
		p.direct = p.direct && f.real == next
		if f.kind != unix.S_IFLNK || last && !followLast {
			p.path, p.kind = next, f.kind
			continue
		}
		target, same, err := c.readLink(next)
		switch links++; {
		case err != nil:
			return p, err
		case links > maxLinks:
			return p, unix.ELOOP
		case within(next, "/proc") && isNameless(target):
			p.path, p.kind = next, f.kind // only the kernel can follow this one
			continue
		case strings.HasPrefix(target, "/"):
			p.path = "/"
		}
		rest, p.direct = target+"/"+rest, p.direct && same
	}
}

// isNameless reports whether a link in /proc leads to a pipe, a removed file or the like.
func isNameless(target string) bool {
	if strings.HasPrefix(target, "/") {
		return !hasName(target)
	}
	return strings.Contains(target, ":")
}

// readLink also reports whether the kernel would send the caller to the same place.
func (c *call) readLink(path string) (target string, same bool, err error) {
	switch tid := strconv.Itoa(int(c.tid)); path {
	case "/proc/self", "/proc/thread-self":
		return tid, true, nil
	case "/proc/" + tid + "/cwd":
		return c.workingFolder(c.process()), false, nil
	}
	source, err := c.files.source(path)
	if err == nil {
		target, err = os.Readlink(source)
	}
	if seen := c.files.seenAs(target); seen != target {
		return seen, false, err
	}
	return target, source == path, err
}

// readable returns the file on the disk that answers for a place, or errHarmless if the kernel would find that.
func (c *call) readable(p place) (string, error) {
	if p.kind == 0 {
		return "", unix.ENOENT
	}
	source, err := c.files.source(p.path)
	if err == nil && p.direct && source == p.path {
		err = errHarmless
	}
	return source + p.ending, err
}

// writable returns the file on the disk that may be changed for a place. It takes
// the right to write to a path, if one is given, which its copy might not ask for.
func (c *call) writable(p place, needed string) (string, error) {
	if needed != "" && !c.files.owns(needed) {
		if err := unix.Access(needed, unix.W_OK); err == unix.EACCES || err == unix.EROFS {
			return "", err
		}
	}
	c.changed()
	copied, err := c.files.adopt(p.path)
	if copied && err == nil {
		err = c.followCopy(p.path)
	}
	return c.files.top + p.path + p.ending, err
}

// followCopy moves the descriptors that were opened before a path was adopted, so that they see its changes.
// Those that outlast the schedule stay, since the copy does not.
func (c *call) followCopy(path string) error {
	for fd, real := range descriptors(int(c.tid)) {
		seen := c.files.seenAs(real)
		if within(seen, path) && !within(real, c.files.top) && c.kept.open[fd] != real && real != c.options.Output {
			if err := c.reopen(fd, c.files.top+seen); err != nil {
				return err
			}
		}
	}
	return nil
}

// reopen has a descriptor that is open for reading lead to another file.
func (c *call) reopen(fd int, real string) error {
	flags, offset := describe(int(c.tid), fd)
	ours, err := unix.Open(real, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0)
	if err != nil {
		return cannotCopy(c.files.seenAs(real), err)
	}
	_, _ = unix.Seek(ours, offset, 0) // not every file has an offset
	_, err = c.give(ours, fd, flags)
	return err
}
