// The logs in ../../testlog/testdata are of these tests, with a sleep in each busy. Keep the lines where they are.
package shop

import (
	"math/rand/v2"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func busy() {}

func twice(f func()) {
	var wg sync.WaitGroup
	wg.Go(f)
	wg.Go(f)
	wg.Wait()
}

func TestTwoChecks(t *testing.T) {
	var sold, paid atomic.Int32
	twice(func() {
		sold.Store(sold.Load() + 1)
		before := paid.Load()
		busy()
		paid.Store(before + 1)
	})
	t.Log("both have bought")
	if sold.Load() != 2 {
		t.Fatalf("sold %d items", sold.Load())
	}
	if paid.Load() != 2 {
		t.Fatalf("paid %d items", paid.Load())
	}
}

func TestCarts(t *testing.T) {
	for _, name := range []string{"empty", "full cart"} {
		t.Run(name, func(t *testing.T) {
			var ready atomic.Bool
			go func() { busy(); ready.Store(true) }()
			runtime.Gosched()
			if name != "empty" && !ready.Load() {
				t.Error("not ready:\nthe cart is still loading")
			}
		})
	}
}

var currency = "EUR"

func TestPrices(t *testing.T) {
	if currency != "EUR" {
		t.Errorf("prices are in %s", currency)
	}
}

func TestDollars(t *testing.T) { currency = "USD" }

var opened atomic.Int32

func TestOpens(t *testing.T) {
	if opened.Add(1) > 1 {
		t.Error("the shop is open already")
	}
}

func TestDelivery(t *testing.T) {
	delivered := make(chan bool, 1)
	go func() { busy(); delivered <- true }()
	select {
	case <-delivered:
	case <-time.After(200 * time.Millisecond):
		t.Error("no delivery in time")
	}
}

func TestTills(t *testing.T) {
	if tills := runtime.GOMAXPROCS(0) / 2; tills == 0 {
		t.Error("no till is open")
	}
}

func TestSupplier(t *testing.T) {
	_ = exec.Command("go", "-no-such-flag").Run()
	if rand.IntN(3) == 0 {
		t.Error("the supplier is away")
	}
}

func TestRaces(t *testing.T) {
	visits, sales := 0, 0
	twice(func() {
		visits++
		sales++
	})
}

func TestBehindARace(t *testing.T) {
	var stock atomic.Int32
	var last string
	twice(func() { last = "me" })
	twice(func() { n := stock.Load(); busy(); stock.Store(n + 1) })
	if stock.Load() != 2 {
		t.Errorf("%s lost stock", last)
	}
}

func TestSteady(t *testing.T) {
	var n atomic.Int32
	twice(func() { n.Add(1) })
	if n.Load() != 2 {
		t.Error("the count is off")
	}
}
