package pairing

func bedrockMessage(n *node) (Message, error) {
	m, err := newMessage(n)
	hosted := false // the model ran a tool itself, and its result may follow here
	for b := range n.Get("content").Each() {
		switch use, result := b.Get("toolUse"), b.Get("toolResult"); {
		case use.Str("type") == "server_tool_use":
			hosted = true
			m.add(b, Block{Kind: Marker, Tool: use.Str("name")})
		case b.Has("toolUse"):
			m.add(b, checked(Bedrock, b, Block{Kind: Call, ID: use.Str("toolUseId"), Tool: use.Str("name")}))
		case b.Has("toolResult") && hosted:
			m.add(b, Block{Kind: Marker, Tool: "toolResult"})
		case b.Has("toolResult"):
			m.add(b, checked(Bedrock, b, Block{Kind: Result, ID: result.Str("toolUseId")}))
		case b.Has("cachePoint"):
			m.add(b, Block{Kind: Marker, Tool: "cachePoint"})
		default:
			m.addText(b)
		}
	}
	return m, err
}
