package ldn

import (
	"encoding/binary"
	"net/netip"
	"slices"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

const (
	moreFragments = 0x2000
	offsetMask    = 0x1fff
)

// Protocol returns what the packet carries.
func (p Packet) Protocol() layers.IPProtocol { return layers.IPProtocol(p.Bytes[9]) }

func (p Packet) headerSize() int {
	return min(max(int(p.Bytes[0]&0xf)*4, ipHeaderSize), len(p.Bytes))
}

// Transport returns the packet from its UDP, TCP or ICMP header on. A later fragment has none.
func (p Packet) Transport() []byte {
	if binary.BigEndian.Uint16(p.Bytes[6:])&offsetMask != 0 {
		return nil
	}
	return p.Bytes[p.headerSize():]
}

// Ports returns the ports of UDP or TCP, if the packet shows them.
func (p Packet) Ports() (source, destination uint16, ok bool) {
	if p.checksum() == nil {
		return 0, 0, false
	}
	return binary.BigEndian.Uint16(p.Transport()), binary.BigEndian.Uint16(p.Transport()[2:]), true
}

// checksum returns the field of UDP or TCP, or nil.
func (p Packet) checksum() []byte {
	switch t := p.Transport(); {
	case p.Protocol() == layers.IPProtocolUDP && len(t) >= udpHeaderSize:
		return t[6:8]
	case p.Protocol() == layers.IPProtocolTCP && len(t) >= 20:
		return t[16:18]
	}
	return nil
}

// Redirect changes the destination in place, and both checksums with it. It is for one side's broadcast address
// against the other's; a game's encryption does not cover it.
func (p *Packet) Redirect(to netip.Addr) {
	was, now := p.Destination.As4(), to.As4()
	adjust := func(field []byte) {
		sum := gopacket.ComputeChecksum([]byte{^field[0], ^field[1], ^was[0], ^was[1], ^was[2], ^was[3]}, 0)
		binary.BigEndian.PutUint16(field, gopacket.FoldChecksum(gopacket.ComputeChecksum(now[:], sum)))
	}
	adjust(p.Bytes[10:])
	if field := p.checksum(); field != nil && (p.Protocol() == layers.IPProtocolTCP || field[0]|field[1] != 0) {
		adjust(field)
		p.avoidZero(field)
	}
	copy(p.Bytes[16:], now[:])
	p.Destination = to
}

// avoidZero writes a zero as UDP must, for which that means no checksum.
func (p Packet) avoidZero(field []byte) {
	if p.Protocol() == layers.IPProtocolUDP && field[0]|field[1] == 0 {
		field[0], field[1] = 0xff, 0xff
	}
}

// FinishChecksum completes, in place, a checksum that the sender left to hardware. Packets from a virtual machine
// or a container arrive so, and would be dropped wherever they are carried to.
func (p Packet) FinishChecksum() {
	field, t := p.checksum(), p.Transport()
	if field == nil || binary.BigEndian.Uint16(p.Bytes[6:])&moreFragments != 0 {
		return
	}
	pseudoHeader := gopacket.ComputeChecksum(p.Bytes[12:20], uint32(p.Protocol())+uint32(len(t)))
	if binary.BigEndian.Uint16(field) == ^gopacket.FoldChecksum(pseudoHeader) {
		binary.BigEndian.PutUint16(field, checksum(t, 0))
		p.avoidZero(field)
	}
}

// Fragments returns the packets that carry the datagram over a link: one, unless the payload is over MaxPayload.
func (d Datagram) Fragments(id uint16) ([][]byte, error) {
	whole, err := d.Packet(id)
	if err != nil || len(whole) <= MTU {
		return [][]byte{whole}, err
	}
	var fragments [][]byte
	for content, offset := whole[ipHeaderSize:], 0; offset < len(content); offset += MTU - ipHeaderSize {
		end, place := min(offset+MTU-ipHeaderSize, len(content)), uint16(offset/8)
		if end < len(content) {
			place |= moreFragments
		}
		b := slices.Concat(whole[:ipHeaderSize], content[offset:end])
		binary.BigEndian.PutUint16(b[2:], uint16(len(b)))
		binary.BigEndian.PutUint16(b[6:], place)
		clear(b[10:12])
		binary.BigEndian.PutUint16(b[10:], checksum(b[:ipHeaderSize], 0))
		fragments = append(fragments, b)
	}
	return fragments, nil
}
