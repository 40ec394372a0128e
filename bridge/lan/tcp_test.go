package lan

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"golang.org/x/time/rate"
	"gvisor.dev/gvisor/pkg/tcpip/header"

	"airbridge/bridge/mitm"
	"airbridge/ldn"
	"airbridge/ldn/mediumtest"
	"airbridge/radio/heaptest"
)

var (
	check      = mediumtest.Check
	hostAt     = netip.MustParseAddrPort("10.13.1.1:11452")
	guestAddr  = netip.MustParseAddr("10.13.1.2")
	forgedAddr = netip.MustParseAddr("10.13.9.9")
)

// cabled is two stacks on a cable, one of which listens. The stack does not run in fake time.
type cabled struct {
	*testing.T
	host, guest *tcpStack
	listener    net.Listener
}

func newCabled(t *testing.T) *cabled {
	c := &cabled{T: t}
	to := func(stack **tcpStack, addr netip.Addr) func([]byte) {
		return func(b []byte) {
			if p, _ := ldn.ParsePacket(b); p.Destination == addr {
				(*stack).receive(p, true)
			}
		}
	}
	c.host, c.guest = newTCPStack(to(&c.guest, guestAddr)), newTCPStack(to(&c.host, hostAt.Addr()))
	for _, s := range []*tcpStack{c.host, c.guest} {
		s.connected.SetLimit(rate.Inf) // Nothing has to be sent again.
		s.strangers.SetLimit(rate.Inf)
		t.Cleanup(s.close)
	}
	c.listen()
	return c
}

func (c *cabled) listen() {
	listener, err := c.host.Listen(hostAt)
	check(c, err)
	c.listener = listener
	c.Cleanup(func() { listener.Close() })
}

func (c *cabled) connect() (hosts, guests net.Conn) {
	ctx, cancel := context.WithTimeout(c.Context(), mediumtest.Patience)
	defer cancel()
	guests, err := c.guest.Dial(ctx, guestAddr, hostAt)
	check(c, err)
	hosts, err = c.listener.Accept()
	check(c, err)
	return hosts, guests
}

func syn(t *testing.T, port uint16, size int) ldn.Packet {
	ip := layers.IPv4{Version: 4, Id: port, TTL: 64, Protocol: layers.IPProtocolTCP, SrcIP: forgedAddr.AsSlice(), DstIP: hostAt.Addr().AsSlice()}
	tcp, buffer := layers.TCP{SrcPort: layers.TCPPort(port), DstPort: mitm.Port, SYN: true, Window: 999}, gopacket.NewSerializeBuffer()
	check(t, errors.Join(tcp.SetNetworkLayerForChecksum(&ip),
		gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, &ip, &tcp, make(gopacket.Payload, size))))
	p, _ := ldn.ParsePacket(buffer.Bytes())
	return p
}

func TestHalfOpenConnectionsKeepNobodyOut(t *testing.T) {
	c := newCabled(t)
	heaptest.Cap(t, 1<<20, func() {
		for port := range uint16(30 * mitm.MaxConnections) {
			c.host.receive(syn(t, 1+port, 0), true)
		}
		c.connect()
	})
}

func TestSegmentsAreTakenAtARate(t *testing.T) {
	s := newTCPStack(func([]byte) {})
	defer s.close()
	s.strangers.SetLimit(0) // However long this takes, it is one burst.
	p := syn(t, 1, 0)
	for range 2 * maxSegments {
		s.receive(p, true)
	}
	if taken := s.stack.Stats().IP.PacketsReceived.Value(); taken != maxSegments/5 {
		t.Errorf("%d are taken", taken)
	}
}

func TestFragmentsAreNotHeld(t *testing.T) {
	c := newCabled(t)
	heaptest.Cap(t, 256<<10, func() {
		for port := range uint16(2000) {
			p := syn(t, port, 1404)
			binary.BigEndian.PutUint16(p.Bytes[6:], uint16(layers.IPv4MoreFragments)<<13)
			ip := header.IPv4(p.Bytes)
			ip.SetChecksum(0)
			ip.SetChecksum(^ip.CalculateChecksum())
			c.host.receive(p, true)
		}
	})
}

// The guest never closes its end, so each of the host's would wait a minute.
func TestClosedConnectionsAreNotHeld(t *testing.T) {
	c := newCabled(t)
	heaptest.Cap(t, 2<<20, func() {
		for range 10 * maxClosing {
			hosts, guests := c.connect()
			check(t, hosts.Close())
			_, _ = io.ReadAll(guests)
		}
	})
	if held := len(c.host.stack.RegisteredEndpoints()); held > 2*maxClosing {
		t.Errorf("%d are held", held)
	}
}

func TestAnAddressHostsOnceAtATime(t *testing.T) {
	c := newCabled(t)
	if _, err := c.host.Listen(hostAt); !errors.Is(err, mitm.ErrNoAddress) {
		t.Error(err)
	}
	for range 2 * maxClosing {
		hosts, guests := c.connect()
		_, err := hosts.Write([]byte("last"))
		check(t, errors.Join(err, hosts.Close(), c.listener.Close()))
		if last, err := io.ReadAll(guests); string(last) != "last" {
			t.Fatalf("%q, %v", last, err)
		}
		guests.Close()
		c.listen()
	}
}
