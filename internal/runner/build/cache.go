package build

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// unusedFor is how long a cache entry outlives its last use.
const unusedFor = 14 * 24 * time.Hour

func cacheRoot() (string, error) {
	if dir := os.Getenv("RACEHUNT_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "racehunt"), err
}

// cached returns the directory that fill makes for this key. An entry appears
// whole, by a rename, so racehunts that start together can share the cache.
func cached(kind, key string, fill func(dir string) error) (string, error) {
	unusable := func(err error) (string, error) {
		return "", fmt.Errorf("cannot use the build cache (set RACEHUNT_CACHE to a writable folder): %w", err)
	}
	root, err := cacheRoot()
	if err != nil {
		return unusable(err)
	}
	entry := filepath.Join(root, kind+"-"+key)
	if _, err := os.Stat(entry); err == nil {
		_ = os.Chtimes(entry, time.Time{}, time.Now()) // a read-only cache still serves
		return entry, nil
	}
	if err := os.MkdirAll(root, 0o777); err != nil {
		return unusable(err)
	}
	trim(root, kind)
	draft, err := os.MkdirTemp(root, kind+"-draft-")
	if err != nil {
		return unusable(err)
	}
	defer os.RemoveAll(draft)
	if err := fill(draft); err != nil {
		return "", err
	}
	if err := os.Rename(draft, entry); err != nil {
		if _, lost := os.Stat(entry); lost != nil { // else another racehunt got there first
			return unusable(err)
		}
	}
	return entry, nil
}

func trim(root, kind string) {
	entries, _ := filepath.Glob(filepath.Join(root, kind+"-*")) // the pattern is well formed
	for _, entry := range entries {
		if info, err := os.Stat(entry); err == nil && time.Since(info.ModTime()) > unusedFor {
			_ = os.RemoveAll(entry) // it only saves space
		}
	}
}

func digest(files map[string][]byte, settings ...any) string {
	h := sha256.New()
	fmt.Fprintf(h, "%q\n", settings)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(h, "%q %d\n%s", name, len(files[name]), files[name])
	}
	return hex.EncodeToString(h.Sum(nil)[:10])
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
