package feed

import (
	"os"
	"testing"
)

func TestFeedLeavesANote(t *testing.T) {
	if err := os.WriteFile("note.txt", nil, 0o666); err != nil {
		t.Fatal(err)
	}
}
