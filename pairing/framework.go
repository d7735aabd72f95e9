package pairing

// frameworkMessage reads a Message of Microsoft's agent-framework.
func frameworkMessage(n *node) (Message, error) {
	m, err := newMessage(n)
	for b := range n.Get("contents").Each() {
		block := Block{ID: b.Str("call_id"), Tool: b.Str("name"), Item: b.Str("id")}
		nested := b.Get("function_call")
		switch kind := b.Str("type"); kind {
		case "function_call":
			if block.Kind = Call; b.Is("hosted") || b.Is("informational_only") {
				block.Kind = HostedCall
			}
		case "function_result":
			block.Kind = Result
			block.Running = b.Str("result") == approvalPending || b.Str("items") == approvalPending
		case "function_approval_request":
			block = Block{Kind: ApprovalRequest, ID: nested.Str("call_id"), Tool: nested.Str("name"), Item: nested.Str("id")}
		case "function_approval_response":
			block = Block{Kind: ApprovalReply, ID: nested.Str("call_id"), Tool: nested.Str("name"), Item: nested.Str("id")}
		case "mcp_server_tool_call", "search_tool_call", "code_interpreter_tool_call", "image_generation_tool_call",
			"mcp_server_tool_result", "search_tool_result", "code_interpreter_tool_result", "image_generation_tool_result":
			block = Block{Kind: Marker, Tool: kind}
		default:
			m.addText(b)
			continue
		}
		m.add(b, block)
	}
	return m, err
}
