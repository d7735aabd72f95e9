package runtime

// rhAccess takes the place of the detector's check of an access.
func rhAccess()

// rhEdge takes the place of its note of a function's entry or exit.
func rhEdge()
