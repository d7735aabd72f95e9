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

// Output returns what the worker has printed, from an offset on.
func (w *Worker) Output(from int64) string {
	f, err := os.Open(w.outputPath())
	if err != nil {
		return fmt.Sprintf("(the output is lost: %v)\n", err)
	}
	defer f.Close()
	part := func(from, size int64) []byte {
		text, _ := io.ReadAll(io.NewSectionReader(f, from, size)) // what could be read is of use
		return text
	}
	end, _ := f.Seek(0, io.SeekEnd)
	size := end - from
	if size <= 2*keptOutput {
		return string(part(from, size))
	}
	return fmt.Sprintf("%s\n(%d bytes left out)\n%s", part(from, keptOutput), size-2*keptOutput, part(end-keptOutput, keptOutput))
}
