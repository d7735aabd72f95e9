package runtime

// rhAccess takes the place of the detector's check of an access.
func rhAccess()
