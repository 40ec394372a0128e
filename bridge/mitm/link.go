package mitm

import (
	"context"
	"encoding/binary"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"net/netip"
	"slices"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"airbridge/ldn"
)

// link is what a station and a host have in common: the game's packets.
type link struct {
	port  *port
	state *ldn.LinkState
	end   func(error)
	// host is nil for a station.
	host *host
	// probes wait for echo replies, by their identifier.
	probes ldn.Answers[uint32]
	// closed is closed when nothing of the link is left.
	closed chan struct{}
}

// WritePacket implements ldn.Link.
func (l *link) WritePacket(b []byte) error {
	r, err := l.state.Route(b)
	if err != nil {
		return err
	}
	subnet := l.port.lan.Addr()
	switch all := ldn.Broadcast(subnet); {
	case r.ToAll && r.Destination != all:
		var buffer [ldn.MTU]byte
		r.Bytes = buffer[:copy(buffer[:], r.Bytes)]
		r.Redirect(all)
	case !subnet.Contains(r.Destination):
		return fmt.Errorf("%w: %s is not on the LAN", ldn.ErrUndeliverable, r.Destination)
	}
	return l.port.lan.WritePacket(r.Bytes)
}

// receive takes a packet if it is from another member to one of ours. The LAN may hold other networks, and strangers.
func (l *link) receive(p *ldn.Packet, toAll bool) {
	s := l.state.Seating()
	if from, ok := s.ByAddr(p.Source); !ok || s.Ours[from.Slot] {
		return
	}
	if _, ours := s.Our(p.Destination); !ours && !toAll && !s.IsBroadcast(p.Destination) {
		return
	}
	const echoSize = 8
	if icmp := p.Transport(); p.Protocol() == layers.IPProtocolICMPv4 && len(icmp) >= echoSize &&
		icmp[0] == layers.ICMPv4TypeEchoReply && string(icmp[echoSize:]) == probeText {
		l.probes.Answer(binary.BigEndian.Uint32(icmp[4:]))
		return
	}
	if all := s.Self.Broadcast(); toAll && p.Destination != all {
		p.Redirect(all)
	}
	l.state.Deliver(p.Bytes)
}

const probeText = "airbridge probe"

// Echo returns an ICMP echo request.
func Echo(from, to netip.Addr, id uint32) []byte {
	buffer := gopacket.NewSerializeBuffer()
	_ = gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, // IPv4 addresses cannot fail.
		&layers.IPv4{Version: 4, TTL: 64, Protocol: layers.IPProtocolICMPv4, SrcIP: from.AsSlice(), DstIP: to.AsSlice()},
		&layers.ICMPv4{TypeCode: layers.CreateICMPv4TypeCode(layers.ICMPv4TypeEchoRequest, 0), Id: uint16(id >> 16), Seq: uint16(id)},
		gopacket.Payload(probeText))
	return slices.Clone(buffer.Bytes())
}

// Probe implements ldn.Prober, with an ICMP echo.
func (l *link) Probe(ctx context.Context, member ldn.Member) error {
	id := mathrand.Uint32()
	return l.probes.Ask(ctx, id, func() { _ = l.WritePacket(Echo(l.state.Self().Addr, member.Addr, id)) }) // Then it is lost.
}

// Close implements ldn.Link.
func (l *link) Close() error {
	l.end(net.ErrClosed)
	<-l.closed
	return nil
}
