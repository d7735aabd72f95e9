package finding

import "github.com/racehunt/racehunt/internal/probe"

// calls returns the failure in terms of invented calls, if it came of such.
func (s *story) calls() string {
	for _, file := range s.result.Files {
		if file.Name == probe.CallsFile {
			return string(file.Data)
		}
	}
	return ""
}
