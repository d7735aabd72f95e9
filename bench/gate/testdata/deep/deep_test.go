// Package deep has bugs of every depth from seconds of search to beyond ten minutes.
package deep

import (
	"sync"
	"testing"
)

// failsIn fails if two goroutines take a lock in just that order.
func failsIn(t *testing.T, order string) {
	var mu sync.Mutex
	var wg sync.WaitGroup
	var taken []byte
	for _, who := range []byte("ab") {
		wg.Go(func() {
			for range len(order) / 2 {
				mu.Lock()
				taken = append(taken, who)
				mu.Unlock()
			}
		})
	}
	wg.Wait()
	if string(taken) == order {
		t.Fatal("that was the order")
	}
}

func Test12A(t *testing.T) { failsIn(t, "bbabababaaba") }
func Test12B(t *testing.T) { failsIn(t, "bbaaaaabbbab") }
func Test14A(t *testing.T) { failsIn(t, "baabaababbbbaa") }
func Test14B(t *testing.T) { failsIn(t, "aaaababbaabbbb") }
func Test16A(t *testing.T) { failsIn(t, "ababbbbabaaabbaa") }
func Test16B(t *testing.T) { failsIn(t, "ababbababaaaabbb") }
func Test18A(t *testing.T) { failsIn(t, "aabababaabbababbba") }
func Test18B(t *testing.T) { failsIn(t, "abaabbaababbbaabab") }
func Test20A(t *testing.T) { failsIn(t, "bbabbaaaabbaabaabbab") }
func Test20B(t *testing.T) { failsIn(t, "aabbbbaaabbabbaaaabb") }
func Test22A(t *testing.T) { failsIn(t, "baabbaabbabbbaababaaab") }
func Test22B(t *testing.T) { failsIn(t, "bababaaaabbbababbbaaab") }
func Test24A(t *testing.T) { failsIn(t, "abababaaaaababbabababbbb") }
func Test24B(t *testing.T) { failsIn(t, "baaaabbbbbaabbabaabaaabb") }
