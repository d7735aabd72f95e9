package poll

// Nothing is simulated on Windows, so nobody waits on an rhDesc.
func (*rhDesc) readiness(int) func() bool { return nil }
