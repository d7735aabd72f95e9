package guard

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

var seeds = flag.Int("seeds", 0, "how many folders the driver has made under random")

// TestRandomCalls prints what they return, which must be the same in a view as on the real files.
func TestRandomCalls(t *testing.T) {
	for seed := range *seeds {
		top, _ := filepath.Abs(fmt.Sprint("random/", seed))
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Chdir(top)
			for range 40 {
				say(top, randomCall(random, top)...)
			}
			filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
				content, _ := os.ReadFile(path)
				say(top, path, entry, err, described(os.Lstat(path)), string(content))
				return nil
			})
		})
	}
}

func say(top string, words ...any) {
	fmt.Print("call ", strings.ReplaceAll(fmt.Sprintln(words...), top, "TOP"))
}

func described(info fs.FileInfo, err error) any {
	if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		return fmt.Sprint(info.Mode(), info.Size(), info.ModTime().Year() < 2000)
	}
	return info.Mode()
}

func randomCall(random *rand.Rand, top string) []any {
	name := func() string {
		path := []string{"a", "b", "d", "l", "d/a", "d/d", "d/l", "l/a", "d/d/a", "d/../b", "b/a", "d/", "a/", "d/.", "l/"}[random.IntN(15)]
		return []string{"", top + "/"}[random.IntN(2)] + path
	}
	a, b := name(), name()
	kind := random.IntN(17)
	var value any
	var err error
	switch kind {
	case 0:
		err = os.WriteFile(a, []byte(filepath.Base(b)), 0o640)
	case 1:
		err = os.Mkdir(a, 0o750)
	case 2:
		err = os.Remove(a)
	case 3:
		err = os.RemoveAll(a)
	case 4:
		err = syscall.Rename(a, b)
	case 5:
		err = os.Link(a, b)
	case 6:
		err = os.Symlink([]string{"a", "d", top + "/d/d", "l"}[random.IntN(4)], b)
	case 7:
		value, err = os.Readlink(a)
	case 8:
		value = described(os.Stat(a))
	case 9:
		value = described(os.Lstat(a))
	case 10:
		value, err = os.ReadDir(a)
	case 11:
		value, err = os.ReadFile(a)
	case 12:
		err = os.Chmod(a, 0o711)
	case 13:
		err = os.Truncate(a, 2)
	case 14:
		err = os.Chtimes(a, time.Time{}, time.Unix(1, 0))
	case 15:
		flags := []int{os.O_WRONLY | os.O_APPEND, os.O_RDWR | os.O_CREATE | os.O_EXCL, os.O_CREATE, os.O_RDWR | syscall.O_NOFOLLOW}[random.IntN(4)]
		var f *os.File
		if f, err = os.OpenFile(a, flags, 0o600); err == nil {
			value, err = f.WriteString("more")
			f.Close()
		}
	case 16:
		if err = os.Chdir(a); err == nil {
			value, err = syscall.Getwd()
			os.Chdir(top)
		}
	}
	return []any{kind, a, b, value, err}
}
