package sched

// These are shared by racehunt's package view, and the runtime of a worker that has a view.

// A GuardNotice lies in the worker's memory, where racehunt writes to it.
type GuardNotice struct {
	Changed bool   // the worker must ask for GuardRewind before its next schedule
	FIFOs   bool   // the worker has made one
	Length  uint32 // of Why; 0 unless a system call has been stopped
	Why     [512]byte
}

// What a worker may ask for. It gets the same byte back once that is done.
const (
	GuardRewind = 'r' // put the files back
	GuardLift   = 'l' // let everything really happen from now on
)

// GuardPass, as its unused last argument, lets through the sendmsg that hands over the filter's listener.
const GuardPass = 0x72616365
