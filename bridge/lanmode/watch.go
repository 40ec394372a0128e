package lanmode

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"iter"
	"net/netip"
	"slices"

	"airbridge/ldn"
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
	// When both sides host, a Mirror keeps the lower session id. That must be this one: a searcher that hosts in local
	// wireless goes on looking, and one in LAN mode is not known to.
	clear(n.ID.Session[:3])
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
