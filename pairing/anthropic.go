package pairing

import "strings"

func anthropicKind(blockType string) Kind {
	switch blockType {
	case "tool_use":
		return Call
	case "tool_result":
		return Result
	case "server_tool_use", "mcp_tool_use":
		return HostedCall
	}
	if strings.HasSuffix(blockType, "_tool_result") {
		return HostedResult
	}
	return Text
}

// anthropicTools is what a request offers. The zero value stands for tools
// that cannot be seen, and gives every call the benefit of the doubt.
type anthropicTools struct {
	known  bool
	custom map[string]bool
	server map[string]bool
	wait   bool // the tool that async calls need
	mcp    bool
}

func offeredTools(h history) anthropicTools {
	r := h.request
	for i := range h.messages {
		for _, b := range h.messages[i].Get("content").List() {
			if b.Str("type") == "tool_addition" {
				return anthropicTools{}
			}
		}
	}
	if h.earlier != nil {
		return h.earlier.tools
	}
	if r == nil || stored(r) || !r.Has("tools") && !r.Has("model") && !r.Has("max_tokens") {
		return anthropicTools{}
	}
	t := anthropicTools{known: true, custom: map[string]bool{}, server: map[string]bool{}, mcp: r.Has("mcp_servers")}
	for _, tool := range r.Get("tools").List() {
		switch kind := tool.Str("type"); {
		case kind == "" || kind == "custom":
			t.custom[tool.Str("name")] = true
		case strings.HasPrefix(kind, "wait_"):
			t.wait = true
		case kind == "mcp_toolset":
			t.mcp = true
		default:
			t.server[tool.Str("name")] = true
		}
	}
	return t
}

func (t anthropicTools) offersHosted(blockType, name string) bool {
	switch {
	case !t.known:
		return true
	case blockType == "mcp_tool_use":
		return t.mcp
	case strings.HasSuffix(name, "code_execution"):
		// It calls under several names, and the web tools bring it with them.
		return t.server[name] || t.server["code_execution"] || t.server["web_search"] || t.server["web_fetch"]
	}
	return t.server[name]
}

func (t anthropicTools) message(n *node) (Message, error) {
	m, err := newMessage(n)
	for b := range n.Get("content").Each() {
		blockType, name := b.Str("type"), b.Str("name")
		switch kind := anthropicKind(blockType); kind {
		case Call:
			m.add(b, checked(Anthropic, b, Block{Kind: kind, ID: b.Str("id"), Tool: name, Async: !t.known || t.wait && t.custom[name]}))
		case Result:
			m.add(b, Block{Kind: kind, ID: b.Str("tool_use_id"), Running: b.Str("status") == "running"})
		case HostedCall:
			m.add(b, Block{Kind: kind, ID: b.Str("id"), Tool: name, Undeclared: !t.offersHosted(blockType, name)})
		case HostedResult:
			m.add(b, Block{Kind: kind, ID: b.Str("tool_use_id"), Tool: strings.TrimSuffix(blockType, "_tool_result")})
		default:
			m.addText(b)
		}
	}
	return m, err
}
