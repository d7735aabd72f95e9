package mcp

import (
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// In mcp-go v0.49.0, SetTools empties the registry and then refills it.
func TestSetToolsKeepsATool(t *testing.T) {
	read := server.ServerTool{Tool: mcp.NewTool("read")}
	s := server.NewMCPServer("example", "1")
	s.SetTools(read)
	done := make(chan bool)
	go func() { s.SetTools(read); close(done) }()
	if s.GetTool("read") == nil {
		t.Error("read is there before and after, yet the lookup missed it")
	}
	<-done
}
