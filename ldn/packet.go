package ldn

import (
	"encoding/binary"
	"math"
	"net/netip"

	"github.com/gopacket/gopacket"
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
