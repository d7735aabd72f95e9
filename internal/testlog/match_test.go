package testlog

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/runner"
	"github.com/racehunt/racehunt/internal/runner/build"
	"github.com/racehunt/racehunt/internal/sched"
	"github.com/racehunt/racehunt/internal/worker/wire"
)

const code = `package m

func TestA(t *testing.T) {
	t.Errorf("a lost %d updates", n)
	t.Errorf("b lost %d updates", n)
	assert.True(t, a)
	assert.True(t, b)
	assert.NoError(t, err)
	t.Fatal(err)

	go func() {
		s.hits++
		s.misses++
	}()
	<-a
	n++
	<-b
	wg.Wait()
	t.Fatalf("fetch of %q failed: %v; want none",
		name(1, 2), err)
}
`

func matcherOf(t *testing.T) (m *Matcher, file string) {
	file = filepath.Join(t.TempDir(), "a_test.go")
	require.NoError(t, os.WriteFile(file, []byte(code), 0o666))
	return &Matcher{source: newSource(build.Package{})}, file
}

func TestChecksAreToldApart(t *testing.T) {
	m, file := matcherOf(t)
	const isTrue, noError = "Error: Should be true", "Error: Received unexpected error:\n EOF"
	for _, c := range []struct {
		logged      int
		said        string
		failed      int
		says        string
		same        bool
		description string
	}{
		{4, "a lost 1 updates", 4, "a lost 7 updates", true, "other numbers"},
		{5, "a lost 1 updates", 4, "a lost 1 updates", true, "moved by a line"},
		{90, "a lost 1 updates", 4, "a lost 1 updates", true, "moved far"},
		{5, "a lost 1 updates", 5, "b lost 1 updates", false, "another check has moved there"},
		{6, isTrue, 6, isTrue, true, "no words of its own"},
		{6, isTrue, 7, isTrue, false, "its twin"},
		{9, isTrue, 7, isTrue, true, "the nearer twin"},
		{8, isTrue, 8, noError, false, "another assertion has moved there"},
		{9, "read 127.0.0.1:80: reset by peer", 9, "read 127.0.0.1:81: reset by peer", true, "the same error"},
		{9, "unexpected EOF", 9, "context deadline exceeded", false, "another error"},
		{9, "cannot send the batch to the topic: refused", 9, "cannot send the batch to the topic: closed", false, "another cause"},
		{19, `fetch of "a" failed: open /tmp/x/a: EOF; want none`, 19, `fetch of "b" failed: open /var/y/b: EOF; want none`, true, "other values"},
		{19, `fetch of "a" failed: EOF; want none`, 19, `fetch of "a" failed: context canceled; want none`, false, "another error among its words"},
	} {
		sign := Sign{Message: c.said, Stack: []wire.Frame{{File: "a_test.go", Line: c.logged}}}
		fault := &wire.Fault{Message: c.says, Where: []wire.Frame{{Func: "m.TestA", File: file, Line: c.failed}}}
		assert.Equal(t, c.same, m.sameCheck(sign, fault, ""), c.description)
	}

	inLibrary := Sign{Message: "goroutine 71 has leaked", Stack: []wire.Frame{{File: "leaks.go", Line: 44}}}
	fault := &wire.Fault{Message: "goroutine 63 has leaked", Where: []wire.Frame{{Func: "m.TestA", File: file, Line: 9}}}
	assert.True(t, m.sameCheck(inLibrary, fault, "    leaks.go:44: "+fault.Message))
	assert.False(t, m.sameCheck(inLibrary, fault, "    a_test.go:9: "+fault.Message))
}

func TestStacksAreToldApart(t *testing.T) {
	m, file := matcherOf(t)
	// Closures have other names, and files other paths, on the log's machine.
	there := func(line int) []wire.Frame {
		return []wire.Frame{{Func: "m.TestA.func2.1", File: `C:\m\a_test.go`, Line: line}}
	}
	here := func(line int) []wire.Frame { return []wire.Frame{{Func: "m.TestA.func1", File: file, Line: line}} }
	race := func(at func(int) []wire.Frame, line, created int) []runner.Access {
		access := runner.Access{Stack: at(line), Created: at(created)}
		return []runner.Access{access, access}
	}
	assert.True(t, m.sameRace(race(there, 12, 11), race(here, 12, 11)))
	assert.False(t, m.sameRace(race(there, 12, 11), race(here, 13, 11)), "a race on the next line")
	assert.True(t, m.sameRace(race(there, 13, 12), race(here, 12, 11)), "all has moved by a line")
	assert.True(t, m.sameRace(race(there, 12, 11)[:1], race(here, 12, 11)), "half a report")

	assert.False(t, m.sameStack(sched.Deadlock, there(15), here(17)), "another wait")
	assert.True(t, m.sameStack(sched.Deadlock, there(16), here(17)), "nothing can wait at the log's line")
	inWait := append([]wire.Frame{{Func: "sync.(*WaitGroup).Wait", Std: true}}, there(18)...)
	assert.False(t, m.sameStack(sched.Deadlock, inWait, here(17)), "the log's call is where it was")
	elsewhere := here(15)
	elsewhere[0].Func = strings.Replace(elsewhere[0].Func, "TestA", "TestB", 1)
	assert.False(t, m.sameStack(sched.Panic, there(15), elsewhere))
}
