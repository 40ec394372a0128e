package room

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"airbridge/bridge/room/tunnel"
	"airbridge/ldn"
	"airbridge/sunrise/relay"
)

// tag goes in front of a packet, as networks often have the same addresses. It has the id of the site that hosts, which
// another cannot copy as it can a session id, and then the start of that.
type tag [tagSize]byte

const tagSize = len(relay.ID{}) + 4

func tagOf(host relay.ID, session ldn.SessionID) tag { return tag(slices.Concat(host[:], session[:])) }

// link is what a station and a host have in common: the game's packets.
type link struct {
	medium *Medium
	state  *ldn.LinkState
	tag    tag
	// sites has the site of each slot.
	sites atomic.Pointer[[ldn.MaxMembers]relay.ID]
}

// WritePacket implements ldn.Link. A site gets one copy of a broadcast, however many members it has.
func (l *link) WritePacket(b []byte) error {
	r, err := l.state.Route(b)
	if err != nil {
		return err
	}
	s, sites := l.state.Seating(), l.sites.Load()
	var served [ldn.MaxMembers]relay.ID
	for i, m := range s.Members {
		site := sites[m.Slot]
		if s.Ours[m.Slot] || !r.ToAll && m.Slot != r.To.Slot || slices.Contains(served[:i], site) {
			continue
		}
		if served[i] = site; site == l.medium.tunnel.ID() {
			l.medium.deliver(site, l.tag, r.Packet)
		} else if p := l.medium.tunnel.Peer(site); p != nil {
			p.Send(l.tag[:], r.Bytes)
		}
	}
	return nil
}

// Packet implements tunnel.Handler.
func (h handler) Packet(from *tunnel.Peer, b []byte) {
	if p, ok := ldn.ParsePacket(b[min(len(b), tagSize):]); ok {
		h.deliver(from.ID, tag(b), p)
	}
}

// deliver hands a packet to our links in its network, if it is from a member at the site that sent it.
func (m *Medium) deliver(site relay.ID, network tag, p ldn.Packet) {
	for _, l := range m.links.All() {
		s := l.state.Seating()
		from, listed := s.ByAddr(p.Source)
		if _, ours := s.Our(p.Destination); listed && !s.Ours[from.Slot] && l.sites.Load()[from.Slot] == site &&
			network == l.tag && (ours || s.IsBroadcast(p.Destination)) {
			l.state.Deliver(p.Bytes)
		}
	}
}

// settle waits for a ping to follow our last packets to each site. News that we have left could overtake them: on a
// path that reorders, or by way of the host's site.
func (l *link) settle() {
	ctx, cancel := context.WithTimeout(context.Background(), settlePatience)
	defer cancel()
	var pings sync.WaitGroup
	for _, p := range l.medium.tunnel.Peers() {
		if l.state.Err() == nil && slices.Contains(l.sites.Load()[:], p.ID) {
			pings.Go(func() { _ = p.Ping(ctx) }) // If it is lost, the packets have had their time.
		}
	}
	pings.Wait()
}

// Probe implements ldn.Prober. It is answered by the member's site.
func (l *link) Probe(ctx context.Context, member ldn.Member) error {
	p := l.medium.tunnel.Peer(l.sites.Load()[member.Slot])
	if p == nil {
		return errors.ErrUnsupported
	}
	return p.Ping(ctx)
}
