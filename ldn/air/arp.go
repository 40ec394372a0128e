package air

import (
	"context"

	"github.com/gopacket/gopacket/layers"

	"airbridge/ldn"
	"airbridge/radio/dot11"
)

// answerARP answers for every member that we stand for. The table makes asking needless, but a console that asks
// and gets no answer leaves after 6.5 s.
func (l *link) answerARP(t *ldn.Seating, e dot11.Ethernet) {
	a, _ := ldn.ParseARP(e.Payload)
	if a.Operation == layers.ARPReply {
		l.probes.Answer(a.From.Addr)
	} else if m, ok := t.Our(a.To.Addr); ok && a.From.Addr != a.To.Addr && a.Operation == layers.ARPRequest {
		l.sendARP(layers.ARPReply, m, ldn.Member{MAC: e.Source, Addr: a.From.Addr})
	}
}

// Probe implements ldn.Prober, with ARP.
func (l *link) Probe(ctx context.Context, member ldn.Member) error {
	return l.probes.Ask(ctx, member.Addr, func() { l.sendARP(layers.ARPRequest, l.Self(), member) })
}

// sendARP sends a unicast ARP packet. One that is lost is asked for, or sent, again.
func (l *link) sendARP(operation uint16, from, to ldn.Member) {
	_ = l.send(dot11.Ethernet{Destination: to.MAC, Source: from.MAC, Type: dot11.ARP, Payload: ldn.ARP{Operation: operation, From: from, To: to}.Bytes()})
}
