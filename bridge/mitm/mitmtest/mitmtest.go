// Package mitmtest is a LAN in memory, for tests. Its connections are pipes, so it works in the fake time of synctest.
package mitmtest

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"

	"airbridge/bridge/lan"
	"airbridge/bridge/mitm"
	"airbridge/ldn"
)

// Switch connects the machines of one subnet. The zero value is ready.
type Switch struct {
	mu        sync.Mutex
	ports     []*Port
	listeners map[netip.AddrPort]*lan.Listener
}

// Port is one machine's mitm.LAN. It hears every packet, as on a relay, and may take any address.
type Port struct {
	*Switch
	addr    netip.Prefix
	handler mitm.Handler
	inbox   chan []byte
}

// Plug adds a machine with an address such as 10.13.1.1/16.
func (s *Switch) Plug(addr string) *Port {
	return &Port{Switch: s, addr: netip.MustParsePrefix(addr), inbox: make(chan []byte, ldn.MaxQueue)}
}

// Addr implements mitm.LAN.
func (p *Port) Addr() netip.Prefix { return p.addr }

// Attach implements mitm.LAN.
func (p *Port) Attach(h mitm.Handler) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.handler, p.ports = h, append(p.ports, p)
	go func() {
		for b := range p.inbox {
			if packet, ok := ldn.ParsePacket(b); ok {
				h.Receive(packet)
			}
		}
	}()
}

// Open implements mitm.LAN.
func (p *Port) Open(uint16) (uint16, func(), error) { return mitm.Port, func() {}, nil }

// WritePacket implements mitm.LAN.
func (p *Port) WritePacket(packet []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, other := range p.ports {
		if other != p && len(other.inbox) < cap(other.inbox) && slices.Contains(p.ports, p) {
			other.inbox <- slices.Clone(packet)
		}
	}
	return nil
}

// Dial implements mitm.LAN.
func (s *Switch) Dial(_ context.Context, from netip.Addr, to netip.AddrPort) (net.Conn, error) {
	s.mu.Lock()
	listener := s.listeners[to]
	s.mu.Unlock()
	if listener == nil {
		return nil, errors.New("connection refused")
	}
	return Connect(listener, from), nil
}

// Connect returns a connection to a listener from an address.
func Connect(listener *lan.Listener, from netip.Addr) net.Conn {
	ours, theirs := net.Pipe()
	listener.Offer(addressed{theirs, from})
	return ours
}

type addressed struct {
	net.Conn
	remote netip.Addr
}

func (c addressed) RemoteAddr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(c.remote, 1))
}

// Listen implements mitm.LAN.
func (s *Switch) Listen(at netip.AddrPort) (net.Listener, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listeners == nil {
		s.listeners = map[netip.AddrPort]*lan.Listener{}
	}
	s.listeners[at] = lan.NewListener(at, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.listeners, at)
	})
	return s.listeners[at], nil
}

// Claim implements mitm.LAN.
func (s *Switch) Claim(_ context.Context, candidates []netip.Addr) (netip.Addr, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, addr := range candidates {
		if !slices.ContainsFunc(s.ports, func(p *Port) bool { return p.addr.Addr() == addr || p.handler.Owns(addr) }) {
			return addr, nil
		}
	}
	return netip.Addr{}, mitm.ErrNoAddress
}

// Fit implements mitm.LAN.
func (p *Port) Fit(n *ldn.Network) error { return mitm.FitSubnet(p.addr, n) }

// Close implements mitm.LAN. It is also how a machine loses its cable: its connections stay, and nothing else crosses.
func (p *Port) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.Index(p.ports, p); i >= 0 {
		p.ports = slices.Delete(p.ports, i, i+1)
		close(p.inbox)
	}
	return nil
}
