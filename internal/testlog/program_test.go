package testlog

import (
	"fmt"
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

const (
	crashed = `goroutine 7 [running]:
example.com/ring.(*Ring[...]).Add(0xc000010000, {0xc0003, 0x2})
	/go/pkg/mod/example.com/ring@v1.0.0/ring.go:26 +0x32
example.com/shop.serve(...)
	/app/shop.go:70
`
	hung = `goroutine 1 [select]:
example.com/ring.(*Ring[...]).sweep(0xc000010000)
	/go/pkg/mod/example.com/ring@v1.0.0/ring.go:40 +0x48

goroutine 88 gp=0xc0001 m=nil [sync.RWMutex.RLock, 412 minutes]:
sync.(*RWMutex).RLock(...)
	/usr/local/go/src/sync/rwmutex.go:74
example.com/ring.(*Ring[...]).Size(0xc000010000)
	/go/pkg/mod/example.com/ring@v1.0.0/ring.go:14 +0x48 fp=0xc1 sp=0xc2 pc=0x4a

goroutine 91 [sync.RWMutex.Lock]:
sync.(*RWMutex).Lock(0xc000010000)
	/usr/local/go/src/sync/rwmutex.go:155 +0x65
example.com/ring.(*Ring[...]).Add(0xc000010000)
	/go/pkg/mod/example.com/ring@v1.0.0/ring.go:26 +0x32
`
	profiled = `goroutine profile: total 3
2 @ 0x43a1 0x44b2
#	0x46b7	sync.(*RWMutex).RLock+0x24	/usr/local/go/src/sync/rwmutex.go:74
#	0x48c1	example.com/ring.(*Ring).Size+0x47	/app/vendor/example.com/ring/ring.go:14

1 @ 0x43a1 0x44b3
#	0x46b8	sync.(*RWMutex).Lock+0x64	/usr/local/go/src/sync/rwmutex.go:155
#	0x48c2	example.com/ring.(*Ring).Add+0x31	/app/vendor/example.com/ring/ring.go:26
`
	raced = `==================
WARNING: DATA RACE
Write at 0x00c0001 by goroutine 7:
  example.com/ring.(*Ring[go.shape.struct { a int }]).Add()
      /go/pkg/mod/example.com/ring@v1.0.0/ring.go:26 +0x32

Previous read at 0x00c0001 by main goroutine:
  example.com/ring.(*Ring[go.shape.int]).Size()
      /go/pkg/mod/example.com/ring@v1.0.0/ring.go:14 +0x48
==================
`
	recovered = `2026/03/04 05:06:07 http: panic serving 10.0.0.7:4711: boom
goroutine 7 [running]:
example.com/ring.guard.func1()
	/go/pkg/mod/example.com/ring@v1.0.0/ring.go:5 +0x1
panic({0x1, 0x2})
	/usr/local/go/src/runtime/panic.go:770 +0x1
`
	stuck = "a hang, with goroutines at ring.go:14 and ring.go:26"
)

var ring = build.Package{ImportPath: "example.com/ring", Module: build.Module{Path: "example.com/ring"}}

func only(t *testing.T, text string) *Failure {
	log, err := Read(strings.NewReader(text))
	require.NoError(t, err)
	require.Len(t, log.Failures, 1, text)
	return log.Failures[0]
}

func TestAProgramsReportsAreRead(t *testing.T) {
	margins := []func(string) string{
		before(""), before("web-1  | "), before("[pod/web-5d/app] "), before("2026-03-04T05:06:07.1Z stderr F "),
		func(text string) string {
			return before("Mar  4 05:06:07 host app[41]: ")(strings.ReplaceAll(text, "\t", "#011"))
		},
		func(text string) (wrapped string) {
			for line := range strings.Lines(text) {
				wrapped += fmt.Sprintf(`{"log":%q,"stream":"stderr"}`+"\n", line)
			}
			return wrapped
		},
	}
	for text, want := range map[string]string{
		"panic: boom\n\n" + crashed: "a panic at ring.go:26: boom",
		"panic: boom\n\n" + strings.ReplaceAll(crashed, "\nexample.com/ring", "\nshop/vendor/example.com/ring"): "a panic at ring.go:26: boom",
		"fatal error: concurrent map writes\n\n" + crashed + "\n" + hung:                                        "a panic at ring.go:26: fatal error: concurrent map writes",
		recovered + strings.TrimPrefix(crashed, "goroutine 7 [running]:\n"):                                     "a panic at ring.go:26: boom",
		"SIGQUIT: quit\nPC=0x1 m=0\n\n" + hung:                                                                  stuck,
		"fatal error: all goroutines are asleep - deadlock!\n\n" + hung:                                         stuck,
		hung:     stuck,
		profiled: stuck,
		raced:    "a data race: write at ring.go:26 and read at ring.go:14",
	} {
		for _, margin := range margins {
			f := only(t, margin("listening\n"+text+"bye\n"))
			found, err := f.Locate([]build.Package{{ImportPath: "example.com/other"}, ring})
			require.NoError(t, err, margin(text))
			f.MarkStd(found[0])
			assert.Equal(t, want, f.String(), margin(text))
		}
	}
}

func TestAStackInOneLineIsRead(t *testing.T) {
	_, stack, _ := strings.Cut(recovered+strings.TrimPrefix(crashed, "goroutine 7 [running]:\n"), "\n")
	for text, want := range map[string]string{
		fmt.Sprintf(`{"level":"ERROR","msg":"recovered","err":"boom","stack":%q}`, stack):                                     "a panic at ring.go:26: boom",
		fmt.Sprintf(`level=ERROR msg=recovered panic="boom" stack=%q`, stack):                                                 "a panic at ring.go:26: boom",
		"Mar  4 05:06:07 host app[41]: " + strings.NewReplacer("\n", "#012", "\t", "#011").Replace("panic: boom\n\n"+crashed): "a panic at ring.go:26: boom",
	} {
		f := only(t, "listening\n"+text+"\nbye\n")
		f.MarkStd(ring)
		assert.Equal(t, want, f.String(), text)
	}
}

func TestFramesUnderOtherNames(t *testing.T) {
	pkg := ring
	pkg.Dir, pkg.GoFiles = t.TempDir(), []string{"ring.go"}
	require.NoError(t, os.WriteFile(filepath.Join(pkg.Dir, "ring.go"), []byte("package ring\n\nfunc (r *Ring[T]) Add() {}\n"), 0o666))
	inlined := wire.Frame{Func: "main.main.gowrap1.(*Ring[...]).Add.1", File: "/go/pkg/mod/example.com/ring@v1.0.0/ring.go"}
	assert.True(t, In(inlined, pkg))
	inlined.File = "/go/pkg/mod/example.com/bell@v1.0.0/ring.go"
	assert.False(t, In(inlined, pkg))

	assert.Empty(t, only(t, "panic: boom\n\n"+crashed).Fork(pkg))
	assert.Equal(t, "example.org/ring", only(t, "panic: boom\n\n"+strings.ReplaceAll(crashed, ".com/ring", ".org/ring")).Fork(pkg))
}

func TestAMatchAtAnotherLineSaysSo(t *testing.T) {
	f := only(t, "panic: boom\n\n"+crashed)
	f.MarkStd(ring)
	for line, want := range map[int]string{26: "", 31: "ring.go:26"} {
		fault := &wire.Fault{Kind: sched.Panic, Where: []wire.Frame{{File: "/m/ring.go", Line: line}}}
		assert.Equal(t, want, NewMatcher(f, ring).Moved(fault))
	}
}

func TestReceiver(t *testing.T) {
	for function, want := range map[string]string{
		"a.org/b%2ev2.(*Ring[a.org/c.T]).Add.func1": "Ring",
		"a.org/b.ring.size":                         "ring",
		"a.org/b.New.func1":                         "",
	} {
		assert.Equal(t, want, Receiver(wire.Frame{Func: function}))
	}
}

func TestAHangMatchesByItsWaits(t *testing.T) {
	m := NewMatcher(only(t, hung), ring)
	waiting := func(places ...wire.Frame) *runner.Result {
		r := &runner.Result{Stacks: [][]wire.Frame{nil}}
		r.Fault = &wire.Fault{Kind: sched.Deadlock}
		for _, at := range places {
			stack := []wire.Frame{at}
			if !strings.HasSuffix(at.Func, "sweep") {
				stack = append(stack, wire.Frame{Func: "example.com/ring.TestA", File: "/m/a_test.go", Line: 3})
			}
			r.Goroutines = append(r.Goroutines, wire.Goroutine{Alive: true, Stack: uint32(len(r.Stacks))})
			r.Stacks = append(r.Stacks, stack)
		}
		return r
	}
	at := func(method string, line int) wire.Frame {
		return wire.Frame{Func: "example.com/ring.(*Ring)." + method, File: "/m/ring.go", Line: line}
	}
	assert.True(t, m.Matches(waiting(at("Size", 14), at("Add", 26))))
	assert.False(t, m.Matches(waiting(at("Drop", 33), at("Add", 26))), "another cycle")
	assert.False(t, m.Matches(waiting(at("sweep", 40))), "only what is idle anyway")
}

const suiteCode = `package m

func Test(t *testing.T)      { run(t, s{}) }
func TestOther(t *testing.T) { s := 1; use(s) }
func TestLeft(t *testing.T)  { check(t) }
func TestRight(t *testing.T) { check(t) }
func check(t *testing.T)     { t.Fatalf("sold %d tickets", n) }
func (s) TestGet(t *testing.T) {
	t.Fatal(err)
}
`

func TestABareLineLeadsToItsTests(t *testing.T) {
	var packages []build.Package
	for _, name := range []string{"disk", "memory"} {
		pkg := build.Package{ImportPath: "example.com/" + name, Dir: t.TempDir(), TestGoFiles: []string{"a_test.go"}}
		require.NoError(t, os.WriteFile(filepath.Join(pkg.Dir, "a_test.go"), []byte(suiteCode), 0o666))
		packages = append(packages, pkg)
	}
	assert.Equal(t, []string{"TestLeft", "TestRight"}, only(t, "a_test.go:4: sold 2 tickets").Tests(packages[0]))
	assert.Equal(t, []string{"Test/Get"}, only(t, "a_test.go:9: EOF").Tests(packages[0]))

	locate := func(log string) []build.Package {
		found, err := only(t, log).Locate(packages)
		require.NoError(t, err, log)
		return found
	}
	assert.Equal(t, packages[1:], locate(`C:\work\memory\a_test.go:9: EOF`))
	assert.Equal(t, packages[:1], locate("--- FAIL: TestLeft (0s)\n mock.go:97: missing call of /ci/disk/a_test.go:9"))
	assert.Equal(t, packages, locate("a_test.go:9: EOF"))

	require.NoError(t, os.WriteFile(filepath.Join(packages[0].Dir, "a_test.go"), []byte("package m\n"), 0o666))
	assert.Equal(t, packages[1:], locate("a_test.go:9: EOF"), "only one file has such a line")
}
