// Package verdict holds faults that only show when a package runs as go test
// runs it. Each family of tests shares a prefix, by which -run selects it.
package verdict

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var handles atomic.Int32

func TestMain(m *testing.M) {
	status := m.Run()
	if n := handles.Load(); n != 0 {
		fmt.Println(n, "handles left open")
		status = 1
	}
	os.Exit(status)
}

func TestHandleLeftOpen(t *testing.T) { handles.Add(1) }

var hits int

func hitTwice(t *testing.T) {
	t.Parallel()
	hits++
	time.Sleep(time.Millisecond)
	hits++
}

func TestRacingA(t *testing.T) { hitTwice(t) }
func TestRacingB(t *testing.T) { hitTwice(t) }

var locale atomic.Value

// speak has no data race, and fails only if the other test gets in between two steps.
func speak(t *testing.T, language string) {
	t.Parallel()
	locale.Store(language)
	if got := locale.Load(); got != language {
		t.Errorf("spoke %s", got)
	}
}

func TestLocaleEnglish(t *testing.T) { speak(t, "en") }
func TestLocaleItalian(t *testing.T) { speak(t, "it") }

var mode = "strict"

func TestModeLoosened(t *testing.T)  { mode = "loose" }
func TestModeBystander(t *testing.T) {}
func TestModeVictim(t *testing.T) {
	if got := (parser{}).mode(); got != "strict" {
		t.Error("the mode is", got)
	}
}

type parser struct{}

func (parser) mode() string { return mode }

func stuckFeed(out chan<- int) { out <- 1 }

func TestFeedLeft(t *testing.T) { go stuckFeed(make(chan int)) }
func TestFeedChecked(t *testing.T) {
	time.Sleep(100 * time.Millisecond)
	stacks := make([]byte, 1<<16)
	if bytes.Contains(stacks[:runtime.Stack(stacks, true)], []byte("stuckFeed")) {
		t.Error("a goroutine of an earlier test is still there")
	}
}

// The timer fires after more than the second that a process lingers, but during the next test.
func TestTimerForgotten(t *testing.T) { time.AfterFunc(3*time.Second, func() { panic("late") }) }
func TestTimerOutlived(t *testing.T)  { time.Sleep(5 * time.Second) }

func TestSameName(t *testing.T) {
	t.Run("inner", func(t *testing.T) { t.Error("the internal test ran") })
}

var unit = "km"

func TestOrderDefault(t *testing.T) {
	if unit != "km" {
		t.Error("the unit is", unit)
	}
}

func TestOrderSwitched(t *testing.T) { unit = "mi" }

func TestAgainPortLeftOpen(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:27311")
	if err != nil {
		t.Fatal(err)
	}
	go l.Accept()
}

var inFlight atomic.Int32

// An update of the gauge can be lost, which only the next run notices.
func TestAgainGauge(t *testing.T) {
	if n := inFlight.Load(); n != 0 {
		t.Fatal(n, "requests in flight")
	}
	inFlight.Add(2)
	twice(func() { inFlight.Store(inFlight.Load() - 1) })
}

var (
	loading sync.Once
	loaded  atomic.Bool
)

func lookup() bool {
	loading.Do(func() { time.AfterFunc(100*time.Millisecond, func() { loaded.Store(true) }) })
	return loaded.Load()
}

func TestNeedyWaits(t *testing.T) {
	for !lookup() {
		time.Sleep(10 * time.Millisecond)
	}
}

func TestNeedyAssumes(t *testing.T) {
	twice(func() {})
	if !lookup() {
		t.Error("nothing is loaded")
	}
}

// It cannot pass alone, and has a bug of its own behind that.
func TestNeedyAndFaulty(t *testing.T) {
	if !lookup() {
		t.Fatal("nothing is loaded")
	}
	if lostUpdate() {
		t.Error("an update was lost")
	}
}

var built bool

func TestOutsideBuilds(t *testing.T) { built = exec.Command("true").Run() == nil }
func TestOutsideUses(t *testing.T) {
	if !built {
		t.Error("nothing was built")
	}
}

func TestSuite(t *testing.T) {
	t.Run("helper", func(t *testing.T) { _ = exec.Command("true").Run() })
	t.Run("broken", func(t *testing.T) { t.Error("always") })
	t.Run("rare", func(t *testing.T) {
		if lostUpdate() {
			t.Error("an update was lost")
		}
	})
	t.Run("sound", func(t *testing.T) { twice(func() {}) })
}

func TestSubprocessFails(t *testing.T) {
	if exec.Command("false").Run() != nil {
		t.Error("the helper said no")
	}
}

// It counts its calls at the server that VERDICT_SERVER names.
func TestRemote(t *testing.T) {
	if conn, err := net.Dial("tcp", os.Getenv("VERDICT_SERVER")); err == nil {
		conn.Read(make([]byte, 1))
		conn.Close()
	}
}

// Its first way out of control is a harmless one.
func TestRemoteAfterSubprocess(t *testing.T) {
	_ = exec.Command("true").Run()
	TestRemote(t)
}

func logAfter(ctx context.Context, t *testing.T) {
	<-ctx.Done()
	time.Sleep(200 * time.Millisecond)
	t.Log("stopped")
}

// While other tests run, go test puts up with a late log.
func TestLogEarlier(t *testing.T) { go logAfter(t.Context(), t) }
func TestLogBetween(t *testing.T) { time.Sleep(time.Second) }
func TestLogLast(t *testing.T)    { go logAfter(t.Context(), t) }

func Example_callers() {
	stack := make([]byte, 4096)
	fmt.Println(strings.Contains(string(stack[:runtime.Stack(stack, false)]), "main.main"))
	// Output: true
}

// firstTime reports whether no earlier process has asked about name.
func firstTime(name string) bool {
	cache := os.Getenv("VERDICT_CACHE")
	return cache != "" && os.Mkdir(cache+"/"+name, 0o777) == nil
}

func TestUncachedFails(t *testing.T) {
	if firstTime(t.Name()) {
		t.Error("the cache was cold")
	}
}

func TestUncachedUpsetsMain(t *testing.T) {
	if firstTime(t.Name()) {
		handles.Add(1)
	}
}
