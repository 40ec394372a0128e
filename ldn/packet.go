package ldn

import (
	"cmp"
	"encoding/binary"
	"math"
	"net/netip"
	"slices"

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
	const version4, timeToLive = 4 << 4, 64
	from, to, size := d.Source.Addr().Unmap(), d.Destination.Addr().Unmap(), udpHeaderSize+len(d.Payload)
	if ipHeaderSize+size > math.MaxUint16 || !from.Is4() || !to.Is4() {
		return nil, ErrUndeliverable
	}
	var head [ipHeaderSize + udpHeaderSize]byte
	head[0], head[8], head[9] = version4|ipHeaderSize/4, timeToLive, byte(layers.IPProtocolUDP)
	binary.BigEndian.PutUint16(head[2:], uint16(ipHeaderSize+size))
	binary.BigEndian.PutUint16(head[4:], id)
	*(*[4]byte)(head[12:]), *(*[4]byte)(head[16:]) = from.As4(), to.As4()
	binary.BigEndian.PutUint16(head[10:], checksum(head[:ipHeaderSize], 0))
	binary.BigEndian.PutUint16(head[20:], d.Source.Port())
	binary.BigEndian.PutUint16(head[22:], d.Destination.Port())
	binary.BigEndian.PutUint16(head[24:], uint16(size))
	b := slices.Concat(head[:], d.Payload)
	// The addresses are the pseudo-header's. Zero would mean no checksum.
	binary.BigEndian.PutUint16(b[26:], cmp.Or(checksum(b[12:], uint64(layers.IPProtocolUDP)+uint64(size)), math.MaxUint16))
	return b, nil
}

// checksum returns the internet checksum of some bytes and a sum so far. It takes eight at a time, and gopacket's two.
func checksum(b []byte, sum uint64) uint16 {
	for ; len(b) >= 8; b = b[8:] {
		sum += uint64(binary.BigEndian.Uint32(b)) + uint64(binary.BigEndian.Uint32(b[4:]))
	}
	return gopacket.FoldChecksum(gopacket.ComputeChecksum(b, uint32(sum>>32+sum>>16&0xffff+sum&0xffff)))
}
