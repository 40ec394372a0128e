// Package tunnel connects the sites of a room, each with each, by datagrams that only those two can read or make.
// A pair talks directly if its NATs allow, else by the server's relay, and that by the TLS link if UDP is blocked.
//
//	Peer.Send → parts → sealed → the peer's address | the relay | the link
//	any of the three → the peer's keys → the replay window → parts joined → Handler
package tunnel

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flynn/noise"

	"airbridge/sunrise/relay"
	"airbridge/sunrise/rooms"
)

// tick is the step of every timer.
const tick = 50 * time.Millisecond

// Handler is told what other sites do. Its methods must not block, and their bytes are lent.
type Handler interface {
	// Met is called before anything else about a peer, and Lost after.
	Met(*Peer)
	Lost(*Peer)
	// State is given what a peer has set last. Some between may be skipped.
	State(from *Peer, state []byte)
	Packet(from *Peer, packet []byte)
	// Failed says that the invite has been withdrawn.
	Failed(error)
}

// Config describes a tunnel. The zero value suits most.
type Config struct {
	// RelayOnly keeps our address from the other sites.
	RelayOnly bool
	// Logger is warned when the server is lost, and told when it is back. It may be nil.
	Logger *slog.Logger

	// The rest replace the system's network, if they are set.

	Socket      relay.Conn
	DialContext func(ctx context.Context, network, address string) (net.Conn, error)
	LocalAddrs  func() []netip.Addr
}

// Tunnel is a site's end of all its room's tunnels.
type Tunnel struct {
	config  Config
	invite  rooms.Invite
	handler Handler
	keys    noise.DHKey
	id      relay.ID
	ctx     context.Context
	end     context.CancelFunc
	running sync.WaitGroup
	uplink

	// peers is replaced, never changed, so that a packet's route takes no lock of the tunnel's.
	peers atomic.Pointer[map[relay.ID]*Peer]
	// candidates are the addresses at which we may be reached.
	candidates atomic.Pointer[[]netip.AddrPort]
	// local are the machine's own, and belong to the goroutine of run.
	local []netip.Addr

	mu sync.Mutex
	// strangers are the sites that the server lists, and their handshakes.
	strangers map[relay.ID]*handshake
}

// Open enters a room. Only the entering is bound by ctx.
func Open(ctx context.Context, invite rooms.Invite, config Config, handler Handler) (*Tunnel, error) {
	t, err := newTunnel(invite, config, handler)
	if err != nil {
		return nil, err
	}
	if err := t.enter(ctx); err != nil {
		t.end()
		return nil, errors.Join(err, t.config.Socket.Close())
	}
	t.running.Go(t.read)
	t.running.Go(t.keepLink)
	t.running.Go(t.writeLink)
	t.running.Go(t.run)
	return t, nil
}

func newTunnel(invite rooms.Invite, config Config, handler Handler) (t *Tunnel, err error) {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if config.LocalAddrs == nil {
		config.LocalAddrs = localAddrs
	}
	t = &Tunnel{config: config, invite: invite, handler: handler, strangers: map[relay.ID]*handshake{}}
	if t.keys, err = suite.GenerateKeypair(rand.Reader); err != nil {
		return nil, err
	}
	if config.Socket == nil {
		if t.config.Socket, err = net.ListenUDP("udp", nil); err != nil {
			return nil, err
		}
	}
	t.id, t.backlog = rooms.Key(t.keys.Public).ID(), make(chan func(*rooms.Client), maxBacklog)
	rand.Read(t.binder.Ticket[:])
	t.peers.Store(&map[relay.ID]*Peer{})
	t.candidates.Store(new([]netip.AddrPort))
	t.ctx, t.end = context.WithCancel(context.Background())
	return t, nil
}

// ID returns the site's name, as the others know it.
func (t *Tunnel) ID() relay.ID { return t.id }

// Peer returns the site with a name, or nil.
func (t *Tunnel) Peer(id relay.ID) *Peer { return (*t.peers.Load())[id] }

// Peers returns the other sites, in the order of their names.
func (t *Tunnel) Peers() []*Peer {
	return slices.SortedFunc(maps.Values(*t.peers.Load()), func(a, b *Peer) int { return slices.Compare(a.ID[:], b.ID[:]) })
}

// Close leaves the room.
func (t *Tunnel) Close() error {
	const farewells, patience = 3, time.Second
	for _, p := range t.Peers() {
		for range farewells {
			p.send(kindBye, p.way(), nil)
		}
		p.out.seal(kindBye, nil, nil, t.forward) // Only on the link is it sure to reach the server before our leaving does.
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	t.flushLink(ctx)
	t.end()
	t.link.Load().Leave(ctx)
	err := t.config.Socket.Close()
	t.running.Wait()
	t.link.Load().Close() // One may have been opened meanwhile.
	return err
}

func (t *Tunnel) read() {
	for buffer := make([]byte, relay.MaxDatagram+1); ; {
		n, from, err := t.config.Socket.ReadFromUDPAddrPort(buffer)
		from = netip.AddrPortFrom(from.Addr().Unmap(), from.Port())
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // It is the ICMP error of an earlier datagram.
		case from != *t.relayAddr.Load():
			if !t.config.RelayOnly {
				t.receive(buffer[:n], from)
			}
		case !t.receive(buffer[:n], viaRelay) && t.binder.Hear(buffer[:n]):
			t.bind()
		}
	}
}

// receive hands a datagram to its peer, and reports whether it is one between sites.
func (t *Tunnel) receive(datagram []byte, way netip.AddrPort) bool {
	to, from, ok := relay.ParseHeader(datagram)
	if p := t.Peer(from); ok && p != nil && to == t.id {
		p.receive(datagram, way)
	}
	return ok
}

func (t *Tunnel) run() {
	clock := time.NewTicker(tick)
	defer clock.Stop()
	for ticks := 0; ; ticks++ {
		if ticks%int(relay.BindPeriod/tick) == 0 {
			t.bind()
		}
		if ticks%int(pingPeriod/tick) == 0 {
			t.gather(ticks%int(2*time.Second/tick) == 0)
		}
		t.greet()
		for _, p := range t.Peers() {
			if !p.tick(ticks) {
				t.replace(p.ID, p, nil)
			}
		}
		select {
		case <-clock.C:
		case <-t.ctx.Done():
			return
		}
	}
}

// replace puts a peer, which may be nil, in place of another, which may be too, unless that has been replaced.
func (t *Tunnel) replace(id relay.ID, old, next *Peer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.replaceLocked(id, old, next)
}

func (t *Tunnel) replaceLocked(id relay.ID, old, next *Peer) {
	peers := maps.Clone(*t.peers.Load())
	if peers[id] != old {
		return
	}
	if delete(peers, id); old != nil {
		old.end()
		t.handler.Lost(old)
	}
	if next != nil {
		peers[id] = next
		t.handler.Met(next)
	}
	t.peers.Store(&peers)
}
