package build

import (
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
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

func (s *Sum) add(facts ...string) { fmt.Fprintf(s.hash, "%q\n", facts) }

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
	s.add(name, fmt.Sprint(size))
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
	s.add(info.GoVersion)
	for _, setting := range info.Settings {
		if strings.Contains(setting.Key, "GO") {
			s.add(setting.Key, setting.Value)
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
			s.addData(os.DirFS(filepath.Join(dir, "testdata")))
		}
		if pkg.Module.Dir == "" || len(dir) <= len(pkg.Module.Dir) {
			return
		}
	}
}

// addData adds what can be read, as a test could read no more.
func (s *Sum) addData(tree fs.FS) {
	_ = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case name == "racehunt" && entry.IsDir():
			return fs.SkipDir
		default:
			// A link is followed only to a file: a folder may hold the link, and a pipe would block.
			target, _ := fs.ReadLink(tree, name)
			s.add(name, target)
			if info, err := fs.Stat(tree, name); err == nil && info.Mode().IsRegular() {
				_ = s.addFrom(tree, name, name)
			}
		}
		return nil
	})
}

// sources are the fields of go list that name what a package is compiled from.
type sources struct {
	ImportPath, Dir string
	Standard        bool
	Module          struct{ GoVersion string } // which decides what the language means

	GoFiles, CgoFiles, CFiles, CXXFiles, MFiles, HFiles, FFiles []string
	SFiles, SwigFiles, SwigCXXFiles, SysoFiles, EmbedFiles      []string
}

// AddSources adds the files, other than Go's own, that the packages' tests are built from.
func (t *Toolchain) AddSources(ctx context.Context, sum *Sum, opts Options, packages []string) error {
	replaced, err := t.usersOverlay(opts)
	if err != nil {
		return err
	}
	all, err := list[sources](ctx, t, opts, packages, "-e", "-deps", "-test", "-json=ImportPath,Dir,Standard,Module,"+
		"GoFiles,CgoFiles,CFiles,CXXFiles,MFiles,HFiles,FFiles,SFiles,SwigFiles,SwigCXXFiles,SysoFiles,EmbedFiles")
	if err != nil {
		return fmt.Errorf("listing the packages' sources: %w", err)
	}
	for _, p := range all {
		sum.add(p.ImportPath, p.Module.GoVersion)
		for _, name := range slices.Concat(p.GoFiles, p.CgoFiles, p.CFiles, p.CXXFiles, p.MFiles, p.HFiles, p.FFiles,
			p.SFiles, p.SwigFiles, p.SwigCXXFiles, p.SysoFiles, p.EmbedFiles) {
			file := filepath.Join(p.Dir, name)
			generated, actual := filepath.IsAbs(name), replaced.actual(file)
			if !generated && (!p.Standard || actual != file) {
				_ = sum.AddFile(name, actual) // if it cannot be read, the build has said so
			}
		}
	}
	return nil
}
