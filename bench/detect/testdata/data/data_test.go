// Package data has data races that only some random numbers, keys or map orders lead to.
package data

import (
	crand "crypto/rand"
	"hash/maphash"
	old "math/rand"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
)

func both(a, b func()) {
	var wg sync.WaitGroup
	wg.Go(a)
	wg.Go(b)
	wg.Wait()
}

func twice(f func()) { both(f, f) }

func TestSameSlot(t *testing.T) {
	var slots [100]int
	twice(func() { slots[rand.IntN(len(slots))]++ })
}

func TestSameShardOfAHash(t *testing.T) {
	seed := maphash.MakeSeed()
	var shards [64]int
	both(func() { shards[maphash.String(seed, "ann")%64]++ }, func() { shards[maphash.String(seed, "bob")%64]++ })
}

func TestSampledCounter(t *testing.T) {
	sampled := 0
	twice(func() {
		if old.Float64() < 0.1 {
			sampled++
		}
	})
}

func TestRangesOverlap(t *testing.T) {
	buffer := make([]int64, 1000)
	twice(func() {
		from := rand.IntN(len(buffer) - 4)
		for i := range 4 {
			buffer[from+i] = 1
		}
	})
}

func TestWrongLockForTheLastKey(t *testing.T) {
	var locks [2]sync.Mutex
	var counts [80]int
	key := rand.IntN(len(counts))
	count := func(lock int) { locks[lock].Lock(); counts[key]++; locks[lock].Unlock() }
	both(func() { count(key / 79) }, func() { count(key / 80) })
}

func TestAppendWithRoomToSpare(t *testing.T) {
	base := make([]int, 0, rand.IntN(60)/59)
	twice(func() { _ = append(base, 1) })
}

func TestTokensCollide(t *testing.T) {
	var sessions [128]string
	twice(func() {
		var token [1]byte
		crand.Read(token[:])
		sessions[token[0]%128] = "open"
	})
}

func TestFirstKeyOfAMap(t *testing.T) {
	idle := map[string]*int{}
	for i := range 50 {
		idle[strconv.Itoa(i)] = new(int)
	}
	twice(func() {
		for _, uses := range idle {
			*uses++
			break
		}
	})
}

func TestShuffledLeaders(t *testing.T) {
	var terms [90]int
	twice(func() { terms[rand.Perm(len(terms))[0]]++ })
}

func TestLargeReplyIsShared(t *testing.T) {
	scratch := make([]byte, 8)
	size := int(rand.ExpFloat64() * 1000)
	twice(func() {
		reply := make([]byte, 8)
		if size > 4096 {
			reply = scratch
		}
		reply[0]++
	})
}
