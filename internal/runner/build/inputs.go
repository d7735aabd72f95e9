package build

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// A Source is a package that tests are built from.
type Source struct {
	Dir    string
	Files  []string // Go's own are left out, unless the user's overlay replaces them
	Embeds bool

	name, goVersion string
	published       bool // it is in the module cache, where a folder's name fixes its content
	overlay         replacements
	sum             func() string
}

// listed holds the fields of go list that name what a package is compiled from.
type listed struct {
	ImportPath, Dir string
	Standard        bool
	Module          struct{ GoVersion string } // which decides what the language means
	Deps            []string

	GoFiles, CgoFiles, CFiles, CXXFiles, MFiles, HFiles, FFiles []string
	SFiles, SwigFiles, SwigCXXFiles, SysoFiles, EmbedFiles      []string
}

// Sources returns what each package's tests are built from, by its import path.
func (t *Toolchain) Sources(ctx context.Context, opts Options, packages []string) (map[string][]*Source, error) {
	replaced, err := t.usersOverlay(opts)
	if err != nil {
		return nil, err
	}
	all, err := list[listed](ctx, t, opts, packages, "-e", "-deps", "-test", "-json=ImportPath,Dir,Standard,Module,Deps,"+
		"GoFiles,CgoFiles,CFiles,CXXFiles,MFiles,HFiles,FFiles,SFiles,SwigFiles,SwigCXXFiles,SysoFiles,EmbedFiles")
	if err != nil {
		return nil, fmt.Errorf("listing the packages' sources: %w", err)
	}
	byName, sources := map[string]*Source{}, map[string][]*Source{}
	for _, p := range all { // each comes after those that it imports
		byName[p.ImportPath] = t.sourceOf(p, replaced)
		tested, isMain := strings.CutSuffix(p.ImportPath, ".test")
		if !isMain || !slices.Contains(packages, tested) {
			continue
		}
		for _, name := range p.Deps {
			if s := byName[name]; s != nil && len(s.Files) > 0 {
				sources[tested] = append(sources[tested], s)
			}
		}
	}
	return sources, nil
}

func (t *Toolchain) sourceOf(p listed, replaced replacements) *Source {
	s := &Source{Dir: p.Dir, Embeds: len(p.EmbedFiles) > 0, name: p.ImportPath, goVersion: p.Module.GoVersion, overlay: replaced}
	s.published = t.goEnv.GOMODCACHE != "" && strings.HasPrefix(p.Dir, t.goEnv.GOMODCACHE+string(filepath.Separator))
	for _, name := range slices.Concat(p.GoFiles, p.CgoFiles, p.CFiles, p.CXXFiles, p.MFiles, p.HFiles, p.FFiles,
		p.SFiles, p.SwigFiles, p.SwigCXXFiles, p.SysoFiles, p.EmbedFiles) {
		file := filepath.Join(p.Dir, name)
		if generated := filepath.IsAbs(name); !generated && (!p.Standard || replaced.actual(file) != file) {
			s.Files = append(s.Files, file)
		}
	}
	s.sum = sync.OnceValue(func() string { return s.hash(t.goEnv.GOMODCACHE) })
	return s
}

func (s *Source) hash(moduleCache string) string {
	sum := NewSum()
	sum.Add(s.name, s.goVersion)
	for _, file := range s.Files {
		if s.published {
			sum.Add(strings.TrimPrefix(file, moduleCache))
			continue
		}
		_ = sum.AddFile(strings.TrimPrefix(file, s.Dir), s.overlay.actual(file)) // if it cannot be read, the build says so
	}
	return sum.String()
}
