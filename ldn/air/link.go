package air

// What a station and a host have in common: IPv4 and ARP. A packet's route takes no lock here:
//
//	radio.Handler.Receive → receive → ldn.LinkState → ReadPacket
//	WritePacket → ldn.Seating → radio.Station.Send or radio.AP.Send

import (
	"errors"
	"net"
	"net/netip"

	"airbridge/ldn"
	"airbridge/radio/dot11"
)

type link struct {
	*ldn.LinkState
	// send is set before the first seating is.
	send func(dot11.Ethernet) error
	// probes wait for ARP replies.
	probes ldn.Answers[netip.Addr]

	// closed is closed once the card is free again, with closeErr set.
	closed   chan struct{}
	closeErr error
}

func (l *link) init() { l.LinkState, l.closed = ldn.NewLinkState(), make(chan struct{}) }

// Close implements ldn.Link.
func (l *link) Close() error {
	l.End(net.ErrClosed)
	<-l.closed
	return l.closeErr
}

// WritePacket implements ldn.Link.
func (l *link) WritePacket(b []byte) error {
	r, err := l.Route(b)
	if err != nil {
		return err
	}
	to := r.To.MAC
	if group := r.Destination.As4(); r.Destination.IsMulticast() {
		to = dot11.MAC{0x01, 0x00, 0x5e, group[1] & 0x7f, group[2], group[3]}
	} else if r.ToAll {
		to = dot11.Broadcast
	}
	err = l.send(dot11.Ethernet{Destination: to, Source: r.From.MAC, Type: dot11.IPv4, Payload: r.Bytes})
	if errors.Is(err, net.ErrClosed) {
		return l.Err()
	}
	return err
}

// receive takes IPv4 and ARP, and drops the rest, such as the IPv6 that consoles send.
func (l *link) receive(e dot11.Ethernet) {
	t := l.Seating() // Nil for a station that data reaches before its seat does.
	switch e.Type {
	case dot11.IPv4:
		if packet, ok := ldn.ParsePacket(e.Payload); ok && (t == nil || maySend(t, e.Source, packet.Source)) {
			l.Deliver(packet.Bytes)
		}
	case dot11.ARP:
		if t != nil {
			l.answerARP(t, e)
		}
	}
}

// maySend reports whether a packet can be from the address that it claims. A guest speaks only for itself;
// what a host sends, for members that it has yet to advertise too, is believed.
func maySend(t *ldn.Seating, sender dot11.MAC, source netip.Addr) bool {
	if m, ok := t.ByMAC(sender); ok && m.Slot != 0 {
		return m.Addr == source
	}
	return t.Self.Slot != 0
}
