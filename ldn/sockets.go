package ldn

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pion/transport/v5/deadline"
)

// Sockets gives a program UDP sockets at its own address on a link, with no help from the system.
// While any port is open it reads all the link's packets.
type Sockets struct {
	link Link
	id   atomic.Uint32

	mu    sync.Mutex
	ports map[uint16]*udpConn
	// stop ends the reading of the link, and waits for that.
	stop func()
}

// NewSockets returns the sockets of a link.
func NewSockets(link Link) *Sockets { return &Sockets{link: link, ports: map[uint16]*udpConn{}} }

// Socket is what a UDP socket on a link has in common with a *net.UDPConn. It is safe for concurrent use.
type Socket interface {
	ReadFromUDPAddrPort(b []byte) (int, netip.AddrPort, error)
	WriteToUDPAddrPort(b []byte, to netip.AddrPort) (int, error)
	Close() error
}

// Conn is a UDP socket on a link. As a net.PacketConn, its addresses are of type *net.UDPAddr.
type Conn interface {
	Socket
	net.PacketConn
}

// ListenUDP opens a port, which also receives and may send broadcasts.
// It sends payloads of up to MaxPayload bytes, and reassembles longer ones that it receives.
func (s *Sockets) ListenUDP(port uint16) (net.PacketConn, error) { return s.Listen(port) }

// Listen is ListenUDP for a caller that wants a Socket.
func (s *Sockets) Listen(port uint16) (Conn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if port == 0 || s.ports[port] != nil {
		return nil, fmt.Errorf("UDP port %d is not free", port)
	}
	c := &udpConn{
		sockets: s, local: netip.AddrPortFrom(s.link.Self().Addr, port),
		queue: make(chan Datagram, MaxQueue), reading: deadline.New(), writing: deadline.New(),
	}
	c.closed, c.close = context.WithCancelCause(context.Background())
	if err := s.link.Err(); err != nil {
		return nil, err
	}
	if s.ports[port] = c; len(s.ports) == 1 {
		ctx, cancel := context.WithCancel(context.Background())
		var reader sync.WaitGroup
		reader.Go(func() { s.read(ctx) })
		s.stop = func() {
			cancel()
			reader.Wait()
		}
	}
	return c, nil
}

func (s *Sockets) read(ctx context.Context) {
	var reassembler Reassembler
	self, buffer := s.link.Self(), make([]byte, MTU)
	for {
		n, err := s.link.ReadPacket(ctx, buffer)
		if err != nil {
			if ctx.Err() == nil {
				s.end(err)
			}
			return
		}
		if d, ok := reassembler.Add(buffer[:n], time.Now()); ok && self.Hears(d.Destination.Addr()) {
			s.deliver(d)
		}
	}
}

func (s *Sockets) deliver(d Datagram) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.ports[d.Destination.Port()]; c != nil && len(c.queue) < cap(c.queue) {
		d.Payload = slices.Clone(d.Payload)
		c.queue <- d
	}
}

func (s *Sockets) end(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.ports {
		c.close(cause)
	}
}

type udpConn struct {
	sockets          *Sockets
	local            netip.AddrPort
	queue            chan Datagram
	reading, writing *deadline.Deadline
	closed           context.Context
	close            context.CancelCauseFunc
}

func (c *udpConn) ReadFrom(b []byte) (int, net.Addr, error) {
	n, from, err := c.ReadFromUDPAddrPort(b)
	if err != nil {
		return 0, nil, err
	}
	return n, net.UDPAddrFromAddrPort(from), nil
}

func (c *udpConn) ReadFromUDPAddrPort(b []byte) (int, netip.AddrPort, error) {
	var d Datagram
	select {
	case d = <-c.queue:
	case <-c.reading.Done():
		return 0, d.Source, os.ErrDeadlineExceeded
	case <-c.closed.Done():
		select {
		case d = <-c.queue: // What came before the end is still read.
		default:
			return 0, d.Source, context.Cause(c.closed)
		}
	}
	return copy(b, d.Payload), d.Source, nil
}

func (c *udpConn) WriteTo(b []byte, addr net.Addr) (int, error) {
	to, _ := addr.(*net.UDPAddr)
	return c.WriteToUDPAddrPort(b, to.AddrPort())
}

func (c *udpConn) WriteToUDPAddrPort(b []byte, to netip.AddrPort) (int, error) {
	destination := netip.AddrPortFrom(to.Addr().Unmap(), to.Port())
	switch {
	case c.closed.Err() != nil:
		return 0, context.Cause(c.closed)
	case c.writing.Err() != nil:
		return 0, os.ErrDeadlineExceeded
	case len(b) > MaxPayload:
		return 0, fmt.Errorf("%w: the payload is longer than %d bytes", ErrUndeliverable, MaxPayload)
	case !destination.Addr().Is4():
		return 0, fmt.Errorf("%w: %v is not an IPv4 UDP address", ErrUndeliverable, to)
	}
	packet, err := Datagram{c.local, destination, b}.Packet(uint16(c.sockets.id.Add(1)))
	if err == nil {
		err = c.sockets.link.WritePacket(packet)
	}
	if err != nil {
		return 0, err
	}
	return len(b), nil
}

func (c *udpConn) Close() error {
	stop := func() {}
	defer func() { stop() }() // Without the lock, which the reader takes.
	c.sockets.mu.Lock()
	defer c.sockets.mu.Unlock()
	if c.sockets.ports[c.local.Port()] != c {
		return net.ErrClosed
	}
	if delete(c.sockets.ports, c.local.Port()); len(c.sockets.ports) == 0 {
		stop = c.sockets.stop
	}
	for drained := false; !drained; {
		select {
		case <-c.queue:
		default:
			drained = true
		}
	}
	c.close(net.ErrClosed)
	return c.SetDeadline(time.Time{})
}

func (c *udpConn) LocalAddr() net.Addr { return net.UDPAddrFromAddrPort(c.local) }

func (c *udpConn) SetDeadline(t time.Time) error {
	c.writing.Set(t)
	return c.SetReadDeadline(t)
}

func (c *udpConn) SetReadDeadline(t time.Time) error {
	c.reading.Set(t)
	return nil
}

func (c *udpConn) SetWriteDeadline(t time.Time) error {
	c.writing.Set(t)
	return nil
}
