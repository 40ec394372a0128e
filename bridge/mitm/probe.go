package mitm

import (
	"context"
	"encoding/binary"
	mathrand "math/rand/v2"
	"net/netip"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"airbridge/ldn"
)

// probeText marks the pings that are ours and not a game's.
const probeText = "airbridge probe"

// Probe returns a ping that any machine answers, and airbridge too for each member that it stands for.
func Probe(from, to netip.Addr, id uint32) []byte {
	return echo(layers.ICMPv4TypeEchoRequest, from, to, id)
}

func echo(kind uint8, from, to netip.Addr, id uint32) []byte {
	buffer := gopacket.NewSerializeBuffer()
	_ = gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, // IPv4 addresses cannot fail.
		&layers.IPv4{Version: 4, TTL: 64, Protocol: layers.IPProtocolICMPv4, SrcIP: from.AsSlice(), DstIP: to.AsSlice()},
		&layers.ICMPv4{TypeCode: layers.CreateICMPv4TypeCode(kind, 0), Id: uint16(id >> 16), Seq: uint16(id)},
		gopacket.Payload(probeText))
	return buffer.Bytes()
}

// hearProbe reports whether a packet is a probe or its answer.
func (p *port) hearProbe(ip ldn.Packet) bool {
	const headerSize = 8
	icmp := ip.Transport()
	if ip.Protocol() != layers.IPProtocolICMPv4 || len(icmp) < headerSize || string(icmp[headerSize:]) != probeText {
		return false
	}
	if id := binary.BigEndian.Uint32(icmp[4:]); icmp[0] == layers.ICMPv4TypeEchoReply {
		p.probes.Answer(id)
	} else if icmp[0] == layers.ICMPv4TypeEchoRequest && p.Owns(ip.Destination) {
		_ = p.lan.WritePacket(echo(layers.ICMPv4TypeEchoReply, ip.Destination, ip.Source, id)) // Then it is lost.
	}
	return true
}

// Probe implements ldn.Prober.
func (l *link) Probe(ctx context.Context, member ldn.Member) error {
	id := mathrand.Uint32()
	return l.port.probes.Ask(ctx, id, func() { _ = l.WritePacket(Probe(l.state.Self().Addr, member.Addr, id)) }) // Then it is lost.
}
