package ldn

import (
	"net/netip"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// ARP is a packet of ARP for IPv4. Of its members, only the two addresses count.
type ARP struct {
	Operation uint16
	From, To  Member
}

// ParseARP reports whether b begins with such a packet.
func ParseARP(b []byte) (ARP, bool) {
	var a layers.ARP
	if a.DecodeFromBytes(b, gopacket.NilDecodeFeedback) != nil || len(a.SourceHwAddress) != len(MAC{}) || len(a.SourceProtAddress) != 4 {
		return ARP{}, false
	}
	return ARP{
		a.Operation,
		Member{MAC: MAC(a.SourceHwAddress), Addr: netip.AddrFrom4([4]byte(a.SourceProtAddress))},
		Member{MAC: MAC(a.DstHwAddress), Addr: netip.AddrFrom4([4]byte(a.DstProtAddress))},
	}, true
}

// Bytes returns the packet. Its addresses must be IPv4.
func (a ARP) Bytes() []byte {
	buffer := gopacket.NewSerializeBuffer()
	_ = (&layers.ARP{
		AddrType: layers.LinkTypeEthernet, Protocol: layers.EthernetTypeIPv4, Operation: a.Operation,
		SourceHwAddress: a.From.MAC[:], SourceProtAddress: a.From.Addr.AsSlice(),
		DstHwAddress: a.To.MAC[:], DstProtAddress: a.To.Addr.AsSlice(),
	}).SerializeTo(buffer, gopacket.SerializeOptions{FixLengths: true}) // Only addresses of two sizes fail.
	return buffer.Bytes()
}
