// Package outline reads JSON into a tree of only the members that a caller
// names or sifts out, each with its line. Everything else is validated and
// dropped, so memory does not follow the size of the text.
package outline

import "iter"

// Kind is the type of a JSON value.
type Kind uint8

// The kinds. A member that is not there is Absent.
const (
	Absent Kind = iota
	Null
	False
	True
	Number
	String
	Object
	Array
	Broken // a string that holds broken JSON; its one kid is what could be read
)

// Node is a JSON value, less the members that were dropped.
type Node struct {
	Key  string // the member's name, if it is one
	Text string // of a string or number
	Kids []Node // of an object or array
	Line int32
	Kind Kind
	// Sifted marks a member that the schema does not name. Get passes it over.
	Sifted bool
	// Taken is for the caller, to tick off what it has dealt with.
	Taken bool
}

var absent Node

// Get returns an object's member; of several with one name, the last. It
// returns an Absent node rather than nil, so calls can be chained.
func (n *Node) Get(key string) *Node {
	if n.Kind == Object {
		for i := len(n.Kids) - 1; i >= 0; i-- {
			if n.Kids[i].Key == key && !n.Kids[i].Sifted {
				return &n.Kids[i]
			}
		}
	}
	return &absent
}

// Has reports whether the member is there and not null.
func (n *Node) Has(key string) bool { return n.Get(key).Kind > Null }

// Str returns the text of a member, or "".
func (n *Node) Str(key string) string { return n.Get(key).Text }

// Is reports whether the member is true.
func (n *Node) Is(key string) bool { return n.Get(key).Kind == True }

// Each yields the nodes of [Node.List] in place.
func (n *Node) Each() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		if n.Kind > Null && n.Kind != Array {
			yield(n)
			return
		}
		for i := range n.Kids {
			if !yield(&n.Kids[i]) {
				return
			}
		}
	}
}

// List returns an array's elements. Any other value is a list of one, and null
// a list of none.
func (n *Node) List() []Node {
	switch n.Kind {
	case Absent, Null:
		return nil
	case Array:
		return n.Kids
	}
	return []Node{*n}
}
