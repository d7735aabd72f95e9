package text

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTextStaysText(t *testing.T) {
	assert.Equal(t, `a\x1b[2Jb\nc\u202e é`, Line("a\x1b[2Jb\nc\u202e é"))
	assert.Equal(t, "one\n\ttwo\\r\n  \\x3a:error::three ##\\x5berror]", Text("one\r\n\ttwo\r\r\n  ::error::three ##[error]"))
	assert.Equal(t, "> a\n>\n> b\n", Indent("a\n\nb\n\n", "> "))
}

func TestClipCountsCharacters(t *testing.T) {
	assert.Equal(t, "äöü", Clip("äöü", 3))
	assert.Equal(t, "äö…", Clip("äöüß", 3))
	assert.Equal(t, `\x1b…`, ClipLine("\x1b[2J", 2))
}
