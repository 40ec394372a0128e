package ldn

import (
	"encoding/binary"
	"math"
	"net/netip"
	"slices"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/ip4defrag"
	"github.com/gopacket/gopacket/layers"
)

const (
	ipHeaderSize  = 20
	udpHeaderSize = 8
	// MaxPayload is the longest UDP payload that fits in one packet.
	MaxPayload = MTU - ipHeaderSize - udpHeaderSize
)

// Packet is an IPv4 packet and its addresses.
type Packet struct {
	Source, Destination netip.Addr
	// Bytes is the whole packet, without what a link padded it with.
	Bytes []byte
}

// ParsePacket reports whether b begins with a whole IPv4 packet.
func ParsePacket(b []byte) (Packet, bool) {
	if len(b) < ipHeaderSize || b[0]>>4 != 4 {
		return Packet{}, false
	}
	size := int(binary.BigEndian.Uint16(b[2:]))
	if size < ipHeaderSize || size > len(b) {
		return Packet{}, false
	}
	return Packet{netip.AddrFrom4([4]byte(b[12:])), netip.AddrFrom4([4]byte(b[16:])), b[:size]}, true
}

// Datagram is a UDP datagram.
type Datagram struct {
	Source, Destination netip.AddrPort
	Payload             []byte
}

// Packet returns the IPv4 packet that a console would send for the datagram: TTL 64, no DF flag, a UDP checksum.
// It is not fragmented, so a link takes it only if the payload is at most MaxPayload bytes.
func (d Datagram) Packet(id uint16) ([]byte, error) {
	if len(d.Payload) > math.MaxUint16-ipHeaderSize-udpHeaderSize {
		return nil, ErrUndeliverable
	}
	ip := layers.IPv4{
		Version: 4, Id: id, TTL: 64, Protocol: layers.IPProtocolUDP,
		SrcIP: d.Source.Addr().AsSlice(), DstIP: d.Destination.Addr().AsSlice(),
	}
	udp := layers.UDP{SrcPort: layers.UDPPort(d.Source.Port()), DstPort: layers.UDPPort(d.Destination.Port())}
	if err := udp.SetNetworkLayerForChecksum(&ip); err != nil {
		return nil, err
	}
	buffer := gopacket.NewSerializeBufferExpectedSize(ipHeaderSize+udpHeaderSize+len(d.Payload), 0)
	err := gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true},
		&ip, &udp, gopacket.Payload(d.Payload))
	return buffer.Bytes(), err
}

// Limits on the fragments that a Reassembler holds. Past the first, it forgets them all.
const (
	maxFragments = 1024
	fragmentLife = 30 * time.Second
)

// Reassembler finds the UDP datagrams in a run of IPv4 packets. The zero value is ready; it is not safe for concurrent use.
type Reassembler struct {
	ip        layers.IPv4
	udp       layers.UDP
	fragments *ip4defrag.IPv4Defragmenter
	held      int
}

// Add takes a packet heard at a time, and reports whether it completes a datagram. The payload may point into the packet.
func (r *Reassembler) Add(b []byte, now time.Time) (Datagram, bool) {
	packet, ok := ParsePacket(b)
	if !ok || r.ip.DecodeFromBytes(packet.Bytes, gopacket.NilDecodeFeedback) != nil || r.ip.Protocol != layers.IPProtocolUDP {
		return Datagram{}, false
	}
	content := r.ip.Payload
	if r.ip.Flags&layers.IPv4MoreFragments != 0 || r.ip.FragOffset != 0 {
		content = r.addFragment(packet.Bytes, now)
	}
	if r.udp.DecodeFromBytes(content, gopacket.NilDecodeFeedback) != nil || int(r.udp.Length) > len(content) {
		return Datagram{}, false
	}
	return Datagram{
		netip.AddrPortFrom(packet.Source, uint16(r.udp.SrcPort)),
		netip.AddrPortFrom(packet.Destination, uint16(r.udp.DstPort)),
		r.udp.Payload,
	}, true
}

// addFragment returns the content of the packet that a fragment completes, or nil.
func (r *Reassembler) addFragment(b []byte, now time.Time) []byte {
	if r.fragments == nil || r.held >= maxFragments {
		r.fragments, r.held = ip4defrag.NewIPv4Defragmenter(), 0
	}
	r.fragments.DiscardOlderThan(now.Add(-fragmentLife))
	kept := new(layers.IPv4)
	if kept.DecodeFromBytes(slices.Clone(b), gopacket.NilDecodeFeedback) != nil {
		return nil
	}
	r.held++
	whole, err := r.fragments.DefragIPv4WithTimestamp(kept, now)
	if err != nil || whole == nil {
		return nil
	}
	r.held -= max(2, len(whole.Payload)/MTU+1) // It came in at least this many.
	return whole.Payload
}
