package sched

// An Exchange carries what a test and its supervisor tell each other during
// one schedule, apart from the schedule itself.
type Exchange struct {
	Params []Number // in
	Counts []Number // out, like the rest
	Log    []byte
	Files  []File
	Breach Failure
}

// A Number is a named parameter or count.
type Number struct {
	Name  string
	Value int
}

// A File is saved beside a finding's replay.
type File struct {
	Name string
	Data []byte
}

// Find returns the value called name, or 0.
func Find(numbers []Number, name string) int {
	for _, n := range numbers {
		if n.Name == name {
			return n.Value
		}
	}
	return 0
}

// Count adds n to the count called name.
func (e *Exchange) Count(name string, n int) {
	for i := range e.Counts {
		if e.Counts[i].Name == name {
			e.Counts[i].Value += n
			return
		}
	}
	e.Counts = append(e.Counts, Number{name, n})
}

// A Scope says which tests a schedule runs, and how. Its names are in full, as
// in TestCache/evict. The flags -run and -skip narrow it further.
type Scope struct {
	// Whole runs the process just as go test does: the tests on the main
	// goroutine, then the rest of TestMain, whose exit status is the verdict.
	Whole bool `json:",omitempty"`

	Only    []string `json:",omitempty"` // none for all
	Without []string `json:",omitempty"`
	After   []string `json:",omitempty"` // tests that the process runs first, in the usual order
	Specs   string   `json:",omitempty"` // a pattern for those of a Ginkgo suite; empty for all
	// Followed says that go test would go on to other tests for a good while.
	Followed bool `json:",omitempty"`
	// DropsLeftovers says that each run leaves its own goroutines and timers, so the warm-up's are not kept.
	DropsLeftovers bool `json:",omitempty"`

	// These are go test's flags, where they are not zero.
	Count    int    `json:",omitempty"`
	CPU      string `json:",omitempty"`
	Parallel int    `json:",omitempty"`
	Shuffle  string `json:",omitempty"` // only for Whole
}
