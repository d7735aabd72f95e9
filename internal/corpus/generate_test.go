//go:build unix

package corpus

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A generated package is made of habits, which are correct wherever they stand,
// and perhaps one fault. In their text, # stands for a number of their own.
type piece struct {
	name     string
	globals  string
	tests    []string // bodies, which keep their order
	external string   // the body of a test in the external package, with the first one's name
	setup    string   // in TestMain
	teardown string   // which may change code
	last     bool     // its tests end the package
}

var habits = []piece{
	{name: "locked counter", globals: "var mu# sync.Mutex\nvar n# int", tests: []string{
		"t.Parallel(); mu#.Lock(); n#++; mu#.Unlock()", "t.Parallel(); time.Sleep(time.Millisecond); mu#.Lock(); n#++; mu#.Unlock()"}},
	{name: "joined workers", tests: []string{
		"var n atomic.Int32; var wg sync.WaitGroup; for range 3 { wg.Go(func() { n.Add(1) }) }; wg.Wait(); if n.Load() != 3 { t.Fail() }"}},
	{name: "parallel subtests", tests: []string{
		`var n atomic.Int32; t.Cleanup(func() { if n.Load() != 2 { t.Error("missed") } }); for range 2 { t.Run("", func(t *testing.T) { t.Parallel(); n.Add(1) }) }`}},
	{name: "steps", tests: []string{
		`n := 0; t.Run("first", func(t *testing.T) { n++ }); t.Run("second", func(t *testing.T) { c := make(chan int); go func() { c <- n }(); if <-c != 1 { t.Fail() } })`}},
	{name: "late goroutine", globals: "var late# atomic.Int32", tests: []string{"go func() { time.Sleep(20 * time.Millisecond); late#.Add(1) }()"}},
	{name: "distant watchdog", tests: []string{`time.AfterFunc(time.Hour, func() { panic("slow") })`}},
	{name: "stopped timer", tests: []string{`defer time.AfterFunc(300*time.Millisecond, func() { panic("slow") }).Stop()`}},
	{name: "restored global", globals: "var mode# = 1", tests: []string{"mode# = 2; defer func() { mode# = 1 }()", "if mode# != 1 { t.Fail() }"}},
	{name: "needs the one before", globals: "var stored# atomic.Bool", tests: []string{
		"stored#.Store(true)", "c := make(chan bool); go func() { c <- stored#.Load() }(); if !<-c { t.Fail() }"}},
	{name: "registers once", globals: "var registered# atomic.Int32", tests: []string{
		`if registered#.Add(1) > 1 { panic("twice") }; c := make(chan int); go close(c); <-c`}},
	{name: "same name", tests: []string{`t.Run("in", func(*testing.T) {})`}, external: `t.Run("out", func(*testing.T) {})`},
	{name: "balanced handles", globals: "var open# atomic.Int32", tests: []string{"open#.Add(1); defer open#.Add(-1)"}, teardown: "if open#.Load() != 0 { code = 1 }"},
	{name: "background server", globals: "var jobs# = make(chan chan int)", setup: "go func() { for reply := range jobs# { reply <- 1 } }()", teardown: "close(jobs#)",
		tests: []string{"t.Parallel(); reply := make(chan int); jobs# <- reply; <-reply"}},
	{name: "after a subprocess", globals: "var built# atomic.Bool", tests: []string{`built#.Store(exec.Command("true").Run() == nil)`, "if !built#.Load() { t.Fail() }"}},
	{name: "skips", tests: []string{"t.Skip()"}},
	{name: "sleeps", tests: []string{"time.Sleep(30 * time.Millisecond)"}},
}

var faults = []piece{
	{name: "parallel race", globals: "var n# int", tests: []string{"t.Parallel(); n#++; time.Sleep(time.Millisecond); n#++", "t.Parallel(); n#++; time.Sleep(time.Millisecond); n#++"}},
	{name: "parallel swap", globals: "var v# atomic.Int32", tests: []string{
		"t.Parallel(); v#.Store(1); time.Sleep(20 * time.Millisecond); if v#.Load() != 1 { t.Fail() }",
		"t.Parallel(); v#.Store(2); time.Sleep(20 * time.Millisecond); if v#.Load() != 2 { t.Fail() }"}},
	{name: "pollution", globals: "var mode# = 1", tests: []string{"mode# = 2", "if mode# != 1 { t.Fail() }"}},
	{name: "pollution in a subtest", globals: "var mode# = 1", tests: []string{`t.Run("a", func(*testing.T) { mode# = 2 })`, `t.Run("b", func(t *testing.T) { if mode# != 1 { t.FailNow() } })`}},
	{name: "pollution by a subprocess's test", globals: "var mode# = 1", tests: []string{`exec.Command("true").Run(); mode# = 2`, "if mode# != 1 { t.Fail() }"}},
	{name: "pollution that panics", globals: "var table# = map[int]int{}", tests: []string{"table# = nil", "table#[1]++"}},
	{name: "late panic", tests: []string{`time.AfterFunc(100*time.Millisecond, func() { panic("late") })`}},
	{name: "late error", tests: []string{`time.AfterFunc(50*time.Millisecond, func() { t.Error("late") })`}},
	{name: "late log", last: true, tests: []string{`go func() { time.Sleep(400 * time.Millisecond); t.Log("late") }()`}},
	{name: "race with a leftover", globals: "var n# int", tests: []string{"go func() { time.Sleep(5 * time.Millisecond); n#++ }()", "time.Sleep(20 * time.Millisecond); n#++"}},
	{name: "race after the end", globals: "var n# int", last: true, tests: []string{"for range 2 { go func() { time.Sleep(300 * time.Millisecond); n#++ }() }"}},
	{name: "race in TestMain", globals: "var n# int", setup: "go func() { n#++ }(); time.Sleep(time.Millisecond); n#++", tests: []string{""}},
	{name: "handle left open", globals: "var open# atomic.Int32", tests: []string{"open#.Add(1)"}, teardown: "if open#.Load() != 0 { code = 1 }"},
	{name: "teardown panics", tests: []string{""}, teardown: `panic("teardown")`},
	{name: "setup fails", tests: []string{""}, setup: "os.Exit(1)"},
	{name: "internal twin fails", tests: []string{"t.Fail()"}, external: "_ = t"},
	{name: "external twin fails", tests: []string{""}, external: "t.Fail()"},
	{name: "deep subtest fails", tests: []string{`t.Run("a", func(t *testing.T) { t.Parallel(); t.Run("b", func(t *testing.T) { t.Fail() }) })`}},
	{name: "cleanup fails", tests: []string{"t.Cleanup(t.Fail)"}},
	{name: "fails after a subprocess", tests: []string{`if exec.Command("false").Run() != nil { t.Fail() }`}},
	{name: "exits", tests: []string{"os.Exit(3)"}},
	{name: "wrong example", globals: "func Example_n#() {\n\tos.Stdout.WriteString(\"one\")\n\t// Output: two\n}", tests: []string{""}},
}

// rareFaults need an order of goroutines, a first use or certain data, so go test seldom shows them.
var rareFaults = []piece{
	{name: "lost update", tests: []string{
		"var n atomic.Int32; var wg sync.WaitGroup; for range 2 { wg.Go(func() { n.Store(n.Load() + 1) }) }; wg.Wait(); if n.Load() != 2 { t.Fail() }"}},
	{name: "signal before the value", tests: []string{
		"var v atomic.Int32; c := make(chan int); go func() { close(c); v.Store(1) }(); <-c; if v.Load() != 1 { t.Fail() }"}},
	{name: "set up twice", globals: "var made# atomic.Int32", tests: []string{
		"var wg sync.WaitGroup; for range 2 { wg.Go(func() { if made#.Load() == 0 && made#.Add(1) > 1 { t.Fail() } }) }; wg.Wait()"}},
	{name: "bad first draw", globals: "var id# = sync.OnceValue(func() int { return rand.IntN(10) })", tests: []string{"if id#() == 0 { t.Fail() }"}},
	{name: "bad draw in init", globals: "var id# = rand.IntN(3)", tests: []string{"if id# == 0 { t.Fail() }"}},
	{name: "race on a drawn slot", tests: []string{
		"var slots [10]int; var wg sync.WaitGroup; for range 2 { wg.Go(func() { slots[rand.IntN(10)]++ }) }; wg.Wait()"}},
	{name: "map order", tests: []string{"for k := range map[int]int{0: 0, 1: 1, 2: 2} { if k == 2 { t.Fail() }; break }"}},
}

func isRare(fault string) bool {
	return slices.ContainsFunc(rareFaults, func(p piece) bool { return p.name == fault })
}

const generatedHeader = `package p

import ("math/rand/v2"; "os"; "os/exec"; "sync"; "sync/atomic"; "testing"; "time")

var _, _, _, _, _, _ = rand.Int, os.Exit, exec.Command, new(sync.Mutex), new(atomic.Bool), time.Sleep

`

// generate returns the files of package number seed, and the name of its fault, if it has one.
func generate(seed uint64) (files map[string]string, fault string) {
	random := rand.New(rand.NewPCG(seed, 1))
	var pieces []piece
	for range 2 + random.IntN(4) {
		pieces = append(pieces, habits[random.IntN(len(habits))])
	}
	if choices := [][]piece{nil, faults, rareFaults}[seed%3]; choices != nil {
		pieces = append(pieces, choices[random.IntN(len(choices))])
		fault = pieces[len(pieces)-1].name
	}
	var globals, setup, teardown, external string
	var turns []int // which piece each test comes from
	for i, p := range pieces {
		own := func(code string) string { return strings.ReplaceAll(code, "#", fmt.Sprint(i)) + "\n" }
		globals, setup, teardown = globals+own(p.globals), setup+own(p.setup), teardown+own(p.teardown)
		if p.external != "" {
			external += fmt.Sprintf("func Test%d_0(t *testing.T) { %s }\n", i, p.external)
		}
		turns = append(turns, slices.Repeat([]int{i}, len(p.tests))...)
	}
	random.Shuffle(len(turns), func(a, b int) { turns[a], turns[b] = turns[b], turns[a] })
	if last := len(pieces) - 1; pieces[last].last {
		turns = append(slices.DeleteFunc(turns, func(i int) bool { return i == last }), last)
	}
	source, written := generatedHeader+globals, map[int]int{}
	for _, i := range turns {
		source += fmt.Sprintf("func Test%d_%d(t *testing.T) { %s }\n", i, written[i], strings.ReplaceAll(pieces[i].tests[written[i]], "#", fmt.Sprint(i)))
		written[i]++
	}
	if strings.TrimSpace(setup+teardown) != "" {
		source += "func TestMain(m *testing.M) {\n" + setup + "code := m.Run()\n" + teardown + "os.Exit(code)\n}\n"
	}
	files = map[string]string{"p_test.go": source}
	if external != "" {
		files["x_test.go"] = "package p_test\n\nimport \"testing\"\n\n" + external
	}
	return files, fault
}
