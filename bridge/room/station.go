package room

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"reflect"
	"slices"

	"airbridge/bridge/room/tunnel"
	"airbridge/ldn"
	"airbridge/radio/dot11"
)

// station is a guest's link. The medium's lock guards it.
type station struct {
	*ldn.LinkState
	*link
	site    *tunnel.Peer
	request request
	// seated is closed once the table is published.
	seated chan struct{}
}

// Join implements ldn.Medium. It passes on an IP address that is asked for, and the passphrase.
func (m *Medium) Join(ctx context.Context, network ldn.Network, member ldn.Member) (ldn.Link, error) {
	member.MAC, member.AppVersion = cmp.Or(member.MAC, dot11.RandomMAC()), cmp.Or(member.AppVersion, network.Host().AppVersion)
	if err := member.Validate(); err != nil {
		return nil, err
	}
	s, err := m.ask(&network, member)
	if err != nil {
		return nil, err
	}
	select {
	case <-s.seated:
		return s, nil
	case <-s.Done():
		return nil, s.Err()
	case <-ctx.Done():
		m.mu.Lock()
		defer m.mu.Unlock()
		s.end(net.ErrClosed)
		return nil, context.Cause(ctx)
	}
}

func (m *Medium) ask(n *ldn.Network, member ldn.Member) (*station, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.err != nil || len(m.stations) >= maxSeats {
		return nil, cmp.Or(m.err, ldn.ErrFull)
	}
	site := m.siteOf(n)
	if site == nil {
		return nil, fmt.Errorf("%w in the room", ldn.ErrNotFound)
	}
	m.lastRequest++
	s := &station{LinkState: ldn.NewLinkState(), site: site, seated: make(chan struct{})}
	s.link = &link{medium: m, state: s.LinkState, tag: tagOf(site.ID, n.ID.Session)}
	s.request = request{m.lastRequest, n.ID.Session, ldn.Request{Member: member, Passphrase: n.Passphrase}}
	m.stations = append(m.stations, s)
	m.tell()
	return s, nil
}

// follow acts on the state of the host's site.
func (s *station) follow(theirs *state, gone ldn.Reason) {
	t, old := theirs.hosted, s.Seating()
	if t == nil || t.ID.Session != s.request.session {
		s.end(gone)
		return
	}
	i := slices.IndexFunc(theirs.verdicts, func(v verdict) bool { return v.ID == s.request.id })
	if i < 0 && old == nil {
		return
	}
	var v verdict
	if i >= 0 {
		v = theirs.verdicts[i]
	}
	self, listed := t.ByMAC(v.MAC)
	if v.err() != nil || !listed || self.Slot == 0 || old != nil && !self.SameSeat(old.Self) {
		s.end(cmp.Or(v.err(), error(ldn.ReasonDropped)))
		return
	}
	s.sites.Store(&t.sites)
	if next := ldn.GuestSeating(t.Network, self); !reflect.DeepEqual(next, old) {
		s.PublishSeating(next)
	}
	if old == nil {
		s.medium.links.Add(s.link)
		close(s.seated)
	}
}

// end stops asking for the seat.
func (s *station) end(cause error) {
	m := s.medium
	s.End(cause)
	m.stations = slices.DeleteFunc(m.stations, func(other *station) bool { return other == s })
	m.links.Remove(s.link)
	m.tell()
}

// Close implements ldn.Link.
func (s *station) Close() error {
	s.settle()
	s.medium.mu.Lock()
	s.end(net.ErrClosed)
	s.medium.mu.Unlock()
	s.medium.flush()
	return nil
}
