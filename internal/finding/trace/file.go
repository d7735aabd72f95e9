package trace

// Version is that of a trace file's format.
const Version = 1

// A File is a finding's trace.json: all that report.html shows of it.
type File struct {
	Version int    `json:"version"`
	Failing *Trace `json:"failing"`
	Passing *Trace `json:"passing,omitempty"` // the nearest schedule that passes

	// Switch is the first step in which the two differ, and Decisive describes it.
	Switch   int    `json:"switch,omitempty"`
	Decisive string `json:"decisive,omitempty"`
	// Window is the first and the last step of the stretch that the cause speaks of.
	Window []int `json:"window,omitempty"`
	// Key lists the steps that it names.
	Key []int `json:"key,omitempty"`

	Notes    []string                  `json:"notes,omitempty"`
	Failure  string                    `json:"failure"`   // in the test's own words
	FailedAt int                       `json:"failed_at"` // its stack, among the failing run's
	Sources  map[string]map[int]string `json:"sources"`
}
