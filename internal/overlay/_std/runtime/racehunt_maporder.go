package runtime

import (
	"internal/abi"
	rhsched "internal/runtime/racehunt/sched"
	"unsafe"
)

// A map's order follows the hashes of its keys, and a pointer's hash follows its
// address, which differs between processes. So such a key gets a tag, from
// who stored it and when, and that takes the address's place in the order.

// rhTags holds each key's latest tag, by the key's own hash.
var rhTags rhsched.Table

// rhHoldsAddress reports whether a key's hash depends on where something lies in the heap.
func rhHoldsAddress(t *abi.Type, key unsafe.Pointer) bool {
	switch t.Kind() {
	case abi.Pointer, abi.UnsafePointer, abi.Chan:
		return spanOfHeap(*(*uintptr)(key)) != nil
	case abi.Interface:
		value := (*eface)(key)
		inner := value._type
		if inner != nil && t.NumMethod() > 0 {
			inner = (*iface)(key).tab.Type
		}
		if inner != nil && inner.IsDirectIface() {
			return rhHoldsAddress(inner, unsafe.Pointer(&value.data))
		}
		return inner != nil && rhHoldsAddress(inner, value.data)
	case abi.Struct:
		for _, field := range t.StructType().Fields {
			if field.Typ.Pointers() && rhHoldsAddress(field.Typ, add(key, field.Offset)) {
				return true
			}
		}
	case abi.Array:
		for array, i := t.ArrayType(), uintptr(0); i < array.Len && t.Pointers(); i++ {
			if rhHoldsAddress(array.Elem, add(key, i*array.Elem.Size_)) {
				return true
			}
		}
	}
	return false
}

// rhTag is told of each key that is stored in a map.
//
//go:linkname rhTag internal/runtime/maps.rhTag
func rhTag(typ *abi.MapType, key unsafe.Pointer) {
	if t := rhCaller(); t != nil && !rhChecks.active && rhHoldsAddress(typ.Key, key) {
		rhTags.Swap(uint64(typ.Hasher(key, 0)), rhNextTag(t))
	}
}

func rhNextTag(t rhTask) uint64 {
	t.Tags++
	return rhsched.Mix(t.Key, uint64(t.Tags))
}

// rhRank returns a key's place in the order that seed picks, and whether it took a tag to tell.
//
//go:linkname rhRank internal/runtime/maps.rhRank
func rhRank(typ *abi.MapType, key unsafe.Pointer, seed uint64) (rank uint64, tagged bool) {
	if rhCaller() == nil {
		return 0, false
	}
	rank = uint64(typ.Hasher(key, 0))
	if rhHoldsAddress(typ.Key, key) {
		if tag, ok := rhTags.Get(rank); ok {
			rank, tagged = tag, true
		}
	}
	return rhsched.Mix(rank, seed), tagged
}

//go:linkname rhLeftUnordered internal/runtime/maps.rhLeftUnordered
func rhLeftUnordered() {
	RhHint("ranges over a large map keyed by pointers, whose order follows their addresses")
}

// An RhHasher hashes the keys of one sync.Map. Its order is that of the hashes
// themselves, so there a key keeps the tag that it got when it was first seen.
type RhHasher struct {
	Type *abi.MapType
	tags rhsched.Table
}

// Hash stands in for Type.Hasher.
func (h *RhHasher) Hash(key unsafe.Pointer, seed uintptr) uintptr {
	hash := h.Type.Hasher(key, seed)
	if !rhDriver.oneP || !rhHoldsAddress(h.Type.Key, key) {
		return hash
	}
	mp := acquirem()
	tag, ok := h.tags.Get(uint64(hash))
	if !ok {
		if tag = uint64(hash); getg().rh != nil && !rhChecks.active {
			tag = rhsched.Mix(uint64(seed), rhNextTag(getg().rh))
		}
		h.tags.Swap(uint64(hash), tag)
	}
	releasem(mp)
	return uintptr(tag)
}

// RhRangedOver is told of each key that a sync.Map's Range gives. A new object at
// an old one's address inherits its tag, so earlier schedules can show in the order.
func RhRangedOver(key any) {
	if RhControlled() && rhHoldsAddress(abi.TypeFor[any](), noescape(unsafe.Pointer(&key))) {
		RhHint("ranges over a sync.Map keyed by pointers, whose order can follow addresses if the map outlives the test")
	}
}
