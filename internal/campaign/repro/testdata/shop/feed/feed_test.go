package feed

import "testing"

func TestClose(t *testing.T) { New().Close() }

func TestTwoVoters(t *testing.T) {
	f, done := New(), make(chan bool)
	go func() { f.Vote("oak"); done <- true }()
	f.Vote("elm")
	<-done
}
