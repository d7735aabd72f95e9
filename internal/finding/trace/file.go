package trace

import "encoding/json"

// Version is that of a trace file's format.
const Version = 1

// A File is a finding's trace.json: all that report.html shows of it. Steps count from 1.
// Each g indexes a run's goroutines, of which 0 is the clock, and each stack its stacks.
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

	// Failed is the step that shows the failure: for a deadlock or a leak, the wait at its root.
	Failed int `json:"failed,omitempty"`
	// Earlier is the step of a race's first access.
	Earlier int `json:"earlier,omitempty"`

	// Marks are the lines that the terminal marks as failing, and Held is the row of the decisive switch.
	Marks []*Mark `json:"marks,omitempty"`
	Held  *Mark   `json:"held,omitempty"`

	Lead     string                    `json:"lead,omitempty"`  // the sentences that open the explanation
	Notes    []string                  `json:"notes,omitempty"` // what qualifies the finding
	Failure  string                    `json:"failure"`         // in the test's own words
	FailedAt int                       `json:"failed_at"`       // its stack, among the failing run's
	Sources  map[string]map[int]string `json:"sources"`         // by file and line number
}

// A Mark points at a line that the failing run was at during a step.
type Mark struct {
	Step      int    `json:"step"`
	Goroutine int    `json:"g"` // -1 if it cannot be told
	Text      string `json:"text"`
	At        Frame  `json:"at,omitzero"`
	Stack     int    `json:"stack"`
}

// MarshalJSON marks the frame that Top returns, so that the page shows the line that the terminal does.
func (s Stack) MarshalJSON() ([]byte, error) {
	type marked struct {
		Frame
		Top bool `json:"top,omitempty"`
	}
	frames, top := make([]marked, len(s)), s.Top()
	for i, f := range s {
		frames[i] = marked{f, f == top}
	}
	return json.Marshal(frames)
}
