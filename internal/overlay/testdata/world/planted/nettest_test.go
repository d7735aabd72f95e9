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

// want: pass
// runs: 1
func TestUnixConn(t *testing.T) {
	for _, network := range []string{"unix", "unixpacket"} {
		nettest.TestConn(t, func() (client, server net.Conn, stop func(), err error) {
			client, server = connectUnix(t, network)
			return client, server, func() { client.Close(); server.Close() }, nil
		})
	}
}
