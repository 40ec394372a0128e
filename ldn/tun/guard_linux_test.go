package tun

import (
	"encoding/binary"
	"net"
	"net/netip"
	"slices"
	"testing"

	"airbridge/ldn"
)

const icmp, tcp, udp = 1, 6, 17

// between returns a packet whose transport header has two ports, and for TCP some flags.
func between(protocol byte, from, to uint16, flags byte) ldn.Packet {
	addr := netip.MustParseAddr("169.254.1.1")
	b, _ := ldn.Datagram{Source: netip.AddrPortFrom(addr, from), Destination: netip.AddrPortFrom(addr, to), Payload: make([]byte, 12)}.Packet(0)
	b[9], b[33] = protocol, flags
	p, _ := ldn.ParsePacket(b)
	return p
}

func TestGuard(t *testing.T) {
	daemon, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer daemon.Close()
	at := daemon.LocalAddr().(*net.UDPAddr).AddrPort()
	if bound, err := BoundUDP(); !slices.Contains(bound, at) {
		t.Fatalf("%s is not among %v: %v", at, bound, err)
	}
	g, strict := NewGuard(7000), NewGuard()
	if err := g.TrustBroadcasts(); err != nil {
		t.Fatal(err)
	}
	toAll := func(from, to uint16) ldn.Packet {
		p := between(udp, from, to, 0)
		p.Redirect(netip.MustParseAddr("169.254.1.255"))
		return p
	}
	const game, syn, ack = 2001, 0x02, 0x10
	for i, step := range []struct {
		lets   func(ldn.Packet) bool
		packet ldn.Packet
		want   bool
	}{
		{g.LetsIn, between(udp, 1, ldn.GamePort, 0), true},
		{g.LetsIn, between(tcp, 1, 7000, syn), true},
		{g.LetsIn, between(tcp, 1, 22, syn), false},
		{g.LetsIn, between(udp, 1, game, 0), false},
		{g.LetsOut, toAll(game, 1), true},
		{strict.LetsOut, toAll(game, 1), false},
		{strict.LetsIn, between(udp, 1, game, 0), false},
		{strict.LetsOut, toAll(game, ldn.GamePort), true},
		{strict.LetsIn, between(udp, 1, game, 0), true},
		{g.LetsIn, between(udp, 1, game, 0), true},
		{g.LetsIn, between(tcp, 1, game, ack), false},
		{g.LetsOut, between(tcp, game, 1, syn), true},
		{g.LetsIn, between(tcp, 1, game, syn|ack), true},
		{g.LetsIn, between(tcp, 1, game, syn), false},
		{g.LetsOut, between(udp, at.Port(), 1, 0), false},
		{g.LetsIn, between(udp, 1, at.Port(), 0), false},
		{g.LetsOut, between(udp, 137, 137, 0), false},
		{g.LetsIn, between(icmp, 8<<8, 0, 0), true},
		{g.LetsIn, between(icmp, 5<<8, 0, 0), false},
		{g.LetsIn, between(132, 1, ldn.GamePort, 0), false},
	} {
		if step.lets(step.packet) != step.want {
			t.Errorf("step %d", i)
		}
	}
}

// FuzzGuard checks that nothing a member sends opens a port, or reaches a closed one.
func FuzzGuard(f *testing.F) {
	for _, protocol := range []byte{icmp, tcp, udp} {
		f.Add(between(protocol, 8<<8, ldn.GamePort, 0).Bytes)
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		p, ok := ldn.ParsePacket(b)
		if g := NewGuard(); ok && g.LetsIn(p) {
			header := p.Transport()
			toTheGame := (b[9] == tcp || b[9] == udp) && len(header) >= 4 && binary.BigEndian.Uint16(header[2:]) == ldn.GamePort
			if laterFragment := b[6]&0x1f|b[7] != 0; !toTheGame && !laterFragment && b[9] != icmp || len(g.used) > 0 {
				t.Errorf("%x was let in", b)
			}
		}
	})
}
