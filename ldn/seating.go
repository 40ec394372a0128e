package ldn

import (
	"bytes"
	"fmt"
	"net/netip"
)

// Seating is a network and our part in it, for a medium to build on. Once it is shared it is never changed.
type Seating struct {
	Network
	Self Member
	// Ours marks the slots that we stand for.
	Ours [MaxMembers]bool
}

// GuestSeating returns the seating of a guest, which stands only for itself.
func GuestSeating(n Network, self Member) *Seating {
	s := &Seating{Network: n, Self: self}
	s.Ours[self.Slot] = true
	return s
}

// HostSeating returns the seating of a host, which stands for every member that has not joined it.
func HostSeating(n Network, hasJoined func(MAC) bool) *Seating {
	s := &Seating{Network: n, Self: n.Host()}
	for _, m := range n.Members {
		s.Ours[m.Slot] = !hasJoined(m.MAC)
	}
	return s
}

// Our returns the member that we stand for at an address.
func (s *Seating) Our(addr netip.Addr) (Member, bool) {
	m, ok := s.ByAddr(addr)
	return m, ok && s.Ours[m.Slot]
}

// Route is a packet's way from a member that we stand for to one that we do not, or to all.
type Route struct {
	Packet
	From, To Member
	ToAll    bool
}

// Route returns the way of a packet that is given to WritePacket, or ErrUndeliverable.
func (s *Seating) Route(b []byte) (r Route, err error) {
	var ok bool
	if r.Packet, ok = ParsePacket(b); !ok || len(r.Bytes) > MTU {
		return r, fmt.Errorf("%w: it is not IPv4 of at most %d bytes", ErrUndeliverable, MTU)
	}
	if r.From, ok = s.Our(r.Source); !ok {
		return r, fmt.Errorf("%w: %s is not our address", ErrUndeliverable, r.Source)
	}
	r.To, ok = s.ByAddr(r.Destination)
	if r.ToAll = !ok && s.IsBroadcast(r.Destination); !r.ToAll && (!ok || s.Ours[r.To.Slot]) {
		return r, fmt.Errorf("%w: %s is no other member's address", ErrUndeliverable, r.Destination)
	}
	return r, nil
}

// Edit returns the network as a function given to Hosted.Update leaves it, and the guests that it took out.
func (s *Seating) Edit(edit func(*Network)) (n Network, kicked []Member, err error) {
	n = s.Clone()
	edit(&n)
	n = n.Clone() // The caller keeps what it put in.
	if err := n.Validate(); err != nil {
		return n, nil, err
	}
	if n.ID != s.ID || n.Protocol != s.Protocol || n.Version != s.Version || n.Security != s.Security || n.Air != s.Air ||
		n.ServerRandom != s.ServerRandom || !bytes.Equal(n.Passphrase, s.Passphrase) || !n.Host().SameSeat(s.Self) {
		return n, nil, invalid("its identity, keys and host's addresses are fixed while it is open")
	}
	for _, was := range s.Members {
		switch now, kept := n.ByMAC(was.MAC); {
		case s.Ours[was.Slot]:
		case !kept:
			kicked = append(kicked, was)
		case !now.SameSeat(was):
			return n, nil, invalid("%s cannot be moved to another seat", was.MAC)
		}
	}
	return n, kicked, nil
}

// WithGuest returns the network with a joiner seated, and its seat.
// Only Admit can hand over the seat of a member that we stand for, by naming it.
func (s *Seating) WithGuest(seat Member) (Network, Member, error) {
	n := s.Clone()
	if held, ok := n.ByMAC(seat.MAC); ok && (held.Slot == 0 || !seat.Addr.IsValid()) {
		return n, seat, invalid("another member has the MAC address %s", seat.MAC)
	}
	seat, err := n.Seat(seat)
	return n, seat, err
}

// Kick removes a member by way of a host's Update.
func Kick(update func(func(*Network)) error, member MAC) error {
	found := false
	err := update(func(n *Network) { found = n.Unseat(member) })
	if err == nil && !found {
		return invalid("%s is not a member", member)
	}
	return err
}
