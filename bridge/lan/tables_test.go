package lan

import (
	"errors"
	"net"
	"net/netip"
	"testing"

	"airbridge/bridge/mitm"
	"airbridge/ldn"
	"airbridge/radio/heaptest"
)

func TestAFloodOfNeighboursIsNotHeld(t *testing.T) {
	e := &ethernet{neighbours: map[netip.Addr]ldn.MAC{}, claims: map[netip.Addr]claim{}}
	addr := guestAddr
	heaptest.Cap(t, 2<<20, func() {
		for range 20 * maxNeighbours {
			addr = addr.Next()
			e.record(addr, true)
			e.learn(addr, ldn.MAC{2})
		}
	})
	if e.neighbours[addr] != (ldn.MAC{2}) || e.claims[addr].free {
		t.Error("the last neighbour is not known")
	}
}

type deaf struct{ mitm.Handler }

func (deaf) Receive(ldn.Packet) {}

func TestAPlayerOpensOnlySoManyPorts(t *testing.T) {
	sink, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(netip.AddrPortFrom(loopback, 0)))
	check(t, err)
	defer sink.Close()
	s := NewSystem(netip.PrefixFrom(loopback, 32))
	s.Attach(deaf{})
	defer s.Close()
	heaptest.Cap(t, 16<<20, func() {
		for port := range uint16(10 * maxPorts) {
			packet, _ := ldn.Datagram{Source: netip.AddrPortFrom(loopback, 20000+port), Destination: sink.LocalAddr().(*net.UDPAddr).AddrPort()}.Packet(0)
			err = s.WritePacket(packet)
		}
	})
	if len(s.ports) != maxPorts || !errors.Is(err, ldn.ErrUndeliverable) {
		t.Errorf("%d ports: %v", len(s.ports), err)
	}
}
