package pairing_test

import (
	"fmt"

	"github.com/racehunt/racehunt/pairing"
)

func ExampleChecker() {
	var history pairing.Checker
	history.Add(
		pairing.Message{Role: pairing.User, Blocks: []pairing.Block{{Kind: pairing.Text}}},
		pairing.Message{Role: pairing.Assistant, Blocks: []pairing.Block{{Kind: pairing.Call, ID: "toolu_1", Tool: "read"}}},
	)
	fmt.Println(history.Err())

	history.Add(pairing.Message{Role: pairing.User, Blocks: []pairing.Block{{Kind: pairing.Result, ID: "toolu_1"}}})
	fmt.Println(history.Err())
	// Output:
	// missing-result toolu_1 (read): messages.1: `tool_use` ids were found without `tool_result` blocks immediately after: toolu_1. Each `tool_use` block must have a corresponding `tool_result` block in the next message.
	// <nil>
}
