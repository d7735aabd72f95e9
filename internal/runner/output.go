package runner

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Of a flood of output, this much is kept from each end.
const keptOutput = 4 << 20

func (w *Worker) outputPath() string { return filepath.Join(w.dir, "output") }

// Output returns what the latest schedule printed.
func (w *Worker) Output() string {
	f, err := os.Open(w.outputPath())
	if err != nil {
		return fmt.Sprintf("(the output is lost: %v)\n", err)
	}
	defer f.Close()
	part := func(from, size int64) []byte {
		text, _ := io.ReadAll(io.NewSectionReader(f, from, size)) // what could be read is of use
		return text
	}
	size, _ := f.Seek(0, io.SeekEnd)
	if size <= 2*keptOutput {
		return string(part(0, size))
	}
	return fmt.Sprintf("%s\n(%d bytes left out)\n%s", part(0, keptOutput), size-2*keptOutput, part(size-keptOutput, keptOutput))
}
