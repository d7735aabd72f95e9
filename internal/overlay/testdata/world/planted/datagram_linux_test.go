package planted

import (
	"encoding/binary"
	"net"
	"syscall"
	"testing"

	"golang.org/x/net/ipv4"
	"golang.org/x/sys/unix"
)

func controlMessage(level, kind uint32, data []byte) []byte {
	b := binary.NativeEndian.AppendUint64(nil, uint64(unix.CmsgLen(len(data))))
	b = append(binary.NativeEndian.AppendUint32(binary.NativeEndian.AppendUint32(b, level), kind), data...)
	return append(b, make([]byte, unix.CmsgSpace(len(data))-len(b))...)
}

func setOption(t *testing.T, c net.PacketConn, level, name, value int) {
	control(t, c.(syscall.Conn), func(fd int) error { return unix.SetsockoptInt(fd, level, name, value) })
}

// want: pass
func TestSegments(t *testing.T) {
	c := listenPacket(t, "udp4", "127.0.0.1:0").(*net.UDPConn)
	self := c.LocalAddr().(*net.UDPAddr)
	ofFour := controlMessage(unix.IPPROTO_UDP, unix.UDP_SEGMENT, binary.NativeEndian.AppendUint16(nil, 4))
	_, _, err := c.WriteMsgUDP([]byte("leftriteend"), ofFour, self)
	check(t, err)
	setOption(t, c, unix.IPPROTO_UDP, unix.UDP_SEGMENT, 2)
	_, err = c.WriteTo([]byte("abcd"), self)
	check(t, err)
	for _, want := range []string{"left", "rite", "end", "ab", "cd"} {
		wantPacket(t, c, 16, want)
	}
	_, err = c.WriteTo(make([]byte, 1000), self)
	wantIs(t, err, syscall.EINVAL)
}

// want: pass
func TestCongestionMarks(t *testing.T) {
	for _, ip := range []struct {
		address             string
		level, class, asked int
	}{
		{"127.0.0.1:0", unix.IPPROTO_IP, unix.IP_TOS, unix.IP_RECVTOS},
		{"[::1]:0", unix.IPPROTO_IPV6, unix.IPV6_TCLASS, unix.IPV6_RECVTCLASS},
	} {
		c := listenPacket(t, "udp", ip.address).(*net.UDPConn)
		setOption(t, c, ip.level, ip.asked, 1)
		setOption(t, c, ip.level, ip.class, 1)
		marked := controlMessage(uint32(ip.level), uint32(ip.class), binary.NativeEndian.AppendUint32(nil, 2))
		for want, sent := range map[byte][]byte{1: nil, 2: marked} {
			_, _, err := c.WriteMsgUDP([]byte("x"), sent, c.LocalAddr().(*net.UDPAddr))
			check(t, err)
			room := make([]byte, 64)
			_, n, _, _, err := c.ReadMsgUDP(make([]byte, 1), room)
			check(t, err)
			got, err := unix.ParseSocketControlMessage(room[:n])
			check(t, err)
			wantEqual(t, len(got), 1)
			wantEqual(t, int(got[0].Header.Type), ip.class)
			wantEqual(t, got[0].Data[0], want)
		}
	}
}

// want: pass
func TestBatches(t *testing.T) {
	c := ipv4.NewPacketConn(listenPacket(t, "udp4", "127.0.0.1:0"))
	batch := func(texts ...string) (messages []ipv4.Message) {
		for _, text := range texts {
			messages = append(messages, ipv4.Message{Buffers: [][]byte{[]byte(text)}, Addr: c.LocalAddr()})
		}
		return messages
	}
	n, err := c.WriteBatch(batch("a", "bc"), 0)
	check(t, err)
	wantEqual(t, n, 2)
	got := batch("...", "...", "...")
	n, err = c.ReadBatch(got, 0)
	check(t, err)
	wantEqual(t, n, 2)
	wantEqual(t, string(got[1].Buffers[0][:got[1].N]), "bc")
}
