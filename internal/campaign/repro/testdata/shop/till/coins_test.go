//go:build !race

package till

import "testing"

func TestCoins(t *testing.T) {
	coins := 9
	t.Log("counting")
	if coins < 10 {
		t.Error("a coin is missing")
	} else if coins > 10 {
		t.Error("too many coins")
	}
}
