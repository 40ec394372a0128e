package air

// What a station and a host have in common: IPv4 and ARP. A packet's route takes no lock here:
//
//	radio.Handler.Receive → receive → ldn.LinkState → ReadPacket
//	WritePacket → table → radio.Station.Send or radio.AP.Send

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync/atomic"

	"airbridge/ldn"
	"airbridge/radio/dot11"
)

// table is a network, never changed once stored, and our part in it.
type table struct {
	ldn.Network
	self ldn.Member
	// ours marks the slots that we stand for.
	ours [ldn.MaxMembers]bool
}

// ourMember returns the member that we stand for at an address.
func (t *table) ourMember(addr netip.Addr) (ldn.Member, bool) {
	m, ok := t.ByAddr(addr)
	return m, ok && t.ours[m.Slot]
}

// route returns the hardware address for a packet from a member.
func (t *table) route(from ldn.Member, to netip.Addr) (dot11.MAC, bool) {
	if m, ok := t.ByAddr(to); ok {
		return m.MAC, !t.ours[m.Slot]
	}
	if b := to.As4(); to.IsMulticast() {
		return dot11.MAC{0x01, 0x00, 0x5e, b[1] & 0x7f, b[2], b[3]}, true
	}
	return dot11.Broadcast, from.Hears(to) || t.self.Hears(to)
}

type link struct {
	*ldn.LinkState
	// send is set before the first table is.
	send  func(dot11.Ethernet) error
	table atomic.Pointer[table]

	// closed is closed once the card is free again, with closeErr set.
	closed   chan struct{}
	closeErr error
}

func (l *link) init() { l.LinkState, l.closed = ldn.NewLinkState(), make(chan struct{}) }

func (l *link) publish(t *table) {
	l.table.Store(t)
	l.Publish(t.Network)
}

// Self implements ldn.Link.
func (l *link) Self() ldn.Member { return l.table.Load().self }

// Close implements ldn.Link.
func (l *link) Close() error {
	l.End(net.ErrClosed)
	<-l.closed
	return l.closeErr
}

// WritePacket implements ldn.Link.
func (l *link) WritePacket(b []byte) error {
	if err := l.Err(); err != nil {
		return err
	}
	packet, ok := ldn.ParsePacket(b)
	if !ok || len(packet.Bytes) > ldn.MTU {
		return fmt.Errorf("%w: it is not IPv4 of at most %d bytes", ldn.ErrUndeliverable, ldn.MTU)
	}
	t := l.table.Load()
	from, ok := t.ourMember(packet.Source)
	if !ok {
		return fmt.Errorf("%w: %s is not our address", ldn.ErrUndeliverable, packet.Source)
	}
	to, ok := t.route(from, packet.Destination)
	if !ok {
		return fmt.Errorf("%w: %s is no other member's address", ldn.ErrUndeliverable, packet.Destination)
	}
	err := l.send(dot11.Ethernet{Destination: to, Source: from.MAC, Type: dot11.IPv4, Payload: packet.Bytes})
	if errors.Is(err, net.ErrClosed) {
		return l.Err()
	}
	return err
}

// receive takes IPv4 and ARP, and drops the rest, such as the IPv6 that consoles send.
func (l *link) receive(e dot11.Ethernet) {
	t := l.table.Load() // Nil for a station that data reaches before its seat does.
	switch e.Type {
	case dot11.IPv4:
		if packet, ok := ldn.ParsePacket(e.Payload); ok && (t == nil || t.maySend(e.Source, packet.Source)) {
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
func (t *table) maySend(sender dot11.MAC, source netip.Addr) bool {
	if m, ok := t.ByMAC(sender); ok && m.Slot != 0 {
		return m.Addr == source
	}
	return t.self.Slot != 0
}
