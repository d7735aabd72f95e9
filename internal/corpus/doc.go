// Package corpus tests the whole engine on the small programs in testdata, and
// compares what it finds with what plain go test -race does.
//
// A comment above a test says what is expected of it; one without passes, with
// no notes:
//
//	// want: KIND [PREEMPTIONS]    a finding, which shrinks to that many preemptions
//	// want: stall                 a finding that needs one
//	// want: note TEXT             it passes, with a note that contains TEXT
//	// want: uncontrolled TEXT     it runs natively, for a reason that contains TEXT
//	// want: hint                  a finding that names a source of nondeterminism
//	// want: skip
//	// runs: N                     fewer schedules, for a slow test
package corpus
