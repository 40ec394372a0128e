package ldn

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Seat adds a member to the table, in place of any with the same MAC, and returns it as seated.
// A member without an IP address gets the seat reserved for it, or else the lowest free slot and the address that
// goes with that. On an error the table is unchanged.
func (n *Network) Seat(m Member) (Member, error) {
	next := n.Clone()
	next.Unseat(m.MAC)
	booked := next.booked()
	reserved, isReserved := booked.ByMAC(m.MAC)
	switch {
	case !isReserved && booked.IsFull():
		return Member{}, ErrFull
	case m.Addr.IsValid():
	case isReserved:
		m.Slot, m.Addr = reserved.Slot, reserved.Addr
	default:
		m.Slot, m.Addr = n.FreeSeat()
	}
	next.Members = append(next.Members, m)
	if err := next.Validate(); err != nil {
		return Member{}, err
	}
	n.Members = next.Members
	return m, nil
}

// booked returns the network as it would be with every reserved seat taken.
func (n *Network) booked() *Network {
	booked := &Network{Limit: n.Limit, Members: slices.Clone(n.Members)}
	for _, seat := range n.Reserved {
		if _, seated := n.ByMAC(seat.MAC); !seated {
			booked.Members = append(booked.Members, seat)
		}
	}
	return booked
}

// FreeSeat returns the lowest slot that is neither taken nor reserved, and the address that a console gives with it.
func (n *Network) FreeSeat() (slot int, addr netip.Addr) {
	n = n.booked()
	for slices.ContainsFunc(n.Members, func(m Member) bool { return m.Slot == slot }) {
		slot++
	}
	// A dictated address may stand where this slot's would.
	for last, taken := slot+1, true; taken && last < 255; last++ {
		addr = withLastByte(n.Host().Addr, byte(last))
		_, taken = n.ByAddr(addr)
	}
	return slot, addr
}

// Unseat takes a member out of the table, and reports whether it was in it.
func (n *Network) Unseat(mac MAC) bool {
	before := len(n.Members)
	n.Members = slices.DeleteFunc(n.Members, func(m Member) bool { return m.MAC == mac })
	return len(n.Members) < before
}

// Validate puts the members in the order of their slots, and returns ErrInvalid if the network cannot be hosted.
func (n *Network) Validate() error {
	slices.SortFunc(n.Members, func(a, b Member) int { return a.Slot - b.Slot })
	switch {
	case n.Protocol == 0 && n.Version == 0: // Only the air needs them.
	case n.Protocol != Protocol1 && n.Protocol != Protocol3:
		return invalid("the protocol is %d, not 1 or 3", n.Protocol)
	case n.Version < OldestVersion || n.Version > NewestVersion || n.Protocol == Protocol3 && n.Version < NewestVersion:
		return invalid("protocol %d has no version %d: protocol 1 has 2 to 4, and protocol 3 has 4", n.Protocol, n.Version)
	}
	switch {
	case n.Security < SecureAll || n.Security > SecureNothing:
		return invalid("the security level is %d, not 1 to 3", n.Security)
	case n.Security == SecureNothing && n.Protocol != Protocol1:
		return invalid("only protocol 1 has security level 3")
	case n.Policy > AllowListed:
		return invalid("there is no accept policy %d", n.Policy)
	case len(n.AppData) > MaxAppData:
		return invalid("the application data has %d bytes, and the most is %d", len(n.AppData), MaxAppData)
	case len(n.Passphrase) > MaxPassphrase:
		return invalid("the passphrase has %d bytes, and the most is %d", len(n.Passphrase), MaxPassphrase)
	case len(n.Members) == 0 || n.Members[0].Slot != 0:
		return invalid("slot 0 is empty")
	}
	return n.booked().validateSeats()
}

func (n *Network) validateSeats() error {
	if n.Limit < len(n.Members) || n.Limit > MaxMembers {
		return invalid("the limit is %d members, not %d to %d", n.Limit, len(n.Members), MaxMembers)
	}
	for i, m := range n.Members {
		if err := m.Validate(); err != nil {
			return err
		}
		if m.Slot < 0 || m.Slot >= MaxMembers || !m.Addr.Is4() || m.Addr.IsUnspecified() || m.Addr.IsMulticast() || m.Addr == m.Broadcast() {
			return invalid("slot %d at %s is not a possible seat", m.Slot, m.Addr)
		}
		for _, other := range n.Members[:i] {
			if other.Slot == m.Slot || other.Addr == m.Addr || other.MAC == m.MAC {
				return invalid("%s and %s share a slot or an address", other.MAC, m.MAC)
			}
		}
	}
	return nil
}

// Validate returns ErrInvalid if a member's name or MAC cannot be put in a table.
func (m Member) Validate() error {
	switch {
	case len(m.Name) > MaxName:
		return invalid("the name %q has %d bytes, and the most is %d", m.Name, len(m.Name), MaxName)
	case strings.ContainsRune(m.Name, 0):
		return invalid("the name %q holds a NUL", m.Name)
	case !m.MAC.IsStation():
		return invalid("%s is not a unicast MAC address", m.MAC)
	}
	return nil
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}
