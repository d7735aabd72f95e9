//go:build linux && (amd64 || arm64)

package view

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/racehunt/racehunt/internal/runner/host"
)

// A tree is the files as one process sees them: its own, laid over a snapshot.
//
// Before a path is changed it is adopted: whatever is there is copied to the same
// path under top. From then on the kernel gives every answer for that path and all
// below it. The folders above it under top only lead there, or serve for a listing.
type tree struct {
	base      *Snapshot
	top       string
	backups   string
	own       map[string]bool
	listed    map[string]bool // folders under top that have a blank for each name that is not own
	unsure    map[string]bool // paths that have been used, and of which base is unsure
	folders   map[string]bool // that base has been seen to have
	undo      []backup        // nil until keep
	backedUp  map[string]bool
	carryOver []string // how the paths begin that rewind leaves alone
}

// A backup is what was at a path under top before a schedule changed it.
type backup struct {
	path   string
	copy   string // empty if nothing was there
	wasOwn bool
}

func newTree(base *Snapshot, dir string) *tree {
	return &tree{base: base, top: filepath.Join(dir, "files"), backups: filepath.Join(dir, "backups"),
		own: map[string]bool{}, listed: map[string]bool{}, unsure: map[string]bool{},
		folders: map[string]bool{}, backedUp: map[string]bool{}}
}

func (t *tree) owns(path string) bool { return inOrBelow(t.own, path) }

// find looks a path up, whose folder is known to exist.
func (t *tree) find(path string) (file, error) {
	if t.owns(path) {
		return onDisk(t.top + path)
	}
	if t.folders[path] {
		return file{real: path, kind: unix.S_IFDIR}, nil
	}
	f, err := t.base.find(path)
	if f.unsure {
		t.unsure[path] = true
	}
	if f.kind == unix.S_IFDIR && !ofKernel(path) {
		t.folders[path] = true
	}
	return f, err
}

// source returns the file on the disk from which a path that exists is read.
func (t *tree) source(path string) (string, error) {
	if t.owns(path) {
		return t.top + path, nil
	}
	return t.base.source(path)
}

// seenAs is the reverse of source.
func (t *tree) seenAs(real string) string {
	if within(real, t.top) {
		return "/" + strings.TrimPrefix(real[len(t.top):], "/")
	}
	return t.base.original(real)
}

// adopt readies a path for a change, and reports whether that took a copy of somebody else's file.
func (t *tree) adopt(path string) (copied bool, err error) {
	if ofKernel(path) || path == "/" {
		return false, refuse("changes %s", path)
	}
	if err := t.backUp(path); err != nil {
		return false, cannotCopy(path, err)
	}
	if t.owns(path) {
		return false, nil
	}
	if err = os.MkdirAll(t.top+filepath.Dir(path), 0o755); err == nil {
		copied, err = t.copyUp(path, newAllowance())
	}
	if err != nil {
		return false, cannotCopy(path, err)
	}
	t.own[path] = true
	return copied, nil
}

func (t *tree) copyUp(path string, room *allowance) (copied bool, err error) {
	if t.own[path] {
		return false, nil
	}
	if within(t.top, path) {
		return false, errors.New("racehunt's own folder is in it")
	}
	f, err := t.find(path)
	if err != nil {
		return false, err
	}
	if f.kind != unix.S_IFDIR && t.listed[filepath.Dir(path)] {
		_ = os.Remove(t.top + path) // its blank, if it has one
	}
	if f.kind == 0 {
		delete(t.unsure, path) // it is the test that makes it
		return false, nil
	}
	source, err := t.base.source(path)
	if err != nil {
		return false, err
	}
	return true, room.copyOne(source, t.top+path, func() error {
		names, err := t.base.names(path)
		for i := 0; i < len(names) && err == nil; i++ {
			_, err = t.copyUp(filepath.Join(path, names[i]), room)
		}
		return err
	})
}

// listing returns a folder on the disk with the same names and kinds of files as one that is not own.
func (t *tree) listing(dir string) (string, error) {
	if t.listed[dir] {
		return t.top + dir, nil
	}
	if _, err := os.Lstat(t.top + dir); (err != nil || ofKernel(dir)) && t.base.current(dir) {
		return dir, nil
	}
	names, err := t.base.names(dir)
	if err == nil {
		err = os.MkdirAll(t.top+dir, 0o755)
	}
	for i := 0; i < len(names) && err == nil; i++ {
		err = t.addBlank(filepath.Join(dir, names[i]))
	}
	if err != nil {
		return "", cannotCopy(dir, err)
	}
	t.listed[dir] = true
	return t.top + dir, nil
}

func (t *tree) addBlank(path string) (err error) {
	switch f, _ := t.base.find(path); { // what cannot be looked at is left out
	case t.own[path] || f.kind == 0:
	case f.kind == unix.S_IFDIR:
		err = unix.Mkdir(t.top+path, 0o755)
	case f.kind == unix.S_IFLNK:
		err = unix.Symlink("blank", t.top+path)
	case f.kind == unix.S_IFIFO || f.kind == unix.S_IFSOCK:
		err = unix.Mknod(t.top+path, f.kind, 0)
	default:
		err = unix.Mknod(t.top+path, unix.S_IFREG, 0)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// keep makes the present state the one that rewind goes back to.
func (t *tree) keep() {
	if len(t.undo) > 0 {
		_ = host.RemoveAll(t.backups) // a backup that is in the way is reported
	}
	t.undo = []backup{}
	clear(t.backedUp)
}

// carry exempts a file from rewind. Think of an open database, which remembers what it has written, and would
// take older files for corrupt. Its other files have names that begin alike, or share a folder that was made for them.
func (t *tree) carry(path string) {
	if dir := filepath.Dir(path); t.owns(dir) {
		path = dir + "/"
	}
	t.carryOver = append(t.carryOver, path)
}

func (t *tree) backUp(path string) error {
	carried := slices.ContainsFunc(t.carryOver, func(start string) bool { return strings.HasPrefix(path, start) })
	if t.undo == nil || carried || inOrBelow(t.backedUp, path) {
		return nil
	}
	b := backup{path: path, wasOwn: t.own[path]}
	if f, _ := onDisk(t.top + path); f.kind != 0 {
		b.copy = filepath.Join(t.backups, strconv.Itoa(len(t.undo)))
		if err := os.MkdirAll(t.backups, 0o700); err != nil {
			return err
		}
		if err := newAllowance().copyAll(f.real, b.copy); err != nil {
			return err
		}
	}
	t.undo, t.backedUp[path] = append(t.undo, b), true
	return nil
}

// rewind undoes all changes since keep.
func (t *tree) rewind() error {
	for _, b := range slices.Backward(t.undo) {
		if err := t.restore(b); err != nil {
			return refuse("leaves %s in a state that cannot be undone", b.path)
		}
	}
	t.undo = t.undo[:0]
	clear(t.backedUp)
	return nil
}

func (t *tree) restore(b backup) error {
	if !b.wasOwn {
		delete(t.own, b.path)
	}
	maps.DeleteFunc(t.listed, func(dir string, _ bool) bool { return within(dir, b.path) || dir == filepath.Dir(b.path) })
	if err := host.RemoveAll(t.top + b.path); err != nil && !errors.Is(err, unix.ENAMETOOLONG) {
		return err
	}
	if b.copy == "" {
		return nil
	}
	err := os.Rename(b.copy, t.top+b.path)
	if errors.Is(err, fs.ErrPermission) { // a folder that is read-only cannot be moved
		err = errors.Join(newAllowance().copyAll(b.copy, t.top+b.path), host.RemoveAll(b.copy))
	}
	return err
}
