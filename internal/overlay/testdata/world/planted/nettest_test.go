package planted

import (
	"net"
	"testing"

	"golang.org/x/net/nettest"
)

// want: pass
// runs: 1
func TestConn(t *testing.T) {
	nettest.TestConn(t, func() (client, server net.Conn, stop func(), err error) {
		client, server = connect(t)
		return client, server, func() { client.Close(); server.Close() }, nil
	})
}
