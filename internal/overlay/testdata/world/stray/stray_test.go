// Package stray has an init that cannot be controlled and leaves a goroutine running.
package stray

import (
	"os/exec"
	"testing"
)

var answers = make(chan error)

func init() {
	err := exec.Command("true").Run()
	go func() {
		for {
			answers <- err
		}
	}()
}

func TestAnswer(t *testing.T) {
	if err := <-answers; err != nil {
		t.Error(err)
	}
}
