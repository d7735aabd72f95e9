package summary

// Fold makes one finding of those that have one cause. The first stands for all.
func Fold(findings []Finding) []Finding {
	folded, first := []Finding{}, map[[2]string]int{}
	for _, f := range findings {
		key := [2]string{f.Package, f.CauseID}
		if i, seen := first[key]; seen && f.CauseID != "" {
			folded[i].Also = append(folded[i].Also, f)
		} else {
			first[key], folded = len(folded), append(folded, f)
		}
	}
	return folded
}

// Failures undoes Fold: it returns a finding for each test and way in which that fails.
func (s *Summary) Failures() (all []Finding) {
	for _, f := range s.Findings {
		also := f.Also
		f.Also = nil
		all = append(append(all, f), also...)
	}
	return all
}
