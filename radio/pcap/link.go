package pcap

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/gopacket/gopacket/layers"

	"airbridge/radio/dot11"
)

// Errors from Packet.Unwrap, beside those of dot11.ParsePacket.
var (
	ErrLinkType   = errors.New("the capture has a link type that holds neither 802.11 nor IP")
	ErrLinkHeader = errors.New("the link-layer header is malformed")
)

var (
	be = binary.BigEndian
	le = binary.LittleEndian
)

// The link types that package layers has no name for.
const (
	linkRawBSD, linkRawOpenBSD = 12, 14
	linkAVS                    = 163
	linkPPI                    = 192
)

// Content is what a packet holds: a frame from the air, or a packet from a wire.
type Content struct {
	IsRadio bool
	Tap     dot11.Radiotap
	// Frame may still end in an FCS, or in four bytes of junk, where the capture does not say.
	Frame dot11.Frame
	// Wired has no addresses if its link has none.
	Wired dot11.Ethernet
}

// Unwrap takes off what the capture's link type puts around a packet.
func (p *Packet) Unwrap() (c Content, err error) {
	link, b := p.Link, p.Data
	if link == linkPPI {
		if len(b) < 8 || int(le.Uint16(b[2:])) > len(b) {
			return c, ErrLinkHeader
		}
		link, b = layers.LinkType(le.Uint32(b[4:])), b[le.Uint16(b[2:]):]
	}
	switch link {
	case layers.LinkTypeIEEE80211Radio:
		return radiotap(b)
	case layers.LinkTypePrismHeader, linkAVS:
		return withPreamble(b)
	case layers.LinkTypeIEEE802_11:
		c.IsRadio = true
		c.Frame, err = dot11.Parse(b)
		return c, err
	case layers.LinkTypeEthernet:
		return wired(b, 14, 12, 6)
	case layers.LinkTypeLinuxSLL:
		return cooked(b, 16, 14, 6, 2)
	case layers.LinkTypeLinuxSLL2:
		return cooked(b, 20, 0, 12, 8)
	case layers.LinkTypeNull, layers.LinkTypeLoop:
		return rawIP(b[min(4, len(b)):]), nil
	case layers.LinkTypeRaw, layers.LinkTypeIPv4, linkRawBSD, linkRawOpenBSD:
		return rawIP(b), nil
	}
	return c, fmt.Errorf("%w (%d)", ErrLinkType, link)
}

func radiotap(b []byte) (c Content, err error) {
	c.IsRadio = true
	c.Tap, c.Frame, err = dot11.ParsePacket(b)
	return c, err
}

// withPreamble skips a Prism or an AVS header. Either link type may have either, and Prism's is in its writer's byte order.
func withPreamble(b []byte) (c Content, err error) {
	c.IsRadio = true
	if len(b) < 8 {
		return c, ErrLinkHeader
	}
	size := min(le.Uint32(b[4:]), be.Uint32(b[4:]))
	if uint64(size) > uint64(len(b)) {
		return c, ErrLinkHeader
	}
	c.Frame, err = dot11.Parse(b[size:])
	return c, err
}

// cooked reads what tcpdump -i any writes, which may include a monitor interface.
func cooked(b []byte, size, typeAt, sourceAt, hardwareAt int) (Content, error) {
	const hardwareRadiotap = 803
	if len(b) >= size && be.Uint16(b[hardwareAt:]) == hardwareRadiotap {
		return radiotap(b[size:])
	}
	return wired(b, size, typeAt, sourceAt)
}

func wired(b []byte, size, typeAt, sourceAt int) (Content, error) {
	const vlan, providerVLAN = 0x8100, 0x88a8
	if len(b) < size {
		return Content{}, ErrLinkHeader
	}
	e := dot11.Ethernet{Source: dot11.MAC(b[sourceAt:]), Type: dot11.EtherType(be.Uint16(b[typeAt:])), Payload: b[size:]}
	if size == dot11.EthernetHeaderSize {
		e.Destination = dot11.MAC(b)
	}
	for (e.Type == vlan || e.Type == providerVLAN) && len(e.Payload) >= 4 {
		e.Type, e.Payload = dot11.EtherType(be.Uint16(e.Payload[2:])), e.Payload[4:]
	}
	return Content{Wired: e}, nil
}

func rawIP(b []byte) Content {
	const ipv6 = 0x86dd
	if len(b) > 0 && b[0]>>4 == 6 {
		return Content{Wired: dot11.Ethernet{Type: ipv6, Payload: b}}
	}
	return Content{Wired: dot11.Ethernet{Type: dot11.IPv4, Payload: b}}
}
