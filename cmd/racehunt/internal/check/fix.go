package check

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/racehunt/racehunt/internal/text"
	"github.com/racehunt/racehunt/pairing"
)

// Fix prints the one request in a file to out, mended, and lists the changes on
// log. The path "-" is stdin. With an error, it prints nothing.
func Fix(path string, format pairing.Format, stdin io.Reader, out, log io.Writer) error {
	f := newFile(path)
	mended, changes, err := f.mend(format, stdin)
	if err != nil {
		return fmt.Errorf("%s: %s", f.label(), text.ClipLine(f.fail(err).Error, maxMessageRunes))
	}
	if _, err := out.Write(mended); err != nil {
		return err
	}
	for _, change := range changes {
		fmt.Fprintf(log, "%s: %s\n", f.label(), text.ClipLine(change.String(), maxMessageRunes))
	}
	after := read(path, bytes.NewReader(mended), format, pairing.Read)
	after.writeNotes(log)
	fmt.Fprintf(log, "%s: %s; now %s\n", f.label(), text.Counted(len(changes), "change"), after.summary())
	return nil
}

func (f *File) mend(format pairing.Format, in io.Reader) ([]byte, []pairing.Change, error) {
	if f.Name != "-" {
		file, err := os.Open(f.Name)
		if err != nil {
			return nil, nil, err
		}
		defer file.Close()
		in = file
	}
	data, err := newSource(in).whole()
	if err != nil {
		return nil, nil, err
	}
	before := read(f.Name, bytes.NewReader(data), format, pairing.Read)
	if before.broken() {
		data, _ = toJSON(data) // what it makes of a broken text is refused below
		before = read(f.Name, bytes.NewReader(data), format, pairing.Read)
	}
	switch {
	case before.err != nil:
		return nil, nil, before.err
	case before.Conversations > 1:
		return nil, nil, fmt.Errorf("-fix takes one request, and this holds %d conversations", before.Conversations)
	}
	mended, changes, err := pairing.Repair(data, format)
	if errors.Is(err, pairing.ErrNotOneValue) || errors.Is(err, pairing.ErrNoConversation) || errors.Is(err, pairing.ErrBrokenJSON) {
		err = errors.New("-fix takes one request, and this is a log")
	}
	return mended, changes, err
}
