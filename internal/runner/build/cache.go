package build

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// unusedFor is how long a cache entry outlives its last use.
const unusedFor = 14 * 24 * time.Hour

// CacheRoot returns the folder of racehunt's cache.
func CacheRoot() (string, error) {
	if dir := os.Getenv("RACEHUNT_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "racehunt"), err
}

// sealFile is in every entry from its first moment, which shows that racehunt made
// the folder. Once the entry is filled, it holds the digest of the other files.
const sealFile = ".racehunt-entry"

// cached returns the directory that fill makes for this key. An entry appears
// whole, by a rename, so racehunts that start together can share the cache. One
// that has changed since is made again.
func cached(kind, key string, fill func(dir string) error) (string, error) {
	unusable := func(err error) (string, error) {
		return "", fmt.Errorf("cannot use the build cache (set RACEHUNT_CACHE to a writable folder): %w", err)
	}
	root, err := CacheRoot()
	if err != nil {
		return unusable(err)
	}
	entry := filepath.Join(root, kind+"-"+key)
	if intact(entry) {
		_ = os.Chtimes(entry, time.Time{}, time.Now()) // a read-only cache still serves
		return entry, nil
	}
	if err := os.MkdirAll(root, 0o777); err != nil {
		return unusable(err)
	}
	trim(root)
	draft, err := os.MkdirTemp(root, kind+"-draft-")
	if err != nil {
		return unusable(err)
	}
	defer os.RemoveAll(draft)
	if err := os.WriteFile(filepath.Join(draft, sealFile), nil, 0o666); err != nil {
		return unusable(err)
	}
	if err := fill(draft); err != nil {
		return "", err
	}
	if err := install(draft, entry); err != nil {
		return unusable(err)
	}
	return entry, nil
}

// install seals a draft and makes it the entry, unless another racehunt got there first.
func install(draft, entry string) error {
	seal, err := sealOf(draft)
	if err == nil {
		err = os.WriteFile(filepath.Join(draft, sealFile), []byte(seal), 0o666)
	}
	if err != nil || os.Rename(draft, entry) == nil || intact(entry) {
		return err
	}
	// Even without its seal the entry is racehunt's: nothing else is named by this digest.
	if err := cmp.Or(os.RemoveAll(entry), os.Rename(draft, entry)); err != nil && !intact(entry) {
		return err
	}
	return nil
}

func intact(entry string) bool {
	then, _ := os.ReadFile(filepath.Join(entry, sealFile)) // no seal is empty
	now, err := sealOf(entry)
	return err == nil && now == string(then)
}

func sealOf(entry string) (string, error) {
	files, tree := map[string][]byte{}, os.DirFS(entry)
	err := fs.WalkDir(tree, ".", func(name string, file fs.DirEntry, err error) error {
		switch {
		case err != nil || file.IsDir() || name == sealFile:
		case file.Type().IsRegular():
			files[name], err = fs.ReadFile(tree, name)
		default:
			var target string
			target, err = fs.ReadLink(tree, name)
			files[name] = []byte(target)
		}
		return err
	})
	return digest(files), err
}

// trim removes the entries that have not been used for long.
func trim(root string) {
	entries, _ := os.ReadDir(root) // it only saves space
	for _, entry := range entries {
		dir := filepath.Join(root, entry.Name())
		if _, err := os.Lstat(filepath.Join(dir, sealFile)); err != nil || !entry.IsDir() {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > unusedFor {
			_ = os.RemoveAll(dir)
		}
	}
}

func digest(files map[string][]byte, settings ...any) string {
	h := sha256.New()
	fmt.Fprintf(h, "%q\n", settings)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(h, "%q %d\n", name, len(files[name]))
		h.Write(files[name])
	}
	return hex.EncodeToString(h.Sum(nil)[:12])
}

func writeFiles(dir string, files map[string][]byte) error {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, text, 0o666); err != nil {
			return err
		}
	}
	return nil
}
