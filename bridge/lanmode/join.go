package lanmode

import (
	"cmp"
	"context"
	"math/rand/v2"
	"sync"

	"airbridge/ldn"
	"airbridge/pia/message"
	"airbridge/pia/packet"
)

// seat is a guest's link of a network in memory.
type seat interface {
	ldn.Link
	ldn.Diverter
}

// guestLink is what Join returns.
type guestLink struct {
	seat
	leave func()
}

func (l *guestLink) Close() error {
	l.leave()
	return nil
}

// Join implements ldn.Medium. It takes a station port, of which there are four, and honours an IP address that is asked for.
// The host on the LAN has its say only later, in Pia.
func (m *Medium) Join(ctx context.Context, n ldn.Network, member ldn.Member) (ldn.Link, error) {
	m.joining.Lock()
	defer m.joining.Unlock()
	g := m.joined[n.ID.Session]
	if g == nil || g.table.Err() != nil {
		var err error
		if g, err = m.visit(ctx, n.ID.Session); err != nil {
			return nil, err
		}
		m.joined[n.ID.Session] = g
	}
	g.links++
	link, err := g.network.Join(ctx, g.table.Network(), member)
	if err == nil {
		err = g.locked(g.follow)
	}
	if err != nil {
		m.leave(g, link)
		return nil, err
	}
	g.step()
	return &guestLink{link.(seat), sync.OnceFunc(func() {
		m.joining.Lock()
		defer m.joining.Unlock()
		m.leave(g, link)
	})}, nil
}

// leave gives back a link, which may be nil, and with the last one closes the crossing. The caller holds joining.
func (m *Medium) leave(g *lanGuest, link ldn.Link) {
	if link != nil {
		link.Close()
		_ = g.locked(g.follow) // It frees the port, and has nobody to add.
	}
	if g.links--; g.links > 0 {
		return
	}
	g.close()
	if id := g.table.Network().ID.Session; m.joined[id] == g {
		delete(m.joined, id)
	}
}

// visit opens the crossing of a session that a watch has found.
func (m *Medium) visit(ctx context.Context, id ldn.SessionID) (*lanGuest, error) {
	found, ok := m.lookUp(id)
	s, n := found.session, &found.network
	switch {
	case !ok:
		return nil, ldn.ErrNotFound
	case s.Participants >= s.MaxParticipants:
		return nil, ldn.ErrFull
	}
	c, err := m.newCrossing(ctx, wired, *n, nil)
	if err != nil {
		return nil, err
	}
	g := &lanGuest{crossing: c, herald: herald{sequence: 1, networkID: cmp.Or(rand.Uint32(), 1)}}
	c.role, c.keys[wired], c.networkIDs[wired] = g, packet.DeriveLANSession(packet.Key(m.config.Title.GameKey), s.KeyParameter), s.NetworkID
	c.host = c.addWired(n.Host(), s.Host, c.table)
	c.host.id = message.ID{Constant: s.HostIDs.Constant, Variable: s.HostVariableID}
	for _, address := range m.guestsOf(s) {
		if member, ok := n.ByMAC(madeUpMAC(address)); ok {
			c.addWired(member, address, c.table)
		}
	}
	c.listen(c.table)
	return g, m.run(c)
}
