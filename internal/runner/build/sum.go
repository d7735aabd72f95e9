package build

import (
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// A Sum is a hash of what a run's result depends on. No path of this machine enters it.
type Sum struct {
	hash hash.Hash
	seen map[string]bool // testdata folders
}

// NewSum returns the Sum of nothing.
func NewSum() *Sum { return &Sum{hash: sha256.New(), seen: map[string]bool{}} }

func (s *Sum) String() string { return fmt.Sprintf("%x", s.hash.Sum(nil)[:10]) }

// Add adds some facts.
func (s *Sum) Add(facts ...string) { fmt.Fprintf(s.hash, "%q\n", facts) }

// AddFile adds a file's content under a name.
func (s *Sum) AddFile(name, file string) error {
	return s.addFrom(os.DirFS(filepath.Dir(file)), filepath.Base(file), name)
}

func (s *Sum) addFrom(tree fs.FS, file, name string) error {
	f, err := tree.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	size, err := io.Copy(s.hash, f)
	s.Add(name, fmt.Sprint(size))
	return err
}

// AddProgram adds a tree of Go code, without its tests.
func (s *Sum) AddProgram(tree fs.FS) error {
	return fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "testdata":
			return fs.SkipDir
		case name == "go.mod" || path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go"):
			return s.addFrom(tree, name, name)
		}
		return nil
	})
}

// AddTarget adds what a binary was built by and for: the version of Go, and
// variables such as GOARCH, GOEXPERIMENT and CGO_CFLAGS.
func (s *Sum) AddTarget(binary string) error {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return err
	}
	s.Add(info.GoVersion)
	for _, setting := range info.Settings {
		if strings.Contains(setting.Key, "GO") {
			s.Add(setting.Key, setting.Value)
		}
	}
	return nil
}

// AddTestdata adds the testdata folders of a package and of the folders above it
// in its module. It leaves out saved replays, which a run adds to as it goes.
func (s *Sum) AddTestdata(pkg Package) {
	for dir := pkg.Dir; ; dir = filepath.Dir(dir) {
		if !s.seen[dir] {
			s.seen[dir] = true
			s.AddTree(filepath.Join(dir, "testdata"))
		}
		if pkg.Module.Dir == "" || len(dir) <= len(pkg.Module.Dir) {
			return
		}
	}
}

// AddTree adds what can be read of a folder, as a test could read no more.
func (s *Sum) AddTree(dir string) {
	tree := os.DirFS(dir)
	_ = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case name == "racehunt" && entry.IsDir():
			return fs.SkipDir
		default:
			// A link is followed only to a file: a folder may hold the link, and a pipe would block.
			target, _ := fs.ReadLink(tree, name)
			s.Add(name, target)
			if info, err := fs.Stat(tree, name); err == nil && info.Mode().IsRegular() {
				_ = s.addFrom(tree, name, name)
			}
		}
		return nil
	})
}

// AddSources adds the content of what tests are built from.
func (s *Sum) AddSources(sources []*Source) {
	for _, source := range sources {
		s.Add(source.sum())
	}
}

// AddToolchain adds the version of Go, and the variables that decide what it builds.
func (s *Sum) AddToolchain(t *Toolchain) {
	e := t.goEnv
	s.Add(e.GOVERSION, e.GOOS, e.GOARCH, e.GOEXPERIMENT, e.GOAMD64, e.GOARM64, e.GOFIPS140, e.CFlags, e.CPPFlags, e.CXXFlags, e.LDFlags)
}
