//go:build racehunt_command

package harness

// This file is never built. Its import makes go mod tidy and go mod vendor keep
// what Explore needs to run the command.
import _ "github.com/racehunt/racehunt/cmd/racehunt"
