package finding

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/racehunt/racehunt/internal/finding/trace"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

// identityFrames is how many of a failure's frames tell it from others: a helper, its caller, and one to spare.
const identityFrames = 3

var (
	declaration = regexp.MustCompile(`^func (?:\([^)]*?(\w+)(?:\[.*\])?\) )?(\w+)`)
	closures    = regexp.MustCompile(`\.(func|gowrap)\d+(\.\d+)*`)
)

// Place says where in the code a fault shows, in words that outlast edits
// elsewhere: it quotes lines, and names the declarations that hold them.
func Place(pkg build.Package, fault *wire.Fault) string {
	var places []string
	if fault.Rule != "" {
		places = append(places, fault.Rule)
	}
	for _, at := range fault.Where[:min(len(fault.Where), identityFrames)] {
		places = append(places, placeOf(pkg, at))
	}
	return strings.Join(places, "; ")
}

func placeOf(pkg build.Package, at wire.Frame) string {
	function := closures.ReplaceAllString(trace.ShortFunc(at.Func), "")
	data, err := pkg.ReadFile(at.File)
	lines := strings.Split(string(data), "\n")
	if err != nil || at.Line < 1 || at.Line > len(lines) {
		return function
	}
	code, nth := strings.TrimSpace(lines[at.Line-1]), 0
	for i := at.Line - 1; i >= 0; i-- {
		if strings.TrimSpace(lines[i]) == code {
			nth++
		}
		if m := declaration.FindStringSubmatch(lines[i]); m != nil {
			function = strings.TrimPrefix(m[1]+"."+m[2], ".")
			break
		}
	}
	if nth > 1 {
		return fmt.Sprintf("%s: %s (#%d)", function, code, nth)
	}
	return function + ": " + code
}
