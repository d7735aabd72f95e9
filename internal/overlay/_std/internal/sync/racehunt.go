package sync

import (
	"internal/abi"
	"runtime"
	"unsafe"
)

// rhChild is how a Range looks at the jth slot of a node. Others may get in just
// before it reaches an entry, which it then misses along with any put behind it.
func (ht *HashTrieMap[K, V]) rhChild(i *indirect[K, V], j int) *node[K, V] {
	if runtime.RhRangesBackwards() {
		j = len(i.children) - 1 - j
	}
	if i.children[j].Load() != nil {
		runtime.RhScansMap(unsafe.Pointer(ht))
	}
	return i.children[j].Load()
}

func rhHasher(typ *abi.MapType) hashFunc { return (&runtime.RhHasher{Type: typ}).Hash }
