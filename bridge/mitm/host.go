package mitm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"airbridge/bridge/internal/netinfo"
	"airbridge/ldn"
)

const (
	// syncSpacing keeps two packets out of one TCP read: ldn_mitm handles one for each, and would stay behind for good.
	syncSpacing = 50 * time.Millisecond
	// peerPatience is how long a peer may take to send its Connect, or to read a table.
	peerPatience = 5 * time.Second
	// linger is how long news of a departure is held, as it comes by TCP and may overtake the member's last packets.
	linger = 50 * time.Millisecond
	// MaxConnections is the most that a host holds, seated or not, and half of it the most from one address.
	MaxConnections = 32
)

// host is a hosted network.
type host struct {
	*ldn.Hosting
	*link

	mu    sync.Mutex
	peers map[net.Conn]*peer
}

// peer is a connection to a host.
type peer struct {
	from netip.Addr
	// seat is nil until it has one.
	seat *ldn.Guest
	// hungUp says that the seat is kept only for its last packets.
	hungUp bool
}

// Host implements ldn.Medium. A joiner says which address it has, so Admit is given that.
func (m *Medium) Host(_ context.Context, network ldn.Network, admit ldn.Admit) (ldn.Hosted, error) {
	p := m.ports[0]
	hosting, err := ldn.NewHosting(network, admit)
	if err != nil {
		return nil, err
	}
	if err := p.lan.Fit(&hosting.Seating().Network); err != nil {
		return nil, err
	}
	listener, err := p.lan.Listen(netip.AddrPortFrom(hosting.Self().Addr, Port))
	if err != nil {
		return nil, err
	}
	_, closeControl, err := p.lan.Open(Port)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	_, closeGame, err := p.lan.Open(ldn.GamePort)
	if err != nil {
		closeControl()
		return nil, errors.Join(err, listener.Close())
	}
	h := &host{Hosting: hosting, peers: map[net.Conn]*peer{}}
	h.link = &link{port: p, state: h.LinkState, end: h.End, host: h, closed: make(chan struct{})}
	p.links.Add(h.link)
	go func() {
		defer close(h.closed)
		defer p.links.Remove(h.link)
		defer closeControl()
		defer closeGame()
		h.run(listener)
	}()
	return h, nil
}

func (h *host) run(listener net.Listener) {
	var serving sync.WaitGroup
	defer serving.Wait()
	defer listener.Close()
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				h.End(err)
				return
			}
			if h.take(conn) {
				serving.Go(func() { h.serve(conn) })
			}
		}
	})
	clock := time.NewTicker(h.port.medium.config.ScanPeriod)
	defer clock.Stop()
	for told := ""; ; {
		select {
		case <-h.Done():
			return
		case <-clock.C:
		}
		s := h.Seating()
		if slices.ContainsFunc(s.Members, func(m ldn.Member) bool { return !s.Ours[m.Slot] }) {
			continue
		}
		if err := h.port.lan.Fit(&s.Network); err != nil && err.Error() != told {
			told = err.Error()
			h.port.medium.config.Logger.Warn("no peer can join", "cause", err)
		}
	}
}

// answer replies to a scan. Peers look for the id that their game gave, which may be OwnID, so there is a reply with
// each. They keep one result for each BSSID.
func (h *host) answer(to netip.AddrPort) {
	config, s := &h.port.medium.config, h.Seating()
	directory := to.Addr() == config.Directory
	if h.Err() != nil || directory && !config.Publish {
		return
	}
	from, info := netip.AddrPortFrom(s.Self.Addr, Port), netinfo.New(&s.Network)
	h.port.send(from, to, networkPacket(scanResponse, info))
	if info.Communication != OwnID && !directory {
		info.Communication, info.BSSID[0] = OwnID, info.BSSID[0]^0x04|0x02
		h.port.send(from, to, networkPacket(scanResponse, info))
	}
}

// take records a connection, or closes it if there are too many.
func (h *host) take(conn net.Conn) bool {
	from, _ := netip.ParseAddrPort(conn.RemoteAddr().String())
	h.mu.Lock()
	defer h.mu.Unlock()
	others := 0
	for _, p := range h.peers {
		if p.from == from.Addr() {
			others++
		}
	}
	if len(h.peers) >= MaxConnections || others >= MaxConnections/2 || !h.port.lan.Addr().Contains(from.Addr()) {
		conn.Close()
		return false
	}
	h.peers[conn] = &peer{from: from.Addr()}
	return true
}

func (h *host) serve(conn net.Conn) {
	ctx, hangUp := context.WithCancel(context.Background())
	var reading sync.WaitGroup
	defer func() {
		conn.Close()
		reading.Wait()
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.peers, conn)
	}()
	requests := make(chan ldn.Member, 1)
	reading.Go(func() {
		defer hangUp()
		if joiner, err := readConnect(conn); err == nil {
			requests <- joiner
			for err == nil { // There is nothing more to say but to hang up.
				_, err = readPacket(conn)
			}
		}
	})
	select {
	case joiner := <-requests:
		seat, err := h.enter(ctx, conn, joiner)
		if err == nil {
			defer h.release(conn, seat)
			h.keepInformed(ctx, conn, seat)
		} else if ctx.Err() == nil && h.Err() == nil && !errors.Is(err, ldn.ErrRefused) && !errors.Is(err, ldn.ErrFull) {
			h.port.medium.config.Logger.Warn("a peer could not be seated", "address", joiner.Addr, "cause", err)
		}
	case <-time.After(peerPatience):
	case <-ctx.Done():
	case <-h.Done():
	}
}

// release frees the seat of a connection that has ended, once its last packets have had time to come.
func (h *host) release(conn net.Conn, seat *ldn.Guest) {
	h.mu.Lock()
	h.peers[conn].hungUp = true
	h.mu.Unlock()
	select {
	case <-time.After(linger):
	case <-seat.Done():
	}
	h.Leave(seat)
}

func readConnect(conn io.Reader) (ldn.Member, error) {
	p, err := readPacket(conn)
	if err == nil && p.kind != connect {
		err = ErrMalformed
	}
	if err != nil {
		return ldn.Member{}, err
	}
	node, _, err := netinfo.Parse[netinfo.Node](p.body)
	return node.Member(0), err
}

// enter seats a joiner. A peer that comes again from the same address takes the place of its old connection,
// which the protocol has no way to find dead; nobody else can.
func (h *host) enter(ctx context.Context, conn net.Conn, joiner ldn.Member) (*ldn.Guest, error) {
	if !h.port.lan.Addr().Contains(joiner.Addr) {
		return nil, fmt.Errorf("%w: %s is not on the LAN", ldn.ErrInvalid, joiner.Addr)
	}
	h.mu.Lock()
	self := h.peers[conn]
	for _, p := range h.peers {
		switch {
		case p.hungUp: // Its seat may be needed.
			h.Leave(p.seat)
		case p.seat == nil || p.seat.Err() != nil || p.seat.MAC != joiner.MAC && p.seat.Addr != joiner.Addr:
		case p.from == self.from:
			h.Leave(p.seat)
		default:
			h.mu.Unlock()
			return nil, fmt.Errorf("%w: another peer has its address", ldn.ErrInvalid)
		}
	}
	h.mu.Unlock()
	seat, err := h.Enter(ctx, ldn.Request{Member: joiner})
	h.mu.Lock()
	defer h.mu.Unlock()
	self.seat = seat
	return seat, err
}
