package summary

import "slices"

// Fold makes one finding of those that have one cause. The first stands for all.
func Fold(findings []Finding) []Finding {
	type key struct {
		pkg, cause string
		fails      bool
	}
	folded, first := []Finding{}, map[key]int{}
	for _, f := range findings {
		key := key{f.Package, f.CauseID, f.Fails()}
		if i, seen := first[key]; seen && f.CauseID != "" {
			folded[i].Also = append(folded[i].Also, f)
		} else {
			first[key], folded = len(folded), append(folded, f)
		}
	}
	return folded
}

// Failures returns those of Unfolded that fail the run.
func (s *Summary) Failures() []Finding {
	return slices.DeleteFunc(s.Unfolded(), func(f Finding) bool { return !f.Fails() })
}

// Unfolded undoes Fold: it returns a finding for each test and way in which that goes wrong.
func (s *Summary) Unfolded() (all []Finding) {
	for _, f := range s.Findings {
		also := f.Also
		f.Also = nil
		all = append(append(all, f), also...)
	}
	return all
}
