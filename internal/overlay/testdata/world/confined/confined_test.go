// Package confined holds tests that only ever run one controlled schedule at a
// time. They name addresses that are not theirs, through a dialer that could not
// reach them even if the hooks were missing.
package confined

import (
	"context"
	"errors"
	"flag"
	"net"
	"net/http"
	"net/netip"
	"reflect"
	"syscall"
	"testing"
)

// The addresses of real sockets, which the driver has opened.
var (
	realServer    = flag.String("server", "", "TCP")
	realDatagrams = flag.String("datagrams", "", "UDP")
	realUnix      = flag.String("unix", "", "Unix")
)

func needControl(t *testing.T) {
	if _, worker := any(t).(interface{ RacehuntWorker() any }); !worker || *realServer == "" {
		t.Skip("only for controlled schedules")
	}
}

var errReal = errors.New("a real socket was about to be used")

// refuseReal runs before connect or bind. Only a simulated socket has so high a descriptor.
func refuseReal(_, _ string, c syscall.RawConn) error {
	if reflect.ValueOf(c).Elem().FieldByName("fd").Elem().FieldByName("pfd").FieldByName("Sysfd").Int() < 1<<30 {
		return errReal
	}
	return nil
}

var harmless = net.Dialer{Control: refuseReal, Resolver: &net.Resolver{
	PreferGo: true,
	Dial:     func(context.Context, string, string) (net.Conn, error) { return nil, errReal },
}}

// dialBeside dials host on the port of a listener that takes every local address.
func dialBeside(t *testing.T, host string) {
	needControl(t)
	l, err := net.Listen("tcp", ":0")
	if err != nil {
		t.Fatal(err)
	}
	_, port, _ := net.SplitHostPort(l.Addr().String())
	_, err = harmless.Dial("tcp", net.JoinHostPort(host, port))
	t.Fatal("the dial returned: ", err)
}

// The addresses and names are those reserved for documentation.

func TestOtherHost(t *testing.T)     { dialBeside(t, "192.0.2.1") }
func TestOtherIPv6Host(t *testing.T) { dialBeside(t, "2001:db8::1") }
func TestMappedHost(t *testing.T)    { dialBeside(t, "::ffff:192.0.2.1") }
func TestOtherName(t *testing.T)     { dialBeside(t, "localhost.invalid") }

func TestUnknownPort(t *testing.T) {
	needControl(t)
	_, err := harmless.Dial("tcp", *realServer)
	t.Fatal("the dial returned: ", err)
}

// Its own server never comes, so the refusal is not believed.
func TestNobodyListens(t *testing.T) {
	needControl(t)
	_, port, _ := net.SplitHostPort(*realServer)
	_, err := harmless.Dial("tcp", net.JoinHostPort("127.0.0.2", port))
	t.Fatal("the dial returned: ", err)
}

func sendTo(t *testing.T, address string) {
	needControl(t)
	c, err := (&net.ListenConfig{Control: refuseReal}).ListenPacket(t.Context(), "udp", ":0")
	if err == nil {
		_, err = c.WriteTo(nil, net.UDPAddrFromAddrPort(netip.MustParseAddrPort(address)))
	}
	t.Fatal("the send returned: ", err)
}

func TestDatagramToOtherHost(t *testing.T)  { sendTo(t, "192.0.2.1:9") }
func TestDatagramToRealServer(t *testing.T) { sendTo(t, *realDatagrams) }

func TestRealUnixServer(t *testing.T) {
	needControl(t)
	_, err := harmless.Dial("unix", *realUnix)
	t.Fatal("the dial returned: ", err)
}

func TestOtherInterface(t *testing.T) {
	needControl(t)
	_, err := (&net.ListenConfig{Control: refuseReal}).Listen(t.Context(), "tcp", "192.0.2.1:0")
	t.Fatal("the listen returned: ", err)
}

const initAddress = "127.0.0.2:18081"

// The server gets to listen only once the first schedule has begun.
var listening = make(chan struct{})

func init() {
	if _, worker := any(new(testing.T)).(interface{ RacehuntWorker() any }); !worker {
		return
	}
	go func() {
		l, err := net.Listen("tcp", initAddress)
		close(listening)
		if err == nil {
			http.Serve(l, http.NotFoundHandler())
		}
	}()
}

func TestServerFromInit(t *testing.T) {
	needControl(t)
	<-listening
	client := http.Client{Transport: &http.Transport{DialContext: harmless.DialContext}}
	response, err := client.Get("http://" + initAddress)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
}
