package hwtest

import (
	"bytes"
	"errors"
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"airbridge/bridge/lanplay"
	"airbridge/bridge/mitm"
	"airbridge/hwtest/emulator"
	"airbridge/hwtest/relay"
	"airbridge/ldn"
	"airbridge/ldn/mediumtest"
)

func TestARelayThatWillNotHaveUs(t *testing.T) {
	t.Parallel()
	addr := serveRelay(t, &relay.Relay{Passwords: map[string]string{"player": "secret"}})
	for _, config := range []lanplay.Config{{}, {User: "player", Password: "wrong"}, {User: "nobody"}} {
		m, err := lanplay.Dial(t.Context(), addr, config)
		if err == nil { // The refusal may be slow to come.
			_, err = ldn.Scan(t.Context(), m, mediumtest.Patience)
			m.Close()
		}
		if !errors.Is(err, lanplay.ErrLogin) {
			t.Errorf("%+v: %v", config, err)
		}
	}
	deaf, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	defer deaf.Close()
	if _, err := lanplay.Dial(t.Context(), deaf.LocalAddr().String(), lanplay.Config{}); !errors.Is(err, lanplay.ErrNoRelay) {
		t.Error(err)
	}
}

func TestWeLogInAgainWhenTheRelayHasForgottenUs(t *testing.T) {
	t.Parallel()
	r, login := &relay.Relay{Passwords: map[string]string{"player": "secret"}}, lanplay.Config{User: "player", Password: "secret"}
	addr := serveRelay(t, r)
	one, two := onRelay(t, addr, login), onRelay(t, addr, login)
	h := mediumtest.Host(t, one, ldn.NewNetwork(1, nil, ldn.Member{Addr: hostAddr(t)(one)}), nil)
	r.Restart()
	check(t, h.WritePacket(mediumtest.Packet(h.Self().Addr, h.Self().Broadcast(), 0)))
	mediumtest.Talk(t, h, mediumtest.Join(t, two, h.Network().ID.Session, ldn.Member{}))
}

func stranger(t *testing.T, relayAddr string) *relay.Client {
	conn, err := net.Dial("udp", relayAddr)
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	client := &relay.Client{Conn: conn, Unit: 500}
	check(t, errors.Join(client.KeepAlive(), conn.SetDeadline(time.Now().Add(mediumtest.Patience))))
	return client
}

func TestOthersOnTheRelayReachOnlyLDN(t *testing.T) {
	t.Parallel()
	addr := serveRelay(t, new(relay.Relay))
	m, other := onRelay(t, addr, lanplay.Config{}), stranger(t, addr)
	h := mediumtest.Host(t, m, ldn.NewNetwork(1, nil, ldn.Member{Addr: hostAddr(t)(m)}), nil)
	from, us := netip.MustParseAddr("10.13.2.20"), h.Self().Addr
	scan := func(from netip.Addr) []byte {
		packet, _ := ldn.Datagram{
			Source: netip.AddrPortFrom(from, mitm.Port), Destination: netip.MustParseAddrPort("10.13.255.255:11452"), Payload: emulator.MitmPacket(0, nil),
		}.Packet(0)
		return packet
	}
	syn := func(to netip.Addr, port layers.TCPPort) []byte {
		ip := layers.IPv4{Version: 4, TTL: 64, Protocol: layers.IPProtocolTCP, SrcIP: from.AsSlice(), DstIP: to.AsSlice()}
		tcp, buffer := layers.TCP{SrcPort: 4000, DstPort: port, SYN: true, Window: 999}, gopacket.NewSerializeBuffer()
		check(t, errors.Join(tcp.SetNetworkLayerForChecksum(&ip), gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, &ip, &tcp)))
		return buffer.Bytes()
	}
	for _, packet := range [][]byte{
		scan(netip.MustParseAddr("10.13.37.0")), syn(us, 22), syn(us.Prev(), mitm.Port), mitm.Probe(from, us.Prev(), 1),
		mediumtest.Packet(from, us, 1), bytes.Repeat([]byte{0x45}, 99), scan(from),
	} {
		check(t, other.Send(packet))
	}
	// Before the answer to the last, we have only asked whether our address was free.
	for {
		b, err := other.Receive()
		check(t, err)
		p, ok := ldn.ParsePacket(b)
		if !ok {
			continue // The relay has sent the garbage back.
		}
		if port, _, _ := p.Ports(); port == mitm.Port && p.Destination == from && p.Protocol() == layers.IPProtocolUDP {
			break
		} else if p.Destination != us {
			t.Fatalf("we sent %x", b)
		}
	}
	mediumtest.Expect(t, h)
}

func TestAnAddressInUseOnTheRelayIsNotTaken(t *testing.T) {
	t.Parallel()
	addr := serveRelay(t, new(relay.Relay))
	m, other, taken := onRelay(t, addr, lanplay.Config{}), stranger(t, addr), netip.MustParseAddr("10.13.1.77")
	h := mediumtest.Host(t, m, ldn.NewNetwork(1, nil, ldn.Member{Addr: netip.MustParseAddr("10.13.1.10")}), nil)
	guest := onRelay(t, addr, lanplay.Config{})
	check(t, other.Send(mediumtest.Packet(taken, netip.MustParseAddr("10.13.255.255"), 0)))
	if _, err := mediumtest.TryJoin(t, guest, h.Network().ID.Session, ldn.Member{Addr: taken}); !errors.Is(err, mitm.ErrNoAddress) {
		t.Error(err)
	}
	self := mediumtest.Join(t, guest, h.Network().ID.Session, ldn.Member{}).Self()
	if !h.Self().Subnet().Contains(self.Addr) || slices.Contains([]netip.Addr{taken, h.Self().Addr}, self.Addr) {
		t.Errorf("we took %s", self.Addr)
	}
}
