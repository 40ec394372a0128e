package lan

import (
	"net"
	"net/netip"
	"sync"
)

// Listener is a net.Listener that is handed its connections.
type Listener struct {
	at     netip.AddrPort
	conns  chan net.Conn
	closed chan struct{}
	close  func()
}

// NewListener returns a Listener that calls a function when it is first closed.
func NewListener(at netip.AddrPort, onClose func()) *Listener {
	l := &Listener{at: at, conns: make(chan net.Conn), closed: make(chan struct{})}
	l.close = sync.OnceFunc(func() {
		close(l.closed)
		onClose()
	})
	return l
}

// Offer waits until a connection is accepted, or closes it if the listener closes first.
func (l *Listener) Offer(conn net.Conn) {
	select {
	case l.conns <- conn:
	case <-l.closed:
		conn.Close()
	}
}

// Accept implements net.Listener.
func (l *Listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// Close implements net.Listener.
func (l *Listener) Close() error {
	l.close()
	return nil
}

// Addr implements net.Listener.
func (l *Listener) Addr() net.Addr { return net.TCPAddrFromAddrPort(l.at) }
