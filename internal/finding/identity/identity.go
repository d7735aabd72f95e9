// Package identity says where in the code a fault shows, in words that outlast
// edits elsewhere: it quotes lines, and names the declarations that hold them.
package identity

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// placeFrames is how many of a failure's frames tell it from others: a helper, its caller, and one to spare.
const placeFrames = 3

var (
	declaration = regexp.MustCompile(`^func (?:\([^)]*?(\w+)(?:\[.*\])?\) )?(\w+)`)
	closures    = regexp.MustCompile(`\.(func|gowrap)\d+(\.\d+)*`)
)

// Place returns a fault's rule and its innermost few lines, in one line.
func Place(pkg build.Package, fault *wire.Fault) string {
	lines := Lines(pkg, fault)
	lines = lines[:min(len(lines), placeFrames)]
	if fault.Rule != "" {
		lines = slices.Insert(lines, 0, fault.Rule)
	}
	if fault.Spec != "" {
		lines = slices.Insert(lines, 0, strconv.Quote(fault.Spec))
	}
	return strings.Join(lines, "; ")
}

// Lines returns each of a fault's places, as in "Cache.Get: c.hits++". One
// whose source cannot be read is only its function.
func Lines(pkg build.Package, fault *wire.Fault) (places []string) {
	for _, at := range fault.Where {
		place := closures.ReplaceAllString(trace.ShortFunc(at.Func), "")
		if lines := linesOf(pkg, at.File, place); at.Line >= 1 && at.Line <= len(lines) {
			place = lines[at.Line-1]
		}
		places = append(places, place)
	}
	return places
}

// linesOf returns the place of each line of a file. Those above its first function are taken to be in the given one.
func linesOf(pkg build.Package, file, function string) (places []string) {
	data, _ := pkg.ReadFile(file) // what cannot be read has no lines
	seen := map[string]int{}
	for line := range strings.Lines(string(data)) {
		if m := declaration.FindStringSubmatch(line); m != nil {
			function = strings.TrimPrefix(m[1]+"."+m[2], ".")
			clear(seen)
		}
		code := strings.TrimSpace(line)
		place := function + ": " + code
		seen[code]++
		if seen[code] > 1 {
			place = fmt.Sprintf("%s (#%d)", place, seen[code])
		}
		places = append(places, place)
	}
	return places
}

// Remain reports whether the code still has all of some places that Lines once
// returned. It looks in the package, and in the folders in which a fault now shows.
func Remain(pkg build.Package, places []string, now *wire.Fault) bool {
	dirs := []string{pkg.Dir}
	for _, at := range now.Where {
		dirs = append(dirs, filepath.Dir(at.File))
	}
	slices.Sort(dirs)
	missing := slices.Clone(places)
	for _, dir := range slices.Compact(dirs) {
		entries, _ := os.ReadDir(dir) // likewise
		for _, entry := range entries {
			if filepath.Ext(entry.Name()) != ".go" {
				continue
			}
			for _, line := range linesOf(pkg, filepath.Join(dir, entry.Name()), "") {
				missing = slices.DeleteFunc(missing, func(place string) bool { return line == place || strings.HasPrefix(line, place+": ") })
			}
		}
	}
	return len(missing) == 0
}
