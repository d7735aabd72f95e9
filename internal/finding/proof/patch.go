package proof

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/racehunt/racehunt/internal/text"
)

// A patch is a set of changes to a module. The zero value changes nothing.
type patch struct {
	root    string             // the module's folder, as it is built
	origin  string             // that of which root is a copy, if it is one
	beside  []string           // the folders of the workspace's modules
	bubble  bool               // as in Case
	sources map[string]*source // by path
	deeds   []string           // what it does, in words

	// Once it is finished:
	files   map[string][]byte // by slash-separated path from root
	origins map[string][]int  // by base name; see source.edited
}

func (p *patch) source(at Line) *source {
	if s, ok := p.sources[at.Path]; ok {
		return s
	}
	if p.sources == nil {
		p.sources = map[string]*source{}
	}
	if data, err := os.ReadFile(at.Path); err == nil {
		p.sources[at.Path], _ = parse(at, data) // a file that cannot be read takes no edit
	}
	if s := p.sources[at.Path]; s != nil {
		s.bubble = p.bubble
	}
	return p.sources[at.Path]
}

// pause adds a sleep at the first of a pause's spots that takes one, and reports
// whether there was any. With once, only the visit of the failing run sleeps. The
// sleeps of all visits together stay within the allowance.
func (p *patch) pause(pause Pause, length, allowance time.Duration, once bool) bool {
	for _, at := range pause.Spots {
		s, counts, d := p.source(at.Line), once && at.Visits > 1, min(length, allowance)
		if !counts {
			d = min(length, allowance/time.Duration(max(at.Visits, 1)))
		}
		d = rounded(d)
		if s == nil || d == 0 {
			continue
		}
		deed := fmt.Sprintf("a %s sleep %s %s", text.Duration(d), at.Side, at.Line)
		if counts {
			deed += fmt.Sprintf(" (on visit %d)", at.Nth)
		}
		code := func() string {
			if counts {
				return s.onVisit(at.Nth, fmt.Sprint("racehuntVisits", len(p.deeds)), s.sleep(d))
			}
			return s.sleep(d)
		}
		if slices.Contains(p.deeds, deed) {
			return true
		}
		if s.put(at, code) {
			p.deeds = append(p.deeds, deed)
			return true
		}
	}
	return false
}

// rounded rounds down to what reads well. Go cannot sleep for less than its smallest unit.
func rounded(d time.Duration) time.Duration {
	if d >= 5*time.Millisecond {
		return d.Truncate(time.Millisecond)
	}
	return d.Truncate(50 * time.Microsecond)
}

func (p *patch) prefer(c Choice) {
	deed := fmt.Sprintf("the select at %s preferring its case on line %d", c.Select, c.Case)
	if c.Timer {
		deed += " after a " + text.Duration(timerDelay) + " sleep"
	}
	again := slices.ContainsFunc(p.deeds, func(d string) bool { return strings.HasPrefix(d, "the select at "+c.Select.String()+" ") })
	if s := p.source(c.Select); s != nil && !again && s.prefer(c) {
		p.deeds = append(p.deeds, deed)
	}
}

// copiesDir holds the copies of dependencies in a patched module. Go's patterns skip it.
const copiesDir = "_racehunt"

// finish works out the new files.
func (p *patch) finish() error {
	p.files, p.origins = map[string][]byte{}, map[string][]int{}
	for _, name := range slices.Sorted(maps.Keys(p.sources)) {
		s := p.sources[name]
		if s == nil || len(s.edits) == 0 {
			continue
		}
		within, err := filepath.Rel(cmp.Or(p.origin, p.root), name)
		// No replace line can outrank a workspace, but its modules are the user's to change.
		inWorkspace := slices.ContainsFunc(p.beside, func(dir string) bool { return strings.HasPrefix(name, filepath.ToSlash(dir)+"/") })
		if err != nil || !filepath.IsLocal(within) && !inWorkspace || strings.Contains(within, "@v") {
			if within, err = p.copyModule(s.Line); err != nil {
				return err
			}
		}
		p.files[filepath.ToSlash(within)], p.origins[path.Base(name)] = s.edited()
	}
	return nil
}

// maxCopy is the most of a dependency that a patch holds.
const maxCopy = 8 << 20

// copyModule adds the module that a line is in, less its tests, and returns where its file now is.
func (p *patch) copyModule(at Line) (string, error) {
	dir, module := path.Dir(at.Path), at.Package
	for !isModule(dir) {
		dir, module = path.Dir(dir), path.Dir(module)
		if module == "." {
			return "", fmt.Errorf("%s is in no module", at)
		}
	}
	to := path.Join(copiesDir, module)
	moved := to + strings.TrimPrefix(at.Path, dir)
	if p.files[to+"/go.mod"] != nil {
		return moved, nil
	}
	p.files[to+"/go.mod"] = []byte("module " + module + "\n") // unless it has its own
	size, tree := 0, os.DirFS(dir)
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch base := path.Base(name); {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (base == "testdata" || base[0] == '.' || base[0] == '_' || isModule(path.Join(dir, name))):
			return fs.SkipDir
		case !entry.Type().IsRegular() || strings.HasSuffix(base, "_test.go") || base[0] == '.' || path.Ext(base) == ".md":
			return nil
		}
		data, err := fs.ReadFile(tree, name)
		size += len(data)
		if size > maxCopy {
			return errors.New("the patch would need a copy of " + module + ", which is too large")
		}
		if len(data) > 0 && !bytes.Contains(data, []byte{0}) && !strings.Contains(name, " ") { // a diff holds no other
			p.files[path.Join(to, name)] = data
		}
		return err
	})
	if err == nil && p.files["go.mod"] == nil {
		p.files["go.mod"], err = os.ReadFile(filepath.Join(p.root, "go.mod"))
	}
	earlier := regexp.MustCompile(`(?m)^(replace)?[ \t]+` + regexp.QuoteMeta(module) + `( \S+)? =>.*\n`)
	p.files["go.mod"] = fmt.Appendf(earlier.ReplaceAll(p.files["go.mod"], nil), "\nreplace %s => ./%s%s\n", module, to, mark)
	return moved, err
}

func isModule(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "go.mod"))
	return err == nil || strings.Contains(path.Base(dir), "@v")
}

// originalLine returns what a line of a patched file was before.
func (p *patch) originalLine(base string, n int) int {
	if origins := p.origins[base]; n >= 1 && n <= len(origins) {
		return origins[n-1]
	}
	return n
}

// above returns the way from the module's root up to the folder that holds all the patch's files, such as "../".
func (p *patch) above() (way string) {
	for name := range p.files {
		for strings.HasPrefix(name, way+"../") {
			way += "../"
		}
	}
	return way
}

// diff returns the patch for patch -p1, with the module's own files first.
func (p *patch) diff() []byte {
	var own, copies []byte
	base := filepath.Join(p.root, p.above())
	for _, name := range slices.Sorted(maps.Keys(p.files)) {
		file := filepath.Join(p.root, name)
		shown := filepath.ToSlash(strings.TrimLeft(strings.TrimPrefix(file, base), `/\`))
		if strings.Contains(shown, " ") { // a tab tells patch where such a name ends
			shown += "\t"
		}
		old, err := os.ReadFile(file)
		from := "a/" + shown
		if err != nil {
			from = "/dev/null"
		}
		_, changes, _ := bytes.Cut(diff.Diff(from, old, "b/"+shown, p.files[name]), []byte("\n")) // the line that names both
		if strings.HasPrefix(name, copiesDir+"/") {
			copies = append(copies, changes...)
		} else {
			own = append(own, changes...)
		}
	}
	return append(own, copies...)
}
