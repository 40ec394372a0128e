package lanmode

import (
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"

	"airbridge/ldn"
	"airbridge/pia"
	"airbridge/pia/lan"
	"airbridge/pia/packet"
)

// advertise completes a network that has only its host.
func (m *Medium) advertise(n *ldn.Network, s *packet.Session5, networkID uint16, sessionParameter uint32) error {
	title := m.config.Title
	if s.GameMode > math.MaxUint16 || s.SystemVersion != title.Pia.LANVersion || !m.isStation(s.Host) {
		return fmt.Errorf("%w: game mode %d of system version %d, at %s", ErrNoCounterpart, s.GameMode, s.SystemVersion, s.Host)
	}
	if err := pia.Advertise(n, title, pia.Room{}); err != nil {
		return err
	}
	header, _, _ := packet.ParseAppHeader5(n.AppData) // It has just been written.
	// The id's upper half stays, which puts it above a searcher's own.
	header.NetworkID, header.SessionParameter = header.NetworkID&^math.MaxUint16|uint32(networkID), sessionParameter
	n.AppData = header.Append(nil)
	for _, address := range m.guestsOf(s) {
		_, _ = seatWired(n, address) // With more than a network holds, it is full.
	}
	m.describe(n, s)
	if err := n.Validate(); err != nil {
		return fmt.Errorf("%w: %w", ErrNoCounterpart, err)
	}
	return nil
}

// guestsOf returns the addresses of a session's guests, as far as their ids tell them.
func (m *Medium) guestsOf(s *packet.Session5) (addresses []netip.AddrPort) {
	for _, station := range s.Stations {
		id := binary.BigEndian.AppendUint64(nil, station.ConstantID)
		address := netip.AddrPortFrom(netip.AddrFrom4([4]byte(id)), uint16(station.ConstantID))
		if m.isStation(address) && address != s.Host && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// isStation reports whether we may send to an address that a peer has named.
func (m *Medium) isStation(address netip.AddrPort) bool {
	return m.subnet.Holds(address.Addr()) && lan.IsStationPort(address.Port())
}

// seatWired adds a station that the real host has seated, whatever the limit.
func seatWired(n *ldn.Network, address netip.AddrPort) (ldn.Member, error) {
	n.Limit = min(max(n.Limit, len(n.Members)+1), ldn.MaxMembers)
	return n.Seat(ldn.Member{MAC: madeUpMAC(address), Name: visitorName, AppVersion: n.Host().AppVersion})
}

// describe copies to a network what may change in a session.
func (m *Medium) describe(n *ldn.Network, s *packet.Session5) {
	profile := m.config.Title.Pia
	header, _, _ := pia.SplitAppData(pia.Dialect(profile).Family, n.AppData) // It is our own.
	data := s.AppData
	if len(data) == 0 {
		data = profile.GameData
	}
	n.AppData, n.Limit, n.Policy = slices.Concat(header, data), min(max(int(s.MaxParticipants), len(n.Members)), ldn.MaxMembers), ldn.Open
	if !s.Opened {
		n.Policy = ldn.Closed
	}
	for _, address := range append(m.guestsOf(s), s.Host) {
		member := slices.IndexFunc(n.Members, func(m ldn.Member) bool { return m.MAC == madeUpMAC(address) })
		station := slices.IndexFunc(s.Stations, func(s packet.Station) bool { return s.ConstantID == packet.LANStationIDs(address).Constant })
		if member >= 0 && station >= 0 {
			name := s.Stations[station].Name.String()
			n.Members[member].Name = strings.ToValidUTF8(name[:min(len(name), ldn.MaxName)], "")
		}
	}
}
