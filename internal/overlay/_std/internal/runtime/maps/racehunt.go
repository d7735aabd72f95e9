package maps

import (
	"internal/abi"
	rhsched "internal/runtime/racehunt/sched"
	"unsafe"
)

// A range over keys that hold addresses goes by a list of them, in the order that
// the runtime's racehunt_maporder.go gives. A map of one group needs none, since
// it keeps its entries where they were put.

const (
	// rhListed, as an Iter's dirIdx, says that its group holds an *rhKeyList. The compiler allows Iter no new field.
	rhListed = -2
	// rhMostListed bounds the maps that are listed, since even a range that stops at once pays for every key.
	rhMostListed = 1024
)

type rhKeyList struct {
	keys    []rhKey
	visited int  // those before it in keys
	reopens bool // at its end, it takes in the keys that were added meanwhile
}

type rhKey struct {
	rank   uint64
	copied unsafe.Pointer
}

//go:linkname rhTag
//go:noescape
func rhTag(typ *abi.MapType, key unsafe.Pointer)

//go:linkname rhRank
//go:noescape
func rhRank(typ *abi.MapType, key unsafe.Pointer, seed uint64) (rank uint64, tagged bool)

//go:linkname rhLeftUnordered
func rhLeftUnordered()

func rhMayHoldAddress(typ *abi.MapType) bool {
	return typ.Key.Pointers() && typ.Key.Kind() != abi.String
}

func rhStoring(typ *abi.MapType, key unsafe.Pointer) {
	if rhMayHoldAddress(typ) {
		rhTag(typ, key)
	}
}

// rhList ends Init.
func (it *Iter) rhList() {
	if it.dirIdx < 0 || !rhMayHoldAddress(it.typ) || !it.rhNeedsList() {
		return
	}
	if it.m.used > rhMostListed {
		rhLeftUnordered()
		return
	}
	list := new(rhKeyList)
	list.keys, list.reopens = make([]rhKey, 0, it.m.used), it.dirOffset%2 == 0
	for walk := it.rhWalk(); walk.key != nil; walk.rhStep() {
		if !it.typ.Key.Equal(walk.key, walk.key) { // it holds a NaN, so it could not be looked up again
			return
		}
		list.add(it, walk.key)
	}
	it.dirIdx, it.group.data = rhListed, unsafe.Pointer(list)
}

func (it *Iter) rhNeedsList() bool {
	for walk := it.rhWalk(); walk.key != nil; walk.rhStep() {
		if _, tagged := rhRank(it.typ, walk.key, 0); tagged || it.m.used > rhMostListed {
			return tagged
		}
	}
	return false
}

// rhWalk returns an iterator of Go's own, at the map's first key.
func (it *Iter) rhWalk() Iter {
	walk := Iter{typ: it.typ, m: it.m, globalDepth: it.m.globalDepth, clearSeq: it.m.clearSeq}
	walk.rhStep()
	return walk
}

// rhStep is Next, which may call back here. That alone would move the iterator to the heap.
func (it *Iter) rhStep() { (*Iter)(abi.NoEscape(unsafe.Pointer(it))).Next() }

func (l *rhKeyList) add(it *Iter, key unsafe.Pointer) {
	rank, _ := rhRank(it.typ, key, it.entryOffset)
	l.keys = append(l.keys, rhKey{rank, newobject(it.typ.Key)})
	typedmemmove(it.typ.Key, l.keys[len(l.keys)-1].copied, key)
}

// rhNext is Next for a listed range. It passes over the keys that have been deleted.
func (it *Iter) rhNext() {
	list := (*rhKeyList)(it.group.data)
	for found := false; !found; {
		if list.visited == len(list.keys) && list.reopens {
			list.reopen(it)
		}
		if list.visited == len(list.keys) {
			it.key, it.elem = nil, nil
			return
		}
		it.key, it.elem, found = it.m.getWithKey(it.typ, list.take())
	}
}

func (l *rhKeyList) take() unsafe.Pointer {
	rest, first := l.keys[l.visited:], 0
	for i := range rest {
		if rest[i].rank < rest[first].rank {
			first = i
		}
	}
	rest[0], rest[first] = rest[first], rest[0]
	l.visited++
	return rest[0].copied
}

func (l *rhKeyList) reopen(it *Iter) {
	l.reopens = false
	var listed rhsched.Table
	for _, key := range l.keys {
		listed.Swap(uint64(it.typ.Hasher(key.copied, 0)), 0)
	}
	for walk := it.rhWalk(); walk.key != nil; walk.rhStep() {
		if _, known := listed.Get(uint64(it.typ.Hasher(walk.key, 0))); !known {
			l.add(it, walk.key)
		}
	}
}
