//go:build !linux

package runtime

func rhPrelude() {}
