package sunrisetest

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

// Network is a listener in memory, for tests in fake time. Its connections have no buffer: a write waits for the read.
type Network struct {
	// Writes counts those of the server.
	Writes atomic.Int64

	address netip.AddrPort
	dialled chan net.Conn
	closed  chan struct{}
	once    sync.Once
}

// NewNetwork returns a listener that claims an address.
func NewNetwork(address string) *Network {
	return &Network{address: netip.MustParseAddrPort(address), dialled: make(chan net.Conn), closed: make(chan struct{})}
}

// Addr is the listener's.
func (n *Network) Addr() net.Addr { return net.TCPAddrFromAddrPort(n.address) }

// Accept is the listener's.
func (n *Network) Accept() (net.Conn, error) {
	select {
	case conn := <-n.dialled:
		return conn, nil
	case <-n.closed:
		return nil, net.ErrClosed
	}
}

// Close is the listener's.
func (n *Network) Close() error {
	n.once.Do(func() { close(n.closed) })
	return nil
}

// From returns a function that dials the listener from an IP address.
func (n *Network) From(address string) func(context.Context, string, string) (net.Conn, error) {
	from := net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.MustParseAddr(address), 50000))
	return func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		select {
		case n.dialled <- &end{server, n.Addr(), from, &n.Writes}:
			return &end{client, from, n.Addr(), new(atomic.Int64)}, nil
		case <-n.closed:
			return nil, net.ErrClosed
		}
	}
}

type end struct {
	net.Conn
	local, remote net.Addr
	writes        *atomic.Int64
}

func (e *end) LocalAddr() net.Addr  { return e.local }
func (e *end) RemoteAddr() net.Addr { return e.remote }

// A pipe refuses a deadline once its peer has closed, which a socket does not. The read or write that follows tells.
func (e *end) SetDeadline(t time.Time) error {
	return errors.Join(e.SetReadDeadline(t), e.SetWriteDeadline(t))
}

func (e *end) SetReadDeadline(t time.Time) error {
	_ = e.Conn.SetReadDeadline(t)
	return nil
}

func (e *end) SetWriteDeadline(t time.Time) error {
	_ = e.Conn.SetWriteDeadline(t)
	return nil
}

func (e *end) Write(b []byte) (int, error) {
	e.writes.Add(1)
	return e.Conn.Write(b)
}
