package internet

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"airbridge/bridge/lan"
)

// Listen opens a TCP port.
func (m *Machine) Listen(port uint16) net.Listener {
	m.mu.Lock()
	defer m.mu.Unlock()
	at := netip.AddrPortFrom(m.addr, port)
	m.listeners[at] = lan.NewListener(at, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.listeners, at)
	})
	return m.listeners[at]
}

// DialContext connects to a TCP port. A connection has the line's delay, and loses nothing.
func (m *Machine) DialContext(_ context.Context, _, address string) (net.Conn, error) {
	time.Sleep(2 * m.lineDelay())
	to := netip.MustParseAddrPort(address)
	m.mu.Lock()
	listener, from := m.listeners[to], netip.AddrPortFrom(m.addr, 50000)
	m.mu.Unlock()
	if listener == nil || !from.IsValid() {
		return nil, errors.New("connection refused")
	}
	client, server := newEnd(m, from.Addr(), from, to), newEnd(m, from.Addr(), to, from)
	go client.carry(server)
	go server.carry(client)
	listener.Offer(server)
	return client, nil
}

// end is one end of a connection. It reads from a pipe, and its writes never wait.
type end struct {
	net.Conn
	feed net.Conn
	// The connection works while its dialler has the address that it had.
	dialler       *Machine
	had           netip.Addr
	local, remote netip.AddrPort
	sent          chan segment
	closed        chan struct{}
	once          sync.Once
}

type segment struct {
	due   time.Time
	bytes []byte
}

func newEnd(dialler *Machine, had netip.Addr, local, remote netip.AddrPort) *end {
	e := &end{dialler: dialler, had: had, local: local, remote: remote, sent: make(chan segment, 1<<12), closed: make(chan struct{})}
	e.Conn, e.feed = net.Pipe()
	return e
}

func (e *end) LocalAddr() net.Addr  { return net.TCPAddrFromAddrPort(e.local) }
func (e *end) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(e.remote) }

// A pipe refuses a deadline once its far end has closed, which a socket does not.
func (e *end) SetReadDeadline(t time.Time) error {
	_ = e.Conn.SetReadDeadline(t)
	return nil
}

func (e *end) SetDeadline(t time.Time) error    { return e.SetReadDeadline(t) }
func (e *end) SetWriteDeadline(time.Time) error { return nil }

func (e *end) Write(b []byte) (int, error) {
	select {
	case <-e.closed:
		return 0, net.ErrClosed
	case e.sent <- segment{time.Now().Add(e.dialler.lineDelay()), slices.Clone(b)}:
		return len(b), nil
	}
}

func (e *end) Close() error {
	e.once.Do(func() { close(e.closed) })
	return e.Conn.Close()
}

func (e *end) works() bool {
	e.dialler.mu.Lock()
	defer e.dialler.mu.Unlock()
	return e.dialler.addr == e.had
}

// carry takes what is written at this end to the other, and then its closing.
func (e *end) carry(to *end) {
	for open := true; open || len(e.sent) > 0; {
		select {
		case s := <-e.sent:
			if time.Sleep(time.Until(s.due)); e.works() {
				_, _ = to.feed.Write(s.bytes) // The other end may have closed.
			}
		case <-e.closed:
			open = false
		}
	}
	if e.works() {
		to.feed.Close()
	}
}
