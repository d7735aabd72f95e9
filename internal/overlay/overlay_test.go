package overlay

import (
	"bytes"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func installed(t *testing.T) (goroot string, minor int) {
	out, err := exec.Command("go", "env", "GOROOT", "GOVERSION").Output()
	require.NoError(t, err)
	lines := strings.Split(string(out), "\n")
	minor, err = strconv.Atoi(lines[1][len("go1."):][:2])
	require.NoError(t, err)
	return lines[0], minor
}

func TestHooksFitAndKeepLineNumbers(t *testing.T) {
	goroot, minor := installed(t)
	files, err := Files(goroot, minor, Hooks())
	require.NoError(t, err)
	for name, text := range files {
		if filepath.Ext(name) == ".go" {
			_, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
			require.NoError(t, err)
		}
		stock, err := os.ReadFile(filepath.Join(goroot, "src", name))
		if strings.Contains(name, "racehunt") {
			assert.ErrorIs(t, err, os.ErrNotExist, "%s would replace a file of Go's", name)
		} else {
			assert.Equal(t, bytes.Count(stock, []byte("\n")), bytes.Count(text, []byte("\n")), name)
		}
	}
}

const sample = `package p

func (m *M) Lock() {
	spin()
}

func Unlock() { spin(); spin() }
`

func edit(t *testing.T, edits ...Edit) (string, error) {
	s, err := parseSource("p.go", []byte(sample))
	require.NoError(t, err)
	for _, e := range edits {
		if err := s.apply(e); err != nil {
			return "", err
		}
	}
	text, err := s.edited()
	return string(text), err
}

func TestEditsStayInsideTheirFunction(t *testing.T) {
	text, err := edit(t, Edit{In: "M.Lock", Find: `spin\(\)`, Put: "yield(); $0"}, Edit{In: "M.Lock", First: "enter()", Last: "leave()"})
	require.NoError(t, err)
	assert.Contains(t, text, "func (m *M) Lock() { enter();\n\tyield(); spin()\nleave() }")
	assert.Contains(t, text, "func Unlock() { spin(); spin() }")
}

func TestSyntaxOfANewerGoIsNoObstacle(t *testing.T) {
	s, err := parseSource("p.go", []byte(sample+"func (m *M) Pick[T any]() {}\n"))
	require.NoError(t, err)
	assert.NoError(t, s.apply(Edit{In: "M.Lock|M.Pick", First: "enter()", Matches: 2}))
}

func TestAnEditThatNoLongerFitsIsAnError(t *testing.T) {
	for want, edits := range map[string][]Edit{
		"0 matches":       {{In: "Renamed", First: "enter()"}},
		"2 matches":       {{In: "Unlock", Find: `spin`, Put: "turn"}},
		"removes a line":  {{In: "M.Lock", Find: `spin\(\)\n`, Put: ""}},
		"two edits overl": {{In: "M.Lock", Find: `spin\(\)`, Put: "a()"}, {In: "M.Lock", Find: `pin`, Put: "b"}},
	} {
		_, err := edit(t, edits...)
		assert.ErrorContains(t, err, want)
	}
}
