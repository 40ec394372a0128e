package lan

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"sync"
	"time"

	"github.com/libp2p/go-reuseport"

	"airbridge/bridge/mitm"
	"airbridge/ldn"
)

// maxPorts is the most UDP ports that a System holds.
const maxPorts = 64

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// System is a mitm.LAN on the machine's own sockets. It needs no privileges and works on every system,
// but stands for one member only, at the machine's address, and carries only UDP.
type System struct {
	addr    netip.Prefix
	handler mitm.Handler
	reading sync.WaitGroup

	mu          sync.Mutex
	ports       map[uint16]*udpPort
	reassembler ldn.Reassembler
}

// udpPort is the sockets of one port. The first is at the machine's address.
type udpPort struct {
	conns []*net.UDPConn
	// nearby, if set, is at the loopback address.
	nearby *net.UDPConn
	users  int
}

// NewSystem returns the LAN of one of the machine's addresses.
func NewSystem(addr netip.Prefix) *System { return &System{addr: addr, ports: map[uint16]*udpPort{}} }

// Addr implements mitm.LAN.
func (s *System) Addr() netip.Prefix { return s.addr }

// Attach implements mitm.LAN.
func (s *System) Attach(h mitm.Handler) { s.handler = h }

// Open implements mitm.LAN.
func (s *System) Open(port uint16) (uint16, func(), error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	port, p, err := s.open(port)
	if err != nil {
		return 0, nil, fmt.Errorf("%w: %w", ErrInterface, err)
	}
	p.users++
	return port, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if p.users--; p.users == 0 {
			p.close()
			delete(s.ports, port)
		}
	}, nil
}

func (p *udpPort) close() {
	for _, conn := range p.conns {
		conn.Close()
	}
}

// open returns a port, which it binds if need be. An emulator, or the user's own program, may bind it too.
func (s *System) open(port uint16) (uint16, *udpPort, error) {
	if p := s.ports[port]; p != nil {
		return port, p, nil
	}
	if len(s.ports) >= maxPorts {
		return 0, nil, fmt.Errorf("%d UDP ports are open already", maxPorts)
	}
	p, addrs, config := new(udpPort), []netip.Addr{s.addr.Addr()}, net.ListenConfig{Control: reuseport.Control}
	switch {
	case port == 0:
		// Ryujinx discards what comes from its own address, so one on this machine is scanned from another.
		addrs, config = append(addrs, loopback), net.ListenConfig{}
	case runtime.GOOS != "windows": // There, the first socket hears broadcasts too.
		addrs = append(addrs, ldn.Broadcast(s.addr))
	}
	for _, addr := range addrs {
		bound, err := config.ListenPacket(context.Background(), "udp4", netip.AddrPortFrom(addr, port).String())
		if err != nil {
			p.close()
			return 0, nil, err
		}
		conn := bound.(*net.UDPConn)
		port, p.conns = conn.LocalAddr().(*net.UDPAddr).AddrPort().Port(), append(p.conns, conn)
		if addr == loopback {
			p.nearby = conn
		}
		s.reading.Go(func() { s.read(conn, netip.AddrPortFrom(addr, conn.LocalAddr().(*net.UDPAddr).AddrPort().Port())) })
	}
	s.ports[port] = p
	return port, p, nil
}

func (s *System) read(conn *net.UDPConn, at netip.AddrPort) {
	buffer := make([]byte, 1<<16)
	for id := uint16(0); ; id++ {
		n, from, err := conn.ReadFromUDPAddrPort(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			continue // Windows reports an earlier datagram's ICMP error here.
		}
		packets, _ := ldn.Datagram{Source: from, Destination: at, Payload: buffer[:n]}.Fragments(id) // It came in a datagram, so it fits.
		for _, b := range packets {
			if packet, ok := ldn.ParsePacket(b); ok {
				s.handler.Receive(packet)
			}
		}
	}
}

// WritePacket implements mitm.LAN. A port that is sent from stays open until the LAN is closed.
func (s *System) WritePacket(packet []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	d, ok := s.reassembler.Add(packet, time.Now())
	if !ok || d.Source.Addr() != s.addr.Addr() || d.Source.Port() == 0 || s.ports == nil {
		return nil // It is lost, or else the rest of it is to come.
	}
	_, p, err := s.open(d.Source.Port())
	if err != nil {
		return fmt.Errorf("%w: %w", ldn.ErrUndeliverable, err)
	}
	if p.nearby != nil {
		_, _ = p.nearby.WriteToUDPAddrPort(d.Payload, netip.AddrPortFrom(s.addr.Addr(), d.Destination.Port())) // Not every system can.
	}
	if _, err := p.conns[0].WriteToUDPAddrPort(d.Payload, d.Destination); err != nil {
		return fmt.Errorf("%w: %w", ldn.ErrUndeliverable, err)
	}
	return nil
}

// Dial implements mitm.LAN.
func (s *System) Dial(ctx context.Context, from netip.Addr, to netip.AddrPort) (net.Conn, error) {
	dialer := net.Dialer{KeepAliveConfig: keepAlive}
	conn, err := dialer.DialTCP(ctx, "tcp4", netip.AddrPortFrom(from, 0), to)
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// Listen implements mitm.LAN.
func (s *System) Listen(at netip.AddrPort) (net.Listener, error) {
	listener, err := (&net.ListenConfig{KeepAliveConfig: keepAlive}).Listen(context.Background(), "tcp4", at.String())
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInterface, err)
	}
	return listener, nil
}

// Claim implements mitm.LAN.
func (s *System) Claim(context.Context, []netip.Addr) (netip.Addr, error) { return s.addr.Addr(), nil }

// Fit implements mitm.LAN.
func (s *System) Fit(n *ldn.Network) error {
	err := mitm.FitSubnet(s.addr, n)
	if err == nil && n != nil && (n.Host().Addr != s.addr.Addr() || len(n.Members) > 1) {
		err = fmt.Errorf("%w: this LAN gives us only %s", mitm.ErrNoAddress, s.addr.Addr())
	}
	return err
}

// Close implements mitm.LAN.
func (s *System) Close() error {
	defer s.reading.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.ports {
		p.close()
	}
	s.ports = nil
	return nil
}
