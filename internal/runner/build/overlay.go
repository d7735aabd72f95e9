package build

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
)

// replacements map the absolute path of a source file to the file that stands
// in for it, or to "" if it is left out.
type replacements map[string]string

// An overlaySpec is the file that go's -overlay flag names.
type overlaySpec struct{ Replace replacements }

func (r replacements) actual(path string) string {
	if other, ok := r[filepath.Clean(path)]; ok {
		return other
	}
	return path
}

// usersOverlay reads the overlay that the user's flags name, if any.
func (t *Toolchain) usersOverlay(opts Options) (replacements, error) {
	name := t.flag(opts, "overlay")
	if name == "" {
		return nil, nil
	}
	dir, err := filepath.Abs(t.dir)
	if err != nil {
		return nil, err
	}
	resolve := func(path string) string {
		switch {
		case path == "":
			return ""
		case filepath.IsAbs(path):
			return filepath.Clean(path)
		}
		return filepath.Join(dir, path)
	}
	var spec overlaySpec
	data, err := os.ReadFile(resolve(name))
	if err == nil {
		err = json.Unmarshal(data, &spec)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read -overlay %s: %w", name, err)
	}
	replaced := replacements{}
	for path, actual := range spec.Replace {
		replaced[resolve(path)] = resolve(actual)
	}
	return replaced, nil
}

// hookedStd returns the cache entry with racehunt's files for the standard library.
func (t *Toolchain) hookedStd() (entry string, hooked replacements, err error) {
	files, err := t.HookedFiles()
	if err != nil {
		return "", nil, fmt.Errorf("racehunt does not fit this copy of %s; try another release of %s (%w)", t.Version(), Supported, err)
	}
	entry, err = cached("std", digest(files), func(dir string) error { return writeFiles(dir, files) })
	hooked = replacements{}
	for file := range files {
		hooked[filepath.Join(t.goEnv.GOROOT, "src", file)] = filepath.Join(entry, file)
	}
	return entry, hooked, err
}

// writeOverlay joins racehunt's overlay and the user's, since go takes only one.
func (t *Toolchain) writeOverlay(opts Options, file string) error {
	users, err := t.usersOverlay(opts)
	if err != nil {
		return err
	}
	_, all, err := t.hookedStd()
	if err != nil {
		return err
	}
	for path := range users {
		if all[path] != "" {
			return fmt.Errorf("-overlay replaces %s, which racehunt must replace too; leave it out of the overlay", path)
		}
	}
	maps.Copy(all, users)
	maps.Copy(all, opts.Added)
	spec, err := json.Marshal(overlaySpec{all})
	if err != nil {
		return err
	}
	return os.WriteFile(file, spec, 0o666)
}
