package air

import (
	"net/netip"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"airbridge/ldn"
	"airbridge/radio/dot11"
)

// answerARP answers for every member that we stand for. The table makes asking needless, but a console that asks
// and gets no answer leaves after 6.5 s.
func (l *link) answerARP(t *table, e dot11.Ethernet) {
	var request layers.ARP
	if request.DecodeFromBytes(e.Payload, gopacket.NilDecodeFeedback) != nil || request.Operation != layers.ARPRequest {
		return
	}
	asker, _ := netip.AddrFromSlice(request.SourceProtAddress)
	wanted, _ := netip.AddrFromSlice(request.DstProtAddress)
	if m, ok := t.ourMember(wanted); ok && asker != wanted {
		l.sendARP(layers.ARPReply, m, ldn.Member{MAC: e.Source, Addr: asker})
	}
}

// sendARP sends a unicast ARP packet. One that is lost is asked for, or sent, again.
func (l *link) sendARP(operation uint16, from, to ldn.Member) {
	arp := layers.ARP{
		AddrType: layers.LinkTypeEthernet, Protocol: layers.EthernetTypeIPv4, Operation: operation,
		SourceHwAddress: from.MAC[:], SourceProtAddress: from.Addr.AsSlice(),
		DstHwAddress: to.MAC[:], DstProtAddress: to.Addr.AsSlice(),
	}
	buffer := gopacket.NewSerializeBuffer()
	if arp.SerializeTo(buffer, gopacket.SerializeOptions{FixLengths: true}) == nil {
		_ = l.send(dot11.Ethernet{Destination: to.MAC, Source: from.MAC, Type: dot11.ARP, Payload: buffer.Bytes()})
	}
}
