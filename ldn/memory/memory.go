// Package memory is an ldn.Medium inside one program: whoever shares a Medium shares its networks.
// It needs no keys and loses nothing, unless a reader falls behind. The RyuLDN server is built on it.
//
//	WritePacket → ldn.Seating → the queue of each link that stands for a receiver → ReadPacket
package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net"
	"sync"
	"sync/atomic"

	"airbridge/ldn"
	"airbridge/radio/dot11"
)

// Medium is a set of networks. The zero value is ready.
type Medium struct {
	// Probe, if set, is the Probe of every link.
	Probe func(ctx context.Context, member ldn.Member) error

	board ldn.Board
	mu    sync.Mutex
	hosts map[ldn.ID]*host
}

var _ ldn.Medium = (*Medium)(nil)

// Watch implements ldn.Medium. A network carries its passphrase.
func (m *Medium) Watch(ctx context.Context) iter.Seq2[ldn.Sighting, error] { return m.board.Watch(ctx) }

// Networks returns what a watch would begin with. They must not be changed.
func (m *Medium) Networks() ldn.Sightings { return m.board.List() }

// Fail ends every watch, now and later, with an error.
func (m *Medium) Fail(err error) { m.board.Fail(err) }

// Host implements ldn.Medium.
func (m *Medium) Host(_ context.Context, network ldn.Network, admit ldn.Admit) (ldn.Hosted, error) {
	hosting, err := ldn.NewHosting(network, admit)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.hosts[network.ID] != nil || len(m.hosts) >= ldn.MaxNetworks {
		return nil, fmt.Errorf("%w: its session is open already, or %d others are", ldn.ErrInvalid, ldn.MaxNetworks)
	}
	if m.hosts == nil {
		m.hosts = map[ldn.ID]*host{}
	}
	h := &host{Hosting: hosting, medium: m, id: network.ID}
	h.guests.Store(new([ldn.MaxMembers]*guest))
	m.hosts[h.id] = h
	h.spread()
	return h, nil
}

// Join implements ldn.Medium. It honours an IP address that is asked for, and presents the passphrase to Admit.
func (m *Medium) Join(ctx context.Context, network ldn.Network, member ldn.Member) (ldn.Link, error) {
	m.mu.Lock()
	h := m.hosts[network.ID]
	m.mu.Unlock()
	if h == nil {
		return nil, ldn.ErrNotFound
	}
	member.MAC, member.AppVersion = cmp.Or(member.MAC, dot11.RandomMAC()), cmp.Or(member.AppVersion, h.Self().AppVersion)
	seat, err := h.Enter(ctx, ldn.Request{Member: member, Passphrase: network.Passphrase})
	if err != nil {
		h.spread() // It may have lost an old seat.
		return nil, err
	}
	g := &guest{LinkState: ldn.NewLinkState(), host: h, seat: seat}
	if h.spread(g); g.Seating() == nil {
		return nil, g.Err()
	}
	return g, nil
}

func (m *Medium) probe(ctx context.Context, member ldn.Member) error {
	if m.Probe == nil {
		return errors.ErrUnsupported
	}
	return m.Probe(ctx, member)
}

type host struct {
	*ldn.Hosting
	medium *Medium
	id     ldn.ID

	// guests is replaced, never changed, so that a packet's route takes no lock.
	guests atomic.Pointer[[ldn.MaxMembers]*guest]

	mu sync.Mutex
	// told is the seating that the guests and the board have, or nil once it is closed.
	told *ldn.Seating
}

// spread takes new guests, and brings all of them and the board up to date.
func (h *host) spread(arrivals ...*guest) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.Seating()
	public := s.Clone()
	public.Listed, public.Reserved, public.ListedElsewhere = nil, nil, false
	var seated [ldn.MaxMembers]*guest
	for _, g := range append(arrivals, h.guests.Load()[:]...) {
		switch {
		case g == nil:
		case g.seat.Err() != nil:
			g.End(context.Cause(g.seat))
		default:
			seated[g.seat.Slot] = g
		}
	}
	h.guests.Store(&seated)
	for _, g := range seated {
		if g != nil && (s != h.told || g.Seating() == nil) {
			self, _ := public.ByMAC(g.seat.MAC)
			g.PublishSeating(ldn.GuestSeating(public, self))
		}
	}
	if open := h.Err() == nil; open || h.told != nil {
		h.medium.board.Post(ldn.Sighting{Network: public, Gone: !open})
		if h.told = s; !open {
			h.told = nil
		}
	}
}

// carry hands a packet to the links of its receivers. The sender is nil for the host.
func (h *host) carry(r ldn.Route, sender *guest) {
	for slot, g := range h.guests.Load() {
		if g != nil && g != sender && (r.ToAll || r.To.Slot == slot) {
			g.Deliver(r.Bytes)
		}
	}
	if sender != nil && (r.ToAll || h.Seating().Ours[r.To.Slot]) {
		h.Deliver(r.Bytes)
	}
}

func (h *host) WritePacket(packet []byte) error {
	r, err := h.Route(packet)
	if err == nil {
		h.carry(r, nil)
	}
	return err
}

func (h *host) Update(edit func(*ldn.Network)) error {
	defer h.spread()
	return h.Hosting.Update(edit)
}

func (h *host) Kick(member ldn.MAC) error { return ldn.Kick(h.Update, member) }

func (h *host) Probe(ctx context.Context, member ldn.Member) error {
	return h.medium.probe(ctx, member)
}

func (h *host) Close() error {
	h.End(net.ErrClosed)
	h.spread()
	h.medium.mu.Lock()
	defer h.medium.mu.Unlock()
	if h.medium.hosts[h.id] == h {
		delete(h.medium.hosts, h.id)
	}
	return nil
}

type guest struct {
	*ldn.LinkState
	host *host
	seat *ldn.Guest
}

func (g *guest) WritePacket(packet []byte) error {
	r, err := g.Route(packet)
	if err == nil {
		g.host.carry(r, g)
	}
	return err
}

func (g *guest) Probe(ctx context.Context, member ldn.Member) error {
	return g.host.Probe(ctx, member)
}

func (g *guest) Close() error {
	g.End(net.ErrClosed)
	g.host.Leave(g.seat)
	g.host.spread()
	return nil
}
