package http

import "runtime"

// rhDialing keeps the new connection from serving a later schedule, which would
// then take other steps than it does in a fresh worker.
func (t *Transport) rhDialing() {
	if runtime.RhControlled() {
		runtime.RhBeforeNextSchedule(t.CloseIdleConnections)
	}
}
