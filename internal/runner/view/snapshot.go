//go:build linux && (amd64 || arm64)

package view

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// These keep a snapshot of a large module cheap.
const (
	maxListed   = 20_000 // names
	maxHeld     = 64 << 20
	maxHeldFile = 8 << 20
)

// A Snapshot is the files as they were at one moment. It has the names in some
// folders, and the contents of as many of their files as is cheap. Of any other
// file it can only tell whether it has been made or changed since.
type Snapshot struct {
	scratch string // racehunt's own folder, which is always seen as it is
	dir     string // holds the stand-ins
	taken   int64  // by the clock that stamps files
	entries map[string]*entry

	mu        sync.Mutex
	standsFor map[string]string
}

// An entry is a name in a folder that has been listed, or such a folder itself.
type entry struct {
	fs.FileInfo
	held    bool     // names or content is known
	names   []string // in a folder
	content []byte   // of a file, or the target of a link
	standIn string   // a real file like it, once one was needed
}

// Preserve takes a snapshot of the folders with all that is below them, the first
// ones first, and of the top of the temporary folder. It needs the scratch folder to last.
func Preserve(scratch string, folders []string) (*Snapshot, error) {
	scratch, err := filepath.EvalSymlinks(scratch)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(scratch, "snapshot")
	if err != nil {
		return nil, err
	}
	var made unix.Stat_t
	if err := unix.Stat(dir, &made); err != nil {
		return nil, err
	}
	s := &Snapshot{scratch: scratch, dir: dir, taken: made.Ctim.Nano(), entries: map[string]*entry{}, standsFor: map[string]string{}}
	var files []string
	for queue := realPaths(folders...); len(queue) > 0 && len(s.entries) < maxListed; queue = queue[1:] {
		below, found := s.list(queue[0])
		queue, files = append(queue, below...), append(files, found...)
	}
	for _, temp := range realPaths(os.TempDir()) {
		_, found := s.list(temp)
		files = append(files, found...)
	}
	s.hold(files)
	for _, table := range []string{"tcp", "tcp6", "udp", "udp6", "unix"} {
		_ = copyContent("/proc/net/"+table, filepath.Join(dir, table)) // there may be no IPv6
	}
	return s, nil
}

// SocketTables returns a folder with /proc/net's lists of sockets as they were, or "" for a nil snapshot.
func (s *Snapshot) SocketTables() string {
	if s == nil {
		return ""
	}
	return s.dir
}

// realPaths leaves out what is not there.
func realPaths(paths ...string) (found []string) {
	for _, path := range paths {
		path, _ = filepath.Abs(path) // else it is empty, and not found
		if path, err := filepath.EvalSymlinks(path); err == nil {
			found = append(found, path)
		}
	}
	return found
}

// list notes what is in a folder. One that cannot be read is later seen as it is.
func (s *Snapshot) list(dir string) (folders, files []string) {
	if e := s.entries[dir]; e != nil && e.held || dir == s.scratch || filepath.Base(dir) == ".git" {
		return nil, nil
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return nil, nil
	}
	children, err := os.ReadDir(dir)
	if err != nil || len(children) > maxListed {
		return nil, nil
	}
	folder := &entry{FileInfo: info, held: true}
	s.entries[dir] = folder
	for _, child := range children {
		info, err := child.Info()
		if err != nil {
			continue
		}
		path := filepath.Join(dir, child.Name())
		folder.names = append(folder.names, child.Name())
		if s.entries[path] == nil {
			s.entries[path] = &entry{FileInfo: info}
		}
		if info.IsDir() {
			folders = append(folders, path)
		} else {
			files = append(files, path)
		}
	}
	return folders, files
}

// hold reads files into memory. Tests seldom change source code, so that comes last.
func (s *Snapshot) hold(files []string) {
	room := int64(maxHeld)
	for _, source := range []bool{false, true} {
		for _, path := range files {
			switch e := s.entries[path]; {
			case strings.HasSuffix(path, ".go") != source:
			case e.Mode()&fs.ModeSymlink != 0:
				target, err := os.Readlink(path)
				e.content, e.held = []byte(target), err == nil
			case e.Mode().IsRegular() && e.Size() <= min(room, maxHeldFile):
				content, err := os.ReadFile(path)
				e.content, e.held, room = content, err == nil, room-e.Size()
			}
		}
	}
}

// A file is what a path leads to, without following a last link.
type file struct {
	real   string // where it is on the disk
	kind   uint32 // such as S_IFDIR; 0 if there is none
	unsure bool   // it may have been otherwise when the snapshot was taken
}

// find looks a path up, whose folder is known to exist. The snapshot may be nil.
func (s *Snapshot) find(path string) (file, error) {
	if s == nil || within(path, s.scratch) || ofKernel(path) || within(path, "/dev") && !within(path, "/dev/shm") {
		return onDisk(path)
	}
	e, folder := s.entries[path], s.entries[filepath.Dir(path)]
	switch {
	case e != nil && e.held:
		return file{real: path, kind: kindOf(e)}, nil
	case e == nil && folder != nil && folder.held:
		return file{}, nil
	}
	info, err := statx(path)
	switch {
	case errors.Is(err, unix.ENOENT):
		info, _ = statx(filepath.Dir(path))
		return file{unsure: s.after(info.Mtime)}, nil
	case err != nil:
		return file{}, err
	case e == nil && s.after(info.Btime):
		return file{unsure: true}, nil
	}
	kind := uint32(info.Mode & unix.S_IFMT)
	return file{real: path, kind: kind, unsure: kind != unix.S_IFDIR && s.after(info.Ctime)}, nil
}

func onDisk(path string) (file, error) {
	var info unix.Stat_t
	err := unix.Lstat(path, &info)
	if err == unix.ENOENT {
		return file{real: path}, nil
	}
	return file{real: path, kind: info.Mode & unix.S_IFMT}, err
}

func statx(path string) (info unix.Statx_t, err error) {
	const wanted = unix.STATX_TYPE | unix.STATX_BTIME | unix.STATX_CTIME | unix.STATX_MTIME
	err = unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, wanted, &info)
	return info, err
}

func (s *Snapshot) after(t unix.StatxTimestamp) bool { return t.Sec*1e9+int64(t.Nsec) > s.taken }

// source returns the file to read for a path that find has found. That is a stand-in
// wherever there can be one, since the plain run may change the original at any moment.
func (s *Snapshot) source(path string) (string, error) {
	if s == nil || s.entries[path] == nil || !s.entries[path].held {
		return path, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entries[path]
	if e.standIn != "" {
		return e.standIn, nil
	}
	standIn := filepath.Join(s.dir, strconv.Itoa(len(s.standsFor)))
	s.standsFor[standIn] = path
	var err error
	switch kindOf(e) {
	case unix.S_IFDIR:
		err = os.Mkdir(standIn, 0o700)
	case unix.S_IFLNK:
		err = os.Symlink(string(e.content), standIn)
	default:
		err = os.WriteFile(standIn, e.content, 0o600)
	}
	if err == nil {
		err = resemble(standIn, e)
	}
	if err != nil {
		return "", cannotCopy(path, err)
	}
	e.standIn = standIn
	return standIn, nil
}

// resemble gives a copy the owner, mode and time of its original.
func resemble(path string, original fs.FileInfo) error {
	_ = os.Lchown(path, int(sys(original).Uid), int(sys(original).Gid)) // only root can give a file away
	if kindOf(original) == unix.S_IFLNK {
		return nil
	}
	if err := os.Chmod(path, original.Mode()); err != nil {
		return err
	}
	return os.Chtimes(path, time.Time{}, original.ModTime())
}

// original is the reverse of source.
func (s *Snapshot) original(real string) string {
	if s == nil || !within(real, s.dir) {
		return real
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.standsFor[real], real)
}

// names returns those that may be in a folder. Only find tells for sure.
func (s *Snapshot) names(dir string) ([]string, error) {
	if s != nil && s.entries[dir] != nil && s.entries[dir].held {
		return s.entries[dir].names, nil
	}
	return namesOnDisk(dir)
}

// current reports whether a folder on the disk can be listed in place of the snapshot's.
func (s *Snapshot) current(dir string) bool {
	if s == nil || ofKernel(dir) {
		return true
	}
	info, err := statx(dir)
	return err == nil && !s.after(info.Mtime) && (s.entries[dir] == nil || !s.entries[dir].held)
}
