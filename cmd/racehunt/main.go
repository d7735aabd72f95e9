// Command racehunt finds concurrency faults in Go code, deterministically.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	switch {
	case len(args) > 0 && args[0] == "check":
		return runCheck(ctx, args[1:])
	case len(args) > 0 && args[0] == "serve":
		return runServe(ctx, args[1:])
	}
	return refuse("usage: racehunt check|serve -help")
}
