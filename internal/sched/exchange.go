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
