package till

import (
	"os"
	"sync"
	"testing"
)

func TestScales(t *testing.T) {
	t.Run("dry", func(t *testing.T) {})
	t.Run("wet", func(t *testing.T) {
		t.Skip("flaky")
		t.Error("too heavy")
	})
}

func TestReceipt(t *testing.T) {
	if os.Getenv("SHOP_PRINTER") == "" {
		return
	}
	var wg sync.WaitGroup
	wg.Go(func() {})
	wg.Wait()
	t.Error("no receipt")
}

func TestRefund(t *testing.T) {
	if os.Getenv("SHOP_PRINTER") != "" {
		return
	}
	var wg sync.WaitGroup
	refunds := 0
	wg.Go(func() { refunds++ })
	if wg.Wait(); refunds != 1 {
		t.Error("no refund")
	}
}
