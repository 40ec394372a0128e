package room

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"

	"airbridge/bridge/room/tunnel"
	"airbridge/ldn"
	"airbridge/sunrise/relay"
)

// host is a hosted network. The medium's lock guards its joiners.
type host struct {
	*ldn.Hosting
	*link
	joiners []*joiner
	running sync.WaitGroup
}

// joiner is another site's request.
type joiner struct {
	site     *tunnel.Peer
	id       uint32
	mac      ldn.MAC
	withdraw context.CancelFunc
	// Both are nil until it is decided.
	seat *ldn.Guest
	err  error
}

// Host implements ldn.Medium.
func (m *Medium) Host(_ context.Context, network ldn.Network, admit ldn.Admit) (ldn.Hosted, error) {
	hosting, err := ldn.NewHosting(network, admit)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.err != nil || m.host != nil {
		return nil, cmp.Or(m.err, fmt.Errorf("%w: a site hosts one network at a time", ldn.ErrInvalid))
	}
	h := &host{Hosting: hosting, link: &link{medium: m, state: hosting.LinkState, tag: tagOf(m.tunnel.ID(), network.ID.Session)}}
	m.host = h
	m.tell()
	m.links.Add(h.link)
	h.running.Go(func() {
		for range h.Changes(context.Background()) {
			m.mu.Lock()
			m.tell()
			m.mu.Unlock()
		}
	})
	return h, nil
}

// table returns the network as the others are to see it, and routes by that. The caller holds mu.
func (h *host) table() *table {
	s := h.Seating()
	t := &table{Network: s.Clone()}
	t.Members = slices.DeleteFunc(t.Members, func(m ldn.Member) bool {
		if i := slices.IndexFunc(h.joiners, func(j *joiner) bool { return j.isSeated() && j.seat.SameSeat(m) }); i >= 0 {
			t.sites[m.Slot] = h.joiners[i].site.ID
		} else if s.Ours[m.Slot] {
			t.sites[m.Slot] = h.medium.tunnel.ID()
		}
		return t.sites[m.Slot] == relay.ID{} // It is seated, and about to be recorded.
	})
	h.sites.Store(&t.sites)
	return t
}

func (j *joiner) isSeated() bool { return j.seat != nil && j.seat.Err() == nil }

// verdicts returns the answers to a site's requests that have one. The caller holds mu.
func (h *host) verdicts(site *tunnel.Peer, t *table) (list []verdict) {
	for _, j := range h.joiners {
		switch {
		case j.site != site:
		case j.err != nil:
			list = append(list, verdict{ID: j.id, Fault: faultOf(j.err)})
		case j.seat == nil:
		case j.seat.Err() != nil:
			list = append(list, verdict{ID: j.id, Fault: faultOf(context.Cause(j.seat))})
		case t.sites[j.seat.Slot] == site.ID:
			list = append(list, verdict{ID: j.id, MAC: j.seat.MAC})
		}
	}
	return list
}

// follow frees the seats that a site no longer asks for, and begins on those that it newly does. The caller holds mu.
func (h *host) follow(site *tunnel.Peer, requests []request) {
	h.joiners = slices.DeleteFunc(h.joiners, func(j *joiner) bool {
		left := j.site == site && !slices.ContainsFunc(requests, func(r request) bool { return r.id == j.id })
		if left {
			if j.withdraw(); j.seat != nil {
				h.Leave(j.seat)
			}
		}
		return left
	})
	for _, r := range requests {
		if r.session == h.Seating().ID.Session && !slices.ContainsFunc(h.joiners, func(j *joiner) bool { return j.site == site && j.id == r.id }) {
			h.begin(site, r)
		}
	}
}

func (h *host) begin(site *tunnel.Peer, r request) {
	ctx, withdraw := context.WithCancel(context.Background())
	j := &joiner{site: site, id: r.id, withdraw: withdraw}
	taken := slices.ContainsFunc(h.joiners, func(other *joiner) bool {
		if other.isSeated() { // Admit may have given it another MAC.
			return other.site != site && (other.mac == r.MAC || other.seat.MAC == r.MAC)
		}
		return other.site != site && other.mac == r.MAC && other.seat == nil && other.err == nil
	})
	if j.mac, h.joiners = r.MAC, append(h.joiners, j); taken {
		j.err = ldn.ErrRefused // Otherwise a site could take another's player's seat.
		return
	}
	h.running.Go(func() {
		seat, err := h.Enter(ctx, r.Request)
		if noCard := h.medium.config.NoCard; noCard != nil && errors.Is(err, noCard) {
			err = ErrNoCard
		}
		h.medium.mu.Lock()
		defer h.medium.mu.Unlock()
		if j.seat, j.err = seat, err; ctx.Err() != nil && seat != nil {
			h.Leave(seat)
		}
		h.medium.tell()
	})
}

// Close implements ldn.Link.
func (h *host) Close() error {
	h.settle()
	h.End(net.ErrClosed)
	m := h.medium
	m.mu.Lock()
	if m.host == h {
		m.host = nil
		m.links.Remove(h.link)
		m.tell()
	}
	m.mu.Unlock()
	h.running.Wait()
	m.flush()
	return nil
}
