package lanmode

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"net/netip"
	"slices"
	"strings"

	"airbridge/ldn"
	"airbridge/pia"
	"airbridge/pia/lan"
	"airbridge/pia/packet"
)

// sighted is a session, and the network that is made of it. A Medium keeps at most lan.MaxSessions.
type sighted struct {
	session *packet.Session5
	network ldn.Network
}

// Watch implements ldn.Medium. It browses the subnet, and passes over the sessions that a gateway hosts.
func (m *Medium) Watch(ctx context.Context) iter.Seq2[ldn.Sighting, error] {
	return func(yield func(ldn.Sighting, error) bool) {
		shown := map[netip.AddrPort]ldn.Sighting{}
		for found, err := range lan.Watch(ctx, m.subnet, m.config.Title) {
			if err != nil {
				yield(ldn.Sighting{}, err)
				return
			}
			var news ldn.Sighting
			isThere := !found.Gone && !m.isMirror(found.Session5)
			if isThere {
				news = m.sight(ctx, found.Session5)
			}
			if last, ok := shown[found.Host]; ok && !last.Same(news) {
				delete(shown, found.Host)
				m.forget(last.Network.ID.Session)
				if last.Gone = true; !yield(last, nil) {
					return
				}
			}
			if isThere {
				shown[found.Host] = news
				if news.Network = news.Network.Clone(); !yield(news, nil) {
					return
				}
			}
		}
	}
}

// isMirror reports whether a session is our own, or shows by its host's id that it is another gateway's.
func (m *Medium) isMirror(s *packet.Session5) bool {
	return s.HostIDs.Constant != packet.LANStationIDs(s.Host).Constant ||
		slices.ContainsFunc(m.running(), func(c *crossing) bool { return c.hostSide == wireless && c.host != nil && c.host.lan == s.Host })
}

func (m *Medium) forget(id ldn.SessionID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.sighted, id)
}

func (m *Medium) lookUp(id ldn.SessionID) (sighted, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s, ok := m.sighted[id]
	return s, ok
}

// sight makes a network of a session. All that a console would draw at random comes from the key parameter, so that it
// stays the same from one reply to the next.
func (m *Medium) sight(ctx context.Context, s *packet.Session5) ldn.Sighting {
	seed := sha256.Sum256(fmt.Appendf(s.KeyParameter[:], "%s %d", s.Host, s.GameMode))
	more := sha256.Sum256(seed[:])
	host := ldn.Member{MAC: madeUpMAC(s.Host), Addr: netip.AddrFrom4([4]byte{169, 254, 1 + more[0]%127, 1}), AppVersion: uint16(s.AppVersion)}
	n := m.config.Title.NewNetwork(host)
	n.ID.Scene, n.ID.Session, n.ServerRandom, n.Air.BSSID = uint16(s.GameMode), ldn.SessionID(seed[:]), [16]byte(seed[16:]), host.MAC
	err := m.place(ctx, &n)
	if err == nil {
		err = m.advertise(&n, s, binary.BigEndian.Uint16(more[2:]), binary.BigEndian.Uint32(more[4:]))
	}
	if err != nil {
		return ldn.Sighting{Network: ldn.Network{ID: n.ID, Version: n.Version, Air: n.Air}, Err: err}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, known := m.sighted[n.ID.Session]; !known && len(m.sighted) >= lan.MaxSessions {
		clear(m.sighted) // Watches that have ended leave theirs behind.
	}
	m.sighted[n.ID.Session] = sighted{s, n}
	return ldn.Sighting{Network: n}
}

// place gives the host the address that the caller wants it to have.
func (m *Medium) place(ctx context.Context, n *ldn.Network) (err error) {
	if known, ok := m.lookUp(n.ID.Session); ok {
		n.Members[0].Addr = known.network.Host().Addr
	} else if m.config.HostAddr != nil {
		n.Members[0].Addr, err = m.config.HostAddr(ctx)
	}
	return err
}

// advertise completes a network that has only its host.
func (m *Medium) advertise(n *ldn.Network, s *packet.Session5, networkID uint16, sessionParameter uint32) error {
	title := m.config.Title
	if s.GameMode > math.MaxUint16 || s.SystemVersion != title.Pia.LANVersion || !lan.IsStationPort(s.Host.Port()) {
		return fmt.Errorf("%w: game mode %d of system version %d, at port %d", ErrNoCounterpart, s.GameMode, s.SystemVersion, s.Host.Port())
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
