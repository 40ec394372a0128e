package tunnel

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"airbridge/sunrise/relay"
	"airbridge/sunrise/rooms"
)

const (
	// The link is checked often, as nothing else tells that our address has changed under it.
	checkPeriod, checkPatience = 400 * time.Millisecond, time.Second
	// A connection that is not made at once is tried anew, since TCP waits ever longer.
	dialPatience, retryPause = 2 * time.Second, 200 * time.Millisecond
	// maxBacklog is the most messages that wait for the link. Later ones are dropped.
	maxBacklog = 256
)

// viaRelay stands for the relay among a peer's addresses.
var viaRelay netip.AddrPort

// uplink is the tunnel's two ways to the server.
type uplink struct {
	link    atomic.Pointer[rooms.Client]
	backlog chan func(*rooms.Client)
	// relayAddr is where the link has led, which has the relay's port too.
	relayAddr atomic.Pointer[netip.AddrPort]
	binder    relay.Binder
}

// enter opens a link in place of the last, which has served until then.
func (t *Tunnel) enter(ctx context.Context) error {
	remote, dial := t.invite.Remote(), t.config.DialContext
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	patience := dialPatience
	if t.link.Load() == nil {
		patience *= 5 // A name has yet to be looked up.
	}
	remote.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		conn, err := dial(ctx, network, address)
		if err == nil {
			at := conn.RemoteAddr().(*net.TCPAddr).AddrPort()
			t.relayAddr.Store(new(netip.AddrPortFrom(at.Addr().Unmap(), at.Port())))
		}
		return conn, err
	}
	link, err := rooms.Enter(ctx, remote, rooms.Key(t.keys.Public), t.binder.Ticket, listener{t})
	if err != nil {
		return err
	}
	if old := t.link.Swap(link); old != nil {
		old.Close()
	}
	t.bind()
	return nil
}

// keepLink opens a new link whenever the last fails to answer, until the invite is refused.
func (t *Tunnel) keepLink() {
	for roundTrip := time.Duration(0); t.pause(checkPeriod); {
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.ctx, checkPatience+3*roundTrip)
		err := t.link.Load().Sync(ctx)
		if cancel(); err == nil {
			roundTrip = time.Since(start)
			continue
		}
		if roundTrip = min(2*roundTrip+checkPeriod, 5*time.Second); !t.reenter() {
			return
		}
	}
}

func (t *Tunnel) reenter() bool {
	for tries := 0; t.ctx.Err() == nil; tries++ {
		switch err := t.enter(t.ctx); {
		case errors.Is(err, rooms.ErrInvite):
			t.handler.Failed(err)
			t.end()
		case err == nil:
			if tries > 0 {
				t.config.Logger.Info("the server is back")
			}
			return true
		case tries == 0 && t.ctx.Err() == nil:
			t.config.Logger.Warn("the server is lost; direct paths go on, and it is tried again", "cause", err)
		}
		t.pause(retryPause)
	}
	return false
}

// pause reports whether the tunnel is still open after a time.
func (t *Tunnel) pause(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-t.ctx.Done():
		return false
	}
}

// post has the link send something, unless it is congested.
func (t *Tunnel) post(send func(*rooms.Client)) {
	select {
	case t.backlog <- send:
	default:
	}
}

func (t *Tunnel) writeLink() {
	for {
		select {
		case send := <-t.backlog:
			send(t.link.Load())
		case <-t.ctx.Done():
			return
		}
	}
}

// flushLink waits until the link has taken what was posted.
func (t *Tunnel) flushLink(ctx context.Context) {
	flushed := make(chan struct{})
	t.post(func(*rooms.Client) { close(flushed) })
	select {
	case <-flushed:
	case <-ctx.Done():
	case <-t.ctx.Done():
	}
}

func (t *Tunnel) bind() { t.write(t.binder.Bind(), *t.relayAddr.Load()) }

// write sends a datagram to an address, or viaRelay. Like any, it may be lost.
func (t *Tunnel) write(datagram []byte, way netip.AddrPort) {
	if way == viaRelay {
		if _, bound := t.binder.Bound(); !bound {
			t.forward(datagram)
			return
		}
		way = *t.relayAddr.Load()
	}
	_, _ = t.config.Socket.WriteToUDPAddrPort(datagram, way)
}

// forward sends a datagram by the link.
func (t *Tunnel) forward(datagram []byte) {
	kept := slices.Clone(datagram)
	t.post(func(link *rooms.Client) { link.Forward(kept) })
}

// listener is the tunnel, as its link sees it.
type listener struct{ *Tunnel }

func (l listener) Datagram(datagram []byte) { l.receive(datagram, viaRelay) }
