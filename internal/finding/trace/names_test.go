package trace

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALiteralHasNoNameOfItsOwn(t *testing.T) {
	for function, want := range map[string]string{
		"example.com/p.(*Cache).Get":          "Get",
		"example.com/p.run.func1":             "function",
		"example.com/p.run.func1.2":           "function",
		"example.com/p.init.func3.newEntry.1": "function",
	} {
		assert.Equal(t, want, Frame{Func: function}.Call(), function)
	}
}
