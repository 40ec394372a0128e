// Package room is the ldn.Medium of a room on a Sunrise server: networks and their packets cross the internet,
// sealed from site to site.
//
//	WritePacket → ldn.Seating → the site of each receiver → tunnel
//	tunnel → the table says that the sender's site has that member → each link that stands for a receiver
package room

import (
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"airbridge/bridge/internal/cow"
	"airbridge/bridge/room/tunnel"
	"airbridge/ldn"
	"airbridge/sunrise/relay"
	"airbridge/sunrise/rooms"
)

const (
	// maxSeats is the most that one site has or asks for.
	maxSeats = ldn.MaxMembers
	// farewellPatience is how long the end of a link waits for the other sites to know of it.
	farewellPatience = time.Second
	// settlePatience is how long the end of a link first waits for its last packets to arrive.
	settlePatience = 300 * time.Millisecond
)

// Config describes a site.
type Config struct {
	tunnel.Config
	// Seats is how many players from elsewhere the site can seat when its game hosts. It is only shown.
	Seats int
	// NoCard, if set, is the error of an Admit that the joiner is to be told of as ErrNoCard.
	NoCard error
}

// Medium is a site in a room. A site hosts one network at a time, and does not see its own.
type Medium struct {
	config Config
	board  ldn.Board
	tunnel *tunnel.Tunnel
	links  cow.List[*link]

	mu          sync.Mutex
	sites       map[*tunnel.Peer]*state
	host        *host
	stations    []*station
	lastRequest uint32
	err         error
}

var _ ldn.Medium = (*Medium)(nil)

// Enter enters a room. Only the entering is bound by ctx.
func Enter(ctx context.Context, invite rooms.Invite, config Config) (m *Medium, err error) {
	m = &Medium{config: config, sites: map[*tunnel.Peer]*state{}}
	if m.tunnel, err = tunnel.Open(ctx, invite, config.Config, handler{m}); err != nil {
		return nil, err
	}
	return m, nil
}

// Close leaves the room. End the medium's links and watches first.
func (m *Medium) Close() error { return m.tunnel.Close() }

// Watch implements ldn.Medium. A network carries its passphrase and protocol, if its site knows them.
func (m *Medium) Watch(ctx context.Context) iter.Seq2[ldn.Sighting, error] { return m.board.Watch(ctx) }

// Site is one site of a room, and how it is reached.
type Site struct {
	ID    relay.ID
	Seats int
	// The rest is zero for ourselves. The figures are of the tunnel alone.
	Path              tunnel.Path
	RoundTrip, Jitter time.Duration
	Loss              float64
}

// Sites returns ourselves, and then the others that have told their seats.
func (m *Medium) Sites() []Site {
	list := []Site{{ID: m.tunnel.ID(), Seats: m.config.Seats}}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, p := range m.tunnel.Peers() {
		if s := m.sites[p]; s != nil {
			path, r := p.Status()
			list = append(list, Site{p.ID, s.seats, path, r.RoundTrip, r.Jitter, r.Loss})
		}
	}
	return list
}

// tell brings what the other sites know of us up to date. The caller holds mu.
func (m *Medium) tell() {
	var hosted *table
	if m.host != nil {
		hosted = m.host.table()
	}
	for p := range m.sites {
		s := state{seats: m.config.Seats, hosted: hosted}
		if m.host != nil {
			s.verdicts = m.host.verdicts(p, hosted)
		}
		for _, st := range m.stations {
			if st.site == p {
				s.requests = append(s.requests, st.request)
			}
		}
		p.SetState(s.bytes())
	}
}

// flush waits a little for the other sites to have our state.
func (m *Medium) flush() {
	ctx, cancel := context.WithTimeout(context.Background(), farewellPatience)
	defer cancel()
	for _, p := range m.tunnel.Peers() {
		p.Flush(ctx)
	}
}

// handler is the medium, as its tunnel sees it.
type handler struct{ *Medium }

func (h handler) Met(p *tunnel.Peer) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sites[p] = nil
	h.tell()
}

func (h handler) Lost(p *tunnel.Peer) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.follow(p, new(state), ldn.ReasonLost)
	delete(h.sites, p)
}

// State implements tunnel.Handler. A site whose state cannot be read is taken to have none.
func (h handler) State(p *tunnel.Peer, b []byte) {
	s, err := parseState(b)
	if err != nil {
		s = state{}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, present := h.sites[p]; present {
		h.follow(p, &s, ldn.ReasonClosed)
	}
}

// follow acts on a site's new state. The reason is for seats in a network that it no longer hosts. The caller holds mu.
func (m *Medium) follow(p *tunnel.Peer, s *state, gone ldn.Reason) {
	old := m.sites[p]
	m.sites[p] = s
	for _, told := range []*state{old, s} {
		if told == nil || told.hosted == nil {
			continue
		}
		if site := m.siteOf(&told.hosted.Network); site != nil {
			m.board.Post(m.sites[site].hosted.sighting())
		} else {
			m.board.Post(ldn.Sighting{Network: told.hosted.Network, Gone: true})
		}
	}
	for _, st := range slices.Clone(m.stations) {
		if st.site == p {
			st.follow(s, gone)
		}
	}
	if m.host != nil {
		m.host.follow(p, s.requests)
	}
	m.tell()
}

// siteOf returns the site that hosts a network, or nil. A bridge that is started again hosts the same as its former
// self, which is not yet missed, so of several it is the last that was heard. The caller holds mu.
func (m *Medium) siteOf(n *ldn.Network) (site *tunnel.Peer) {
	for p, s := range m.sites {
		if s != nil && s.hosted != nil && s.hosted.sighting().Same(ldn.Sighting{Network: *n}) && (site == nil || p.Silence() < site.Silence()) {
			site = p
		}
	}
	return site
}

func (t *table) sighting() ldn.Sighting { return ldn.Sighting{Network: t.Network} }

func (h handler) Failed(err error) {
	h.board.Fail(err)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.err = err; h.host != nil {
		h.host.End(err)
	}
	for _, st := range slices.Clone(h.stations) {
		st.end(err)
	}
}
